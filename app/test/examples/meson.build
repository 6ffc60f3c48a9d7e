test('examples', find_program('examples.sh'), kwargs: script_test)
