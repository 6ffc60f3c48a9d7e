# Each target's sources, by name. With -Dfuzz=true libFuzzer drives them: see devtools/fuzz.
fuzz_targets = {
	'cm': files('cm.c') + link_sources,
	'receive': files('receive.c') + link_sources,
	'spec': files('spec.c'),
}

foreach name, sources : fuzz_targets
	target = executable('fuzz-' + name, sources, get_option('fuzz') ? [] : 'smoke.c',
		c_args: '-Wno-missing-field-initializers',
		link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
		dependencies: rvt_static_dep)
	if not get_option('fuzz')
		test('fuzz/' + name, target, timeout: 600)
	endif
endforeach
