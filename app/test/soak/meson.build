foreach name : ['client', 'server']
	executable('soak-' + name, name + '.c', 'end.c', include_directories: rvt_includes,
		dependencies: rvt_dep)
endforeach
test('soak', find_program('soak.sh'), kwargs: script_test)
