# A program of its own, since the linker sends these calls through ledger.c.
wrapped = []
foreach call : ['accept4', 'aligned_alloc', 'calloc', 'epoll_create1', 'eventfd', 'fopen64', 'free',
		'freeaddrinfo', 'freeifaddrs', 'ftruncate64', 'getaddrinfo', 'getifaddrs', 'malloc',
		'memfd_create', 'mmap64', 'munmap', 'open64', 'opendir', 'pthread_create', 'reallocarray',
		'rte_free', 'rte_kvargs_free', 'rte_kvargs_parse', 'rte_mempool_free',
		'rte_pktmbuf_pool_create', 'rte_zmalloc_socket', 'socket', 'socketpair', 'strdup', 'strndup']
	wrapped += '-Wl,--wrap=' + call
endforeach
scarcity = executable('rvt-scarcity', 'cm.c', 'ledger.c', 'trial.c', 'verbs.c', '../harness.c',
	'../main.c', link_sources,
	# The link model's memory is not rvt's, so its realloc() must not turn into malloc().
	c_args: ['-Wno-missing-field-initializers', '-fno-builtin-realloc'],
	link_args: wrapped,
	dependencies: [rvt_static_dep, dependency('cunit')])
test('scarcity', scarcity, timeout: 600)
