# A sanitizer's runtime must be loaded before the library that was built for it.
sanitizer_runtime = ''
foreach sanitizer, runtime : {'address': 'libasan.so', 'thread': 'libtsan.so'}
	if get_option('b_sanitize').contains(sanitizer)
		sanitizer_runtime = run_command(cc.cmd_array(), '-print-file-name=' + runtime,
			check: true).stdout().strip()
	endif
endforeach

rvt_run = executable('rvt-run', 'main.c', preload_specs,
	c_args: [
		'-DRVT_PRELOAD_BUILT="../../lib/preload/@0@"'.format(preload_name),
		'-DRVT_PRELOAD_INSTALLED="@0@"'.format(libdir_from_bindir / preload_name),
		'-DRVT_SANITIZER_RUNTIME="@0@"'.format(sanitizer_runtime),
	],
	dependencies: rvt_static_dep,
	link_depends: preload,
	install: true)
