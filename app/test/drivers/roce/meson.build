test_sources += files(
	'eal.c',
	'engines.c',
	'frames.c',
	'killed.c',
	'link.c',
	'lossy.c',
	'network.c',
	'spec.c',
	'traffic.c',
	'wire.c',
)
test_deps += cc.find_library('rte_net_ring')
test_runs += {'args': ['drivers/roce']}
test_runs += {'args': ['--dev', 'roce', 'conformance']}

foreach name : ['dissect', 'iface']
	test('drivers/roce/' + name, find_program(name + '.sh'), kwargs: script_test)
endforeach
foreach name : ['soft_roce', 'vfio']
	test('drivers/roce/' + name, find_program(name + '.sh'),
		env: test_env, timeout: 1800, suite: 'guests')
endforeach
test('drivers/roce/soft_roce, every program', find_program('soft_roce.sh'),
	env: test_env + {'EVERY_PROGRAM': '1'}, timeout: 3000, suite: 'linux')
