test_sources += files('depth.c', 'held.c', 'migration.c', 'packets.c', 'recovery.c', 'strangers.c',
	'unreliable.c')
test_runs += {'args': ['transport']}
