# module.h says why there are two libraries.
preload_name = 'librvt-preload.so'
preload_specs = files('specs.c')
preload_dir = get_option('libdir') / 'rvt'

preload_watcher = executable('rvt-counters', 'watcher.c', 'counters_line.c',
	include_directories: rvt_includes,
	dependencies: [verbs_headers, dpdk.partial_dependency(compile_args: true, includes: true)],
	install: true,
	install_dir: preload_dir)

preload_module = shared_library('rvt-verbs',
	'buffers.c', 'counters.c', 'counters_line.c', 'device.c', 'interfaces.c', 'module.c',
	'process.c', 'rdmacm.c', 'refused.c', 'sysfs.c', 'verbs.c', preload_specs,
	include_directories: rvt_includes,
	link_whole: librvt.get_static_lib(),
	dependencies: rvt_deps,
	link_args: '-Wl,-Bsymbolic-functions',
	link_depends: preload_watcher,
	install: true,
	install_dir: preload_dir)

# It takes librvt's own calls too, so that a program that links librvt still has one copy at work.
preload_calls = custom_target(input: ['shim/versions.map', '../exports.map'], output: 'calls.inc',
	command: [find_program('shim/list-calls'), '@INPUT@'], capture: true)

preload = shared_library('rvt-preload',
	'shim/calls.c', 'shim/discovery.c', 'shim/files.c', 'shim/ucx.c', preload_calls,
	include_directories: rvt_includes,
	c_args: [
		'-DRVT_PRELOAD_SONAME="@0@"'.format(preload_name),
		'-DRVT_PRELOAD_MODULE="librvt-verbs.so"',
		# Its functions may be called before a sanitizer has started.
		'-fno-sanitize=all',
	] + (get_option('b_sanitize').contains('address') ? ['-DRVT_WITH_ASAN'] : []),
	link_depends: ['shim/versions.map', preload_module],
	link_args: [
		'-Wl,--version-script=' + meson.current_source_dir() / 'shim/versions.map',
		'-Wl,-Bsymbolic-functions',
	],
	build_rpath: '$ORIGIN',
	install_rpath: '$ORIGIN/rvt',
	install: true)
