test_sources += files('daemon.c', 'failures.c', 'late.c', 'lossy.c', 'quotas.c', 'stopped.c',
	'traffic.c', 'users.c')
test_runs += {'args': ['rvtd']}
test('rvtd command', find_program('command.sh'), kwargs: script_test)
test('rvtd on two hosts', find_program('hosts.sh'), kwargs: exclusive_script_test)
