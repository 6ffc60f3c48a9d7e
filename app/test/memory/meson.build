test_sources += files('race.c', 'signals.c', 'watch.c')
test_runs += {'args': ['memory']}

# One program, for each way to reach rvt.
executable('rvt-memory-shared', 'program.c', dependencies: rvt_dep,
	include_directories: rvt_includes)
executable('rvt-memory-static', 'program.c', dependencies: rvt_static_dep)
executable('rvt-memory-loaded', 'program.c', c_args: '-DLOADED', dependencies: verbs_headers,
	include_directories: rvt_includes)
executable('rvt-memory-verbs', 'program.c', c_args: '-DVERBS',
	dependencies: dependency('libibverbs'), include_directories: rvt_includes)

shared_module('plugin', 'plugin.c', name_prefix: '')
foreach name, package : {'ucx': 'ucx', 'fabric': 'libfabric'}
	found = dependency(package, required: false, include_type: 'system')
	if found.found()
		shared_module(name, name + '.c', name_prefix: '',
			dependencies: [found, name == 'ucx' ? cc.find_library('ucm') : []])
	endif
endforeach
test('memory/programs', find_program('programs.sh'), kwargs: script_test)
