# The programs.
subdir('info')
subdir('run')
<<<<<<< Updated upstream
subdir('perf')
=======
subdir('rvtd')
>>>>>>> Stashed changes
if get_option('tests')
	subdir('test')
endif
