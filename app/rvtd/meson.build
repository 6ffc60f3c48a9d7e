executable('rvtd', 'clients.c', 'config.c', 'main.c', 'port.c', 'refusal.c', 'socket.c', 'switch.c',
	dependencies: [rvt_static_dep, dependency('inih')],
	install: true)

# The samples go under the prefix, so that an install never replaces an operator's own files.
samples = get_option('datadir') / 'rvt'
install_data('../../config/rvtd.ini', install_dir: samples)
configure_file(input: '../../config/rvtd.service.in', output: 'rvtd.service',
	configuration: {'bindir': get_option('prefix') / get_option('bindir')},
	install_dir: samples)
