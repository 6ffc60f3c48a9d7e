# The programs.
subdir('run')
subdir('perf')
if get_option('tests')
	subdir('test')
endif
