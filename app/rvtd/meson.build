rvtd = executable('rvtd', 'blocks.c', 'clients.c', 'config.c', 'groups.c', 'main.c', 'owners.c',
	'port.c', 'refusal.c', 'rnr.c', 'services.c', 'socket.c', 'switch.c', 'users.c',
	dependencies: [rvt_static_dep, dependency('inih')],
	install: true)
