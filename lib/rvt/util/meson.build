rvt_sources += files(
	'biased_lock.c',
	'checked_lock.c',
	'copy.c',
	'exit_hook.c',
	'library.c',
	'log.c',
	'mapping.c',
	'memory.c',
	'names.c',
	'persist.c',
	'shareable.c',
	'thread.c',
	'timer.c',
)
rvt_unsanitized_sources += files(
	'fault.c',
	'fault_state.c',
	'fence.c',
	'hook.c',
	'maps.c',
	'unmap.c',
	'watch.c',
)
