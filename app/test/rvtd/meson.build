test_sources += files('daemon.c', 'failures.c', 'traffic.c', 'users.c')
test_runs += {'args': ['rvtd']}
test('rvtd command', find_program('command.sh'), kwargs: script_test)
