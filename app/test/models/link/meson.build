test_sources += files('link.c')
test_runs += {'args': ['models/link']}
