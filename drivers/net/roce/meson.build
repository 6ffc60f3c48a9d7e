rvt_drivers += 'roce'
rvt_sources += files(
	'kernel.c',
	'memif_socket.c',
	'port.c',
	'port_iface.c',
	'port_memif.c',
	'port_named.c',
	'port_steering.c',
	'receive.c',
	'roce.c',
	'transmit.c',
	'unresolved.c',
)
