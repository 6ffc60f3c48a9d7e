test_sources += files('depth.c', 'unreliable.c')
test_sources += files('held.c', 'migration.c', 'packets.c', 'recovery.c', 'strangers.c')
test_runs += {'args': ['transport']}
