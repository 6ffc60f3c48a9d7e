test_sources += files('exit.c', 'modes.c', 'pollers.c')
test_runs += {'args': ['engine']}
