rvt_sources += files(
	'background.c',
	'engine.c',
	'progress.c',
)
