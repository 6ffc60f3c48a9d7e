# Programs that link libibverbs or MPI.
executable('rvt-client', 'client.c',
	dependencies: [dependency('libibverbs'), dependency('librdmacm')],
	build_rpath: '$ORIGIN')
executable('rvt-embedded', 'embedded.c', dependencies: [rvt_dep, dependency('libibverbs')])
mpi = dependency('ompi-c', required: false, include_type: 'system')
if mpi.found()
	executable('rvt-collectives', 'collectives.c', dependencies: mpi)
endif

# The programs of some spin at both ends, and so want the CPUs to themselves.
foreach name : ['run', 'calls', 'rdma-core', 'perftest', 'qperf-fio', 'middleware', 'ethernet', 'pyverbs']
	test('programs/' + name, find_program(name + '.sh'),
		is_parallel: name not in ['perftest', 'middleware', 'ethernet'],
		kwargs: script_test)
endforeach
