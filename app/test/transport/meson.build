test_sources += files('acks.c', 'depth.c', 'held.c', 'migration.c', 'packets.c', 'recovery.c',
	'strangers.c', 'unreliable.c')
test_runs += {'args': ['transport']}
