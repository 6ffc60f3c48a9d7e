rvt_sources += files(
	'eal.c',
	'lcore.c',
	'recording.c',
	'runtime_dir.c',
	'trace_metadata.c',
)
