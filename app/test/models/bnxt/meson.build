test_sources += files('behaviour.c', 'checks.c', 'rig.c', 'rig_roce.c')
test_runs += {'args': ['models/bnxt']}

foreach peer : ['cards', 'rxe']
	test('models/bnxt/linux ' + peer, find_program('linux.sh'),
		args: peer,
		env: test_env,
		timeout: 1500,
		suite: 'linux')
endforeach
