rvt_sources += files('asic.c', 'egress.c', 'files.c', 'kdeth.c', 'link.c', 'manager.c', 'model.c', 'module.c',
	'pio.c', 'receive.c', 'registers.c', 'sdma.c')
rvt_models += 'hfi'
