test_sources += files('histogram.c', '../../perf/histogram.c')

marked_traffic = executable('marked-traffic', 'marked_traffic.c', dependencies: perf_dep)

# Each keeps two CPUs busy, and two of them at once would only wait for each other.
foreach name : ['endings', 'listener', 'system-calls', 'traffic', 'two-hosts', 'usage']
	test('perf ' + name, find_program(name + '.sh'), kwargs: exclusive_script_test)
endforeach
test('devtools', find_program('devtools.sh'), kwargs: script_test)
