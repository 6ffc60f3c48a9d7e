test_sources += files('bulk.c', 'device.c', 'flow.c', 'process.c', 'processes.c', 'scribble.c',
	'steering.c')
test_runs += {'args': ['drivers/shm']}
test_runs += {'args': ['--dev', 'shm,uplink=none']}
test_runs += {'args': ['--dev', 'shm,uplink=none,progress=auto']}
test_runs += {'args': ['--dev', 'shm,uplink=none,opfn=1', 'conformance']}
