test('install', find_program('install.sh'), kwargs: script_test)
foreach name : ['fresh', 'subproject', 'packages']
	test('install/' + name, find_program(name + '.sh'), env: test_env, timeout: 3000, suite: 'builds')
endforeach
