# The programs.
subdir('run')
if get_option('tests')
	subdir('test')
endif
