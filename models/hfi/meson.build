rvt_sources += files(
	'asic.c',
	'egress.c',
	'files.c',
	'ingress.c',
	'interrupts.c',
	'kdeth.c',
	'link.c',
	'manager.c',
	'model.c',
	'module.c',
	'pio.c',
	'port.c',
	'receive.c',
	'registers.c',
	'sdma.c',
	'security.c',
)
rvt_models += 'hfi'
