# The programs.
if get_option('tests')
	subdir('test')
endif
