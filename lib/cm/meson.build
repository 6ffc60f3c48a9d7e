rvt_sources += files('address.c', 'connect.c', 'endpoint.c', 'events.c', 'exchange.c', 'id.c',
	'manager.c', 'message.c', 'multicast.c', 'port.c', 'qp.c', 'receive.c', 'request.c')
install_headers('rvt_cm.h')
