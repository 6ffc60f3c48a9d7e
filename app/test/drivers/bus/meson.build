test_sources += files('pci.c')
test_runs += {'args': ['drivers/bus']}
