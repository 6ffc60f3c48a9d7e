rvt_sources += files(
	'grh.c',
	'header.c',
	'packet.c',
)
