rvt_sources += files('log.c')
