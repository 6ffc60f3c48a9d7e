test_sources += files('checks.c', 'completions.c', 'firmware.c', 'keys.c', 'port.c', 'transport.c')
test_sources += files('fixture.c', 'rig.c', 'rig_l2.c', 'rig_roce.c')
test_runs += {'args': ['models/bnxt']}

foreach peer : ['cards', 'rxe']
	test('models/bnxt/linux ' + peer, find_program('linux.sh'),
		args: peer,
		env: test_env,
		timeout: 1500,
		suite: 'linux')
endforeach
