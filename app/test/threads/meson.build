test_sources += files('cancel.c', 'deadlocks.c', 'mix.c', 'mix_calls.c', 'start.c', 'threads.c')
test_runs += {'args': ['threads'], 'suite': 'threads'}
foreach device : ['shm,uplink=none', 'roce', 'hfi,pci=model', 'bnxt,pci=model']
	test_runs += {'args': ['--dev', device, 'threads/cancel', 'threads/mix'], 'suite': 'threads'}
endforeach
