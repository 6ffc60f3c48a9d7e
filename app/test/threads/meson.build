test_sources += files('threads.c')
test_runs += {'args': ['threads'], 'suite': 'threads'}
