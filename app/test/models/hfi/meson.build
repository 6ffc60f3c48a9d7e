test_sources += files('rules.c')
test_runs += {'args': ['models/hfi']}

executable('hfi-files', 'write_files.c', dependencies: rvt_static_dep)

test('models/hfi/linux', find_program('linux.sh'), env: test_env, timeout: 1200, suite: 'linux')
