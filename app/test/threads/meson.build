test_sources += files('start.c', 'threads.c')
test_runs += {'args': ['threads'], 'suite': 'threads'}
