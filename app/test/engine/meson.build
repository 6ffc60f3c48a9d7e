test_sources += files('modes.c', 'pollers.c')
test_runs += {'args': ['engine']}
