rvt_sources += files('asic.c', 'cable.c', 'chip.c', 'congestion.c', 'device.c', 'firmware.c',
	'health.c', 'link.c', 'mailbox.c', 'pio.c', 'platform.c', 'port.c', 'port_info.c', 'receive.c',
	'sdma.c', 'send.c', 'sma.c', 'training.c')
rvt_drivers += 'hfi'
