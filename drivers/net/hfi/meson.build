rvt_sources += files('asic.c', 'cable.c', 'chip.c', 'congestion.c', 'device.c', 'expected.c',
	'firmware.c', 'health.c', 'link.c', 'mailbox.c', 'pio.c', 'platform.c', 'port.c', 'port_info.c',
	'receive.c', 'sdma.c', 'send.c', 'sma.c', 'tid.c', 'tid_read.c', 'tid_sink.c', 'tid_wire.c',
	'tid_write.c', 'training.c')
rvt_drivers += 'hfi'
