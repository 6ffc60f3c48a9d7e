rvt_sources += files(
	'copy.c',
	'exit_hook.c',
	'log.c',
	'mapping.c',
	'memory.c',
	'names.c',
	'thread.c',
	'timer.c',
)
