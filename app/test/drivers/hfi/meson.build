test_sources += files('agent.c', 'bring_up.c', 'data_path.c', 'faults.c', 'tid.c', 'tid_faults.c',
	'tid_simulation.c')
test_runs += {'args': ['drivers/hfi']}

executable('hfi-peer', 'peer.c',
	c_args: '-Wno-missing-field-initializers',
	dependencies: dependency('libibverbs'))

test('drivers/hfi/perf', find_program('perf.sh'), kwargs: script_test)
test('drivers/hfi/vfio', find_program('vfio.sh'), kwargs: script_test, suite: 'guests')
test('drivers/hfi/linux', find_program('linux_peer.sh'), env: test_env, timeout: 2400, suite: 'linux')

foreach keys : ['', ',pio_limit=8192', ',pio_limit=0', ',header=16B,pio_limit=8192',
	',header=16B,pio_limit=0']
	test_runs += {'args': ['--dev', 'hfi,pci=model' + keys, 'conformance']}
endforeach
