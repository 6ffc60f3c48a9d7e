test_sources += files('arguments.c', 'driver_calls.c', 'hugepages.c', 'limits.c', 'refusals.c',
	'scrub.c')
test_runs += {'args': ['verbs']}
test('hugepages', find_program('hugepages.sh'), kwargs: exclusive_script_test)
