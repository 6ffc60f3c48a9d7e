rvt_sources += files('eal.c', 'log.c')
