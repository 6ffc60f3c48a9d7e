test_sources += files('address.c', 'connect.c', 'datagram.c', 'descriptors.c', 'exit.c',
	'fixture.c', 'own_qp.c', 'routes.c', 'scale.c', 'threads.c', 'wire.c')
test_runs += [
	{'args': ['cm/address', 'cm/connect', 'cm/datagram', 'cm/descriptors', 'cm/own_qp', 'cm/routes',
		'cm/wire']},
	{'args': ['cm/exit', 'cm/scale']},
	{'args': ['cm/threads'], 'suite': 'threads'},
]
