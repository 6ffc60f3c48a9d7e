test_sources += files('address.c', 'connect.c', 'datagram.c', 'fixture.c', 'own_qp.c', 'threads.c', 'wire.c')
test_runs += [
	{'args': ['cm/address', 'cm/connect', 'cm/datagram', 'cm/own_qp', 'cm/wire']},
	{'args': ['cm/threads'], 'suite': 'threads'},
]
