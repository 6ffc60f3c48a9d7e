test_sources += files('frame.c', 'icrc.c', 'ip.c')
test_deps += declare_dependency(
	compile_args: '-DCAPTURES="@0@"'.format(meson.current_source_dir() / 'captures'))
test_runs += {'args': ['drivers/common']}
