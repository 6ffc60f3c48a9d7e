test_sources += files('capture.c', 'failure.c', 'stories.c')
test_runs += {'args': ['observe']}
test('trace', find_program('trace.sh'), kwargs: script_test)
test('telemetry', find_program('telemetry.sh'), kwargs: script_test)
test('pcap on shm', find_program('pcap.sh'), kwargs: script_test)
executable('two-exits', 'two_exits.c', dependencies: [rvt_dep, dependency('threads')])
