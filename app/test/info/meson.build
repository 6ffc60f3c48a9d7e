executable('subject', 'subject.c', dependencies: rvt_dep)
test('rvt-info counters', find_program('counters.sh'), kwargs: script_test)
test('rvt-info check', find_program('check.sh'), kwargs: script_test)
