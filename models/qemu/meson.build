rvt_qemu = executable('rvt-qemu', files('machine.c', 'main.c', 'proxy.c'),
	dependencies: rvt_static_dep)
