# A driver's directory adds its name to rvt_drivers and defines rvt_<name>_driver.
subdir('bus/pci')
subdir('common')
subdir('net/hfi')
subdir('net/bnxt')
subdir('net/roce')
subdir('net/shm')

declarations = ''
entries = ''
foreach name : rvt_drivers
	declarations += 'extern const struct rvt_driver rvt_@0@_driver;\n'.format(name)
	entries += '&rvt_@0@_driver, '.format(name)
endforeach
rvt_sources += configure_file(input: 'table.c.in', output: 'table.c',
	configuration: {'declarations': declarations, 'entries': entries})
