# The programs.
subdir('info')
subdir('run')
subdir('perf')
subdir('rvtd')
if get_option('tests')
	subdir('test')
endif
