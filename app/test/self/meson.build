test_sources += files('specimens.c')
test('harness', find_program('harness.sh'), kwargs: script_test)
