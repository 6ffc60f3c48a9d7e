rvtd = executable('rvtd', 'clients.c', 'config.c', 'main.c', 'port.c', 'refusal.c', 'socket.c', 'switch.c',
	dependencies: [rvt_static_dep, dependency('inih')],
	install: true)
