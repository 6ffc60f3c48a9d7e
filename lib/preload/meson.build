# It holds its own copy of librvt, so that it is one file that works wherever it is put.
preload_name = 'librvt-preload.so'
preload_specs = files('specs.c')
preload = shared_library('rvt-preload',
	'device.c', 'discovery.c', 'process.c', 'rdmacm.c', 'refused.c', 'verbs.c', preload_specs,
	c_args: '-DRVT_PRELOAD_SONAME="@0@"'.format(preload_name),
	include_directories: rvt_includes,
	link_whole: librvt.get_static_lib(),
	dependencies: rvt_deps,
	link_depends: 'versions.map',
	link_args: [
		'-Wl,--version-script=' + meson.current_source_dir() / 'versions.map',
		'-Wl,-Bsymbolic-functions',
		# So that dlsym() on its handle also finds the calls that it leaves to these.
		'-Wl,--push-state,--no-as-needed,-libverbs,-lrdmacm,--pop-state',
	],
	install: true)
