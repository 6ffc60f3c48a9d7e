rvt_info = executable('rvt-info', 'check.c', 'export.c', 'host.c', 'main.c', 'snapshot.c', 'text.c',
	include_directories: rvt_includes,
	dependencies: [rvt_dep, dpdk.partial_dependency(compile_args: true, includes: true),
		dependency('jansson')],
	install_rpath: '$ORIGIN' / libdir_from_bindir,
	install: true)
