# Each directory adds its part of rvt-test to these. A run is a meson test, such as
# {'args': ['--dev', 'shm']}; it may also have a 'suite' and a 'timeout'.
test_sources = files('harness.c', 'main.c')
test_deps = [rvt_static_dep, dependency('cunit'), dependency('libpcap')]
test_runs = []

# For a test that uses lib.sh: test(NAME, find_program(SCRIPT), kwargs: script_test)
test_env = {'RVT_BUILD': meson.project_build_root()}
script_test = {'env': test_env, 'timeout': 600}
# For one that needs the machine to itself. These go first, so that no CPU idles between the others.
exclusive_script_test = script_test + {'is_parallel': false, 'priority': 1}

subdir('self')
subdir('cm')
subdir('programs')
subdir('drivers/shm')
subdir('lossy')
subdir('info')
subdir('observe')
subdir('rvtd')
subdir('soak')
subdir('scarcity')
subdir('examples')
subdir('install')
subdir('perf')
subdir('fixture')
subdir('drivers/bnxt')
subdir('drivers/bus')
subdir('drivers/common')
subdir('drivers/roce')
subdir('conformance')
subdir('engine')
subdir('fuzz')
subdir('memory')
subdir('models/link')
subdir('simulation')
subdir('threads')
subdir('transport')
subdir('verbs')
subdir('models/bnxt')
subdir('drivers/hfi')
subdir('models/hfi')

rvt_test = executable('rvt-test', test_sources,
	c_args: '-Wno-missing-field-initializers',
	dependencies: test_deps,
	install: true)

foreach run : test_runs
	test(' '.join(run['args']), rvt_test,
		args: run['args'],
		env: test_env,
		suite: run.get('suite', []),
		timeout: run.get('timeout', 600))
endforeach

add_test_setup('default', exclude_suites: ['guests', 'linux', 'builds', 'conda'], is_default: true)
add_test_setup('guests', exclude_suites: ['linux', 'builds', 'conda'])
add_test_setup('conda')
add_test_setup('all')
