# Two programs that know nothing of rvt.
executable('rvt-client', 'client.c',
	dependencies: [dependency('libibverbs'), dependency('librdmacm')],
	build_rpath: '$ORIGIN')
mpi = dependency('ompi-c', required: false, include_type: 'system')
if mpi.found()
	executable('rvt-collectives', 'collectives.c', dependencies: mpi)
endif

# Most of these programs spin at both ends, and so want two CPUs.
foreach name : ['run', 'rdma-core', 'perftest', 'qperf-fio', 'middleware', 'ethernet', 'pyverbs']
	test('programs/' + name, find_program(name + '.sh'),
		is_parallel: name in ['run', 'pyverbs'],
		kwargs: script_test)
endforeach
