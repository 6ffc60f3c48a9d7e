# Two programs that know nothing of rvt.
executable('rvt-client', 'client.c',
	dependencies: [dependency('libibverbs'), dependency('librdmacm')],
	build_rpath: '$ORIGIN')
mpi = dependency('ompi-c', required: false, include_type: 'system')
if mpi.found()
	executable('rvt-collectives', 'collectives.c', dependencies: mpi)
endif

# The programs of some spin at both ends, and so want the CPUs to themselves.
foreach name : ['run', 'rdma-core', 'perftest', 'qperf-fio', 'middleware', 'ethernet', 'pyverbs']
	test('programs/' + name, find_program(name + '.sh'),
		is_parallel: name not in ['perftest', 'middleware', 'ethernet'],
		kwargs: script_test)
endforeach
