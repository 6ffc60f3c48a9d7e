test_sources += files('cancel.c', 'deadlocks.c', 'mix.c', 'mix_calls.c', 'mix_cm.c',
	'mix_shared.c', 'start.c', 'threads.c')
test_runs += {'args': ['threads'], 'suite': 'threads'}
test_runs += {'args': ['--dev', 'shm,uplink=none', 'threads/cancel', 'threads/mix'], 'suite': 'threads'}

# Not in the suite that runs under TSan, which sees neither DPDK's ordering nor that of hfi's DMA.
foreach device : ['roce', 'hfi,pci=model']
	test_runs += {'args': ['--dev', device, 'threads/cancel', 'threads/mix']}
endforeach
