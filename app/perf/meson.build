perf_deps = [rvt_static_dep, dependency('jansson'), cc.find_library('m')]
perf_parts = static_library('perf', files(
		'bare_port.c', 'clock.c', 'control.c', 'courier.c', 'duet.c', 'end.c', 'histogram.c',
		'job.c', 'layout.c', 'leader.c', 'listener.c', 'no_rivals.c', 'options.c', 'placement.c',
		'plot.c', 'quit.c', 'report.c', 'result.c', 'schedule.c', 'traffic.c', 'verbs.c', 'verify.c'),
	c_args: '-Wno-missing-field-initializers',
	dependencies: perf_deps)
perf_dep = declare_dependency(link_with: perf_parts, dependencies: perf_deps)
perf_main = files('main.c')

rvt_perf = executable('rvt-perf', perf_main, dependencies: perf_dep, install: true)

subdir('bench')
