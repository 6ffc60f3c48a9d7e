# Programs that link libibverbs or MPI.
executable('rvt-client', 'client.c',
	dependencies: [dependency('libibverbs'), dependency('librdmacm')],
	build_rpath: '$ORIGIN')
executable('rvt-embedded', 'embedded.c', dependencies: [rvt_dep, dependency('libibverbs')])
executable('rvt-leaver', 'leaver.c', dependencies: dependency('libibverbs'))
mpi = dependency('ompi-c', required: false, include_type: 'system')
if mpi.found()
	executable('rvt-collectives', 'collectives.c', dependencies: mpi)
endif

# The programs of some spin at both ends, and so want the CPUs to themselves.
foreach name : ['run', 'calls', 'rdma-core', 'perftest', 'qperf-fio', 'middleware', 'ethernet', 'pyverbs']
	test('programs/' + name, find_program(name + '.sh'),
		kwargs: name in ['perftest', 'middleware', 'ethernet'] ? exclusive_script_test : script_test)
endforeach
test('programs/exit', find_program('exit.sh'), kwargs: script_test)

foreach run : [
	['openmpi', 'programs/calls.sh'],
	['openmpi', 'programs/rdma-core.sh'],
	['openmpi', 'programs/middleware.sh'],
	['openmpi', 'programs/ethernet.sh', 'ucx_in_a_subnet_of_its_own', 'ucx_by_the_kernels_routes'],
	['mpich', 'programs/middleware.sh', 'mpich ucx', 'mpich ofi'],
]
	test('conda/@0@/@1@'.format(run[0], run[1].split('/')[1].split('.')[0]), find_program('conda.sh'),
		args: run, suite: 'conda', is_parallel: false, env: test_env, timeout: 1800)
endforeach
