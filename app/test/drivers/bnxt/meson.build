test_sources += files('card.c', 'firmware.c', 'flush.c', 'traffic.c')
test_runs += {'args': ['drivers/bnxt']}
