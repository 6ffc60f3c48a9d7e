rvt_sources += files('address.c', 'addrinfo.c', 'connect.c', 'endpoint.c', 'events.c', 'exchange.c',
	'finish.c', 'id.c', 'manager.c', 'message.c', 'multicast.c', 'port.c', 'qp.c', 'receive.c',
	'request.c', 'run.c', 'service.c', 'source.c', 'table.c')
install_headers('rvt_cm.h')
