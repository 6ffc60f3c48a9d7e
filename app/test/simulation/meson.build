test_sources += files('connection.c', 'devices.c', 'planted.c', 'reference.c', 'seeds.c', 'traffic.c',
	'world.c')
test_runs += {'args': ['simulation']}
