test('install', find_program('install.sh'), kwargs: script_test)
test('fresh builds', find_program('fresh.sh'), env: test_env, timeout: 3000, suite: 'builds')
