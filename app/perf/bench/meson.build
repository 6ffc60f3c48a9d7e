# Only devtools/bench builds these.

executable('rvt-costs', 'costs.c', dependencies: perf_dep, build_by_default: false)
executable('rvt-scale', 'scale.c', 'scale_calls.c',
	c_args: '-Wno-missing-field-initializers',
	dependencies: perf_dep,
	build_by_default: false)

rival_deps = [dependency('ucx', required: false), dependency('libfabric', required: false)]
if rival_deps[0].found() and rival_deps[1].found()
	executable('rvt-perf-rivals', perf_main, 'fabric.c', 'rivals.c', 'ucx.c',
		dependencies: [perf_dep, rival_deps],
		build_by_default: false)
endif
