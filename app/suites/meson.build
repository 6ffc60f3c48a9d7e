# The tests in ../rvt-test: what is compiled, and what `meson test` runs. The programs that only
# tests use are built into this directory.

tests = '../rvt-test'
unit = tests / 'unit'

# The sources of rvt-test, by folder.
test_folders = {
	'conformance': ['builders.c', 'cq.c', 'datagram.c', 'errors.c', 'flush.c', 'large.c',
		'lists.c', 'loopback.c', 'memory.c', 'multicast.c', 'objects.c', 'paging.c', 'post.c',
		'rdma.c', 'rdma_flush.c', 'send.c', 'srq.c', 'states.c', 'timestamps.c',
		'unmapped.c', 'windows.c', 'xrc.c'],
	'fixture': ['bench.c', 'child.c', 'pair.c', 'trap.c', 'usage.c', 'wire.c', 'work.c',
		'xrc_domain.c'],
	'simulation': ['connection.c', 'devices.c', 'planted.c', 'reference.c', 'seeds.c',
		'selective.c', 'traffic.c', 'world.c'],
	'stress/threads': ['bias.c', 'cancel.c', 'deadlocks.c', 'mix.c', 'mix_calls.c',
		'mix_cm.c', 'mix_shared.c', 'start.c', 'threads.c'],
	'unit/app/rvt-perf': ['histogram.c'],
	'unit/app/rvt-test': ['specimens.c'],
	'unit/app/rvtd': ['daemon.c', 'engines.c', 'failures.c', 'late.c', 'lossy.c', 'omni_path.c',
		'omni_path_cm.c', 'quotas.c', 'stopped.c', 'traffic.c', 'users.c'],

	'unit/drivers/bus': ['pci.c'],
	'unit/drivers/common': ['frame.c', 'icrc.c', 'ip.c'],

	'unit/drivers/net/bnxt': ['card.c', 'chips.c', 'entries.c', 'fast.c', 'firmware.c', 'flush.c',
		'resize.c', 'switch.c', 'traffic.c', 'windows.c'],

	'unit/drivers/net/hfi': ['agent.c', 'bring_up.c', 'cm.c', 'data_path.c', 'engines.c',
		'faults.c', 'tid.c', 'tid_faults.c', 'tid_simulation.c'],

	'unit/drivers/net/roce': ['bifurcated.c', 'eal.c', 'engines.c', 'frames.c', 'iommu.c',
		'killed.c', 'link.c', 'lossy.c', 'network.c', 'nics.c', 'ports.c', 'reopen.c', 'spec.c',
		'traffic.c', 'wire.c', 'zerocopy.c'],
	'unit/drivers/net/roce/strict': ['control.c', 'flows.c', 'iommu.c', 'nic.c', 'profiles.c',
		'traffic.c'],

	'unit/drivers/net/shm': ['budget.c', 'bulk.c', 'device.c', 'direct.c', 'engines.c', 'flow.c',
		'infiniband.c', 'piggyback.c', 'process.c', 'processes.c', 'revocation.c', 'scribble.c',
		'steering.c', 'xrc.c'],

	'unit/drivers/net/udp': ['host.c', 'icrc.c', 'routes.c'],

	'unit/lib/cm': ['address.c', 'connect.c', 'datagram.c', 'descriptors.c', 'exit.c',
		'fixture.c', 'own_qp.c', 'routes.c', 'scale.c', 'threads.c', 'wire.c'],

	'unit/lib/rvt/core': ['capture.c', 'failure.c', 'gid_table.c', 'stories.c'],
	'unit/lib/rvt/engine': ['exit.c', 'modes.c', 'pollers.c'],
	'unit/lib/rvt/transport': ['acks.c', 'congestion.c', 'curve.c', 'depth.c', 'flow.c',
		'held.c', 'migration.c', 'opfn.c', 'packets.c', 'read_parts.c', 'recovery.c',
		'selective.c', 'strangers.c', 'unreliable.c', 'xrc.c'],
	'unit/lib/rvt/util': ['race.c', 'signals.c', 'watch.c'],
	'unit/lib/rvt/verbs': ['arguments.c', 'driver_calls.c', 'hugepages.c', 'limits.c',
		'refusals.c', 'scrub.c'],
	'unit/models/bnxt': ['checks.c', 'completions.c', 'firmware.c', 'fixture.c', 'keys.c',
		'port.c', 'rig.c', 'rig_l2.c', 'rig_roce.c', 'transport.c'],
	'unit/models/hfi': ['rules.c'],
	'unit/models/link': ['link.c'],
}
harness = files(tests / 'harness.c', tests / 'main.c', tests / 'mirror.c')
test_sources = harness + link_sources + test_driver_sources + files('../rvt-perf/histogram.c')

# A folder, run or script is left out if a word of its name is a driver, model or program that is.
left_out += 'bnxt' in chosen['models'] ? [] : ['bus'] # the bus is tested on that model
if left_out.length() > 0
	message('The tests of these are left out:', ', '.join(left_out))
endif
foreach folder, names : test_folders
	foreach word : folder.split('/')
		names = word in left_out ? [] : names
	endforeach
	foreach name : names
		test_sources += files(tests / folder / name)
	endforeach
endforeach
test_deps = [models_dep, rvt_static_dep, dependency('cunit'), dependency('libpcap'),
	cc.find_library('rte_net_ring'),
	declare_dependency(compile_args: '-DCAPTURES="@0@"'.format(
		meson.project_source_root() / 'app/rvt-test/unit/drivers/common/captures'))]

# The linker sends these calls of DPDK's to the strict port.
foreach call : 'roce' in left_out ? [] : [
		'dev_bus', 'dev_name', 'eal_hotplug_add', 'eal_iova_mode', 'eth_allmulticast_enable',
		'eth_dev_adjust_nb_rx_tx_desc', 'eth_dev_callback_register',
		'eth_dev_callback_unregister', 'eth_dev_close', 'eth_dev_configure',
		'eth_dev_default_mac_addr_set', 'eth_dev_get_mtu', 'eth_dev_info_get', 'eth_dev_reset',
		'eth_dev_set_mc_addr_list', 'eth_dev_set_mtu', 'eth_dev_start', 'eth_dev_stop',
		'eth_dev_vlan_filter', 'eth_link_get_nowait', 'eth_macaddr_get', 'eth_rx_queue_setup',
		'eth_stats_get', 'eth_tx_done_cleanup', 'eth_tx_queue_setup', 'flow_create', 'flow_flush',
		'flow_isolate', 'mempool_free', 'vfio_container_dma_map', 'vfio_container_dma_unmap']
	test_deps += declare_dependency(link_args: '-Wl,--wrap=rte_' + call)
endforeach

# The runs of rvt-test. One may name its 'suite' of meson's; TSan runs 'threads'.
test_runs = [
	{'args': ['cm/address', 'cm/connect', 'cm/datagram', 'cm/descriptors', 'cm/own_qp', 'cm/routes',
		'cm/wire']},
	{'args': ['cm/exit', 'cm/scale'], 'suite': 'long'},
	{'args': ['cm/threads'], 'suite': 'threads'},
	{'args': ['drivers/bnxt/firmware/firmware_may_die_while_the_device_closes'], 'suite': 'threads'},
	{'args': ['--dev', 'shm,uplink=none'], 'suite': 'long'},
	{'args': ['--dev', 'shm,uplink=none,progress=auto']},
	{'args': ['--dev', 'link,span=16', 'large'], 'suite': ['long', 'variants']},
	{'args': ['threads'], 'suite': 'threads'},
	{'args': ['--dev', 'bnxt,pci=model', 'threads'], 'suite': ['threads', 'long']},
	{'args': ['--dev', 'skeleton', 'threads'], 'suite': 'threads'},
	{'args': ['--dev', 'shm,uplink=none', 'threads/cancel', 'threads/mix'], 'suite': 'threads'},
	{'args': ['--dev', 'shm,uplink=none,engines=2', 'conformance/multicast', 'conformance/random']},
	# TSan sees neither DPDK's ordering nor that of hfi's DMA.
	{'args': ['--dev', 'roce', 'threads/cancel', 'threads/mix']},
	{'args': ['--dev', 'hfi,pci=model', 'threads/cancel', 'threads/mix']},
]
foreach group : ['core', 'engine', 'memory', 'transport', 'verbs', 'simulation', 'rvtd', 'perf',
		'drivers/bnxt', 'drivers/bus', 'drivers/common', 'drivers/hfi', 'drivers/roce', 'drivers/shm',
		'drivers/udp', 'models/bnxt', 'models/hfi', 'models/link']
	test_runs += {'args': [group]}
endforeach
# The link as it is and with each liberty that a driver may take, and then each driver. bnxt's runs
# are in the script that checks their skips.
foreach device : ['link', 'link,hold=2000,busy=0.2,engines=3', 'link,span=8,threads=single',
		'link,lids=1,psn_bits=31,mtu=8192', 'roce', 'shm,uplink=none,direct=1', 'skeleton',
		'hfi,pci=model']
	test_runs += {'args': ['--dev', device, 'conformance']}
endforeach
# The suite `long` is what does not fit in the default tests' five minutes, beside the build.
foreach device : ['shm,uplink=none,opfn=1', 'shm,link=ib', 'skeleton,progress=auto',
		'hfi,pci=model,header=16B,pio_limit=8192']
	test_runs += {'args': ['--dev', device, 'conformance'], 'suite': 'long'}
endforeach
# CI has time to run the suite `variants` only once.
foreach device : ['hfi,pci=model,pio_limit=8192', 'hfi,pci=model,pio_limit=0,engines=3',
		'hfi,pci=model,header=16B,pio_limit=0']
	test_runs += {'args': ['--dev', device, 'conformance'], 'suite': ['long', 'variants']}
endforeach

# Scripts, each named for its path.
test_env = {'RVT_BUILD': meson.project_build_root()}
script_kinds = [
	[{'timeout': 600}, [
		'interop/calls', 'interop/exit', 'interop/netlink', 'interop/rdma-core', 'interop/rsockets',
		'interop/run', 'interop/sysfs',
		'unit/app/rvt-info/check', 'unit/app/rvt-info/counters', 'unit/app/rvt-test/harness',
		'unit/app/rvtd/command', 'unit/devtools/devtools',
		'unit/drivers/net/bnxt/models', 'unit/drivers/net/bnxt/skips', 'unit/drivers/net/hfi/perf',
		'unit/drivers/net/roce/bifurcated', 'unit/drivers/net/roce/dissect',
		'unit/drivers/net/udp/device',
		'unit/examples/examples', 'unit/lib/rvt/core/pcap', 'unit/lib/rvt/core/telemetry',
		'unit/lib/rvt/core/trace', 'unit/lib/rvt/util/programs', 'unit/models/library']],
	[{'timeout': 600, 'suite': 'long'}, [
		'install/install', 'interop/infiniband', 'interop/pyverbs', 'interop/qperf-fio',
		'interop/udp/addresses', 'interop/udp/mpi', 'interop/udp/programs', 'stress/soak/soak',
		'unit/devtools/layers', 'unit/drivers/net/bnxt/roce_peer', 'unit/drivers/net/roce/iface']],
	# These need the machine to themselves. They go first, so that no CPU idles between the others.
	[{'timeout': 600, 'is_parallel': false, 'priority': 1}, [
		'interop/middleware', 'unit/app/rvt-perf/traffic', 'unit/app/rvt-perf/two-hosts',
		'unit/app/rvt-perf/usage', 'unit/app/rvt-trial/trial', 'unit/lib/rvt/verbs/hugepages']],
	[{'timeout': 600, 'is_parallel': false, 'priority': 1, 'suite': 'long'}, [
		'interop/ethernet', 'interop/perftest', 'unit/app/rvt-perf/endings',
		'unit/app/rvt-perf/listener', 'unit/app/rvt-perf/system-calls', 'unit/app/rvtd/hosts',
		'unit/drivers/net/bnxt/mpi', 'unit/drivers/net/hfi/mpi']],
	[{'timeout': 1800, 'suite': 'guests'}, [
		'unit/drivers/net/bnxt/vfio', 'unit/drivers/net/hfi/vfio', 'unit/drivers/net/roce/cloud']],
	[{'timeout': 1800, 'suite': ['guests', 'nics']}, [
		'unit/drivers/net/roce/soft_roce', 'unit/drivers/net/roce/vfio']],
	[{'timeout': 1800, 'suite': ['linux', 'nics']}, ['unit/drivers/net/roce/igb']],
	[{'timeout': 2400, 'suite': 'linux'}, [
		'interop/pyverbs-newest', 'unit/drivers/net/hfi/linux_peer', 'unit/drivers/net/roce/newest',
		'unit/drivers/net/hfi/fabric', 'unit/models/hfi/linux', 'unit/models/hfi/trace']],
	[{'timeout': 1800, 'suite': ['profiles', 'nics']}, ['unit/drivers/net/roce/profiles']],
	[{'timeout': 3000, 'suite': 'builds'}, [
		'install/fresh', 'install/packages', 'install/subproject', 'install/subset',
		'interop/valkey']],
]
foreach kind : script_kinds
	foreach name : kind[1]
		possible = true
		foreach word : name.split('/')
			possible = possible and word not in left_out
		endforeach
		if possible
			test(name, find_program(tests / name + '.sh'), env: test_env, kwargs: kind[0])
		endif
	endforeach
endforeach

test('unit/drivers/net/roce/soft_roce, every program',
	find_program(unit / 'drivers/net/roce/soft_roce.sh'),
	env: test_env + {'EVERY_PROGRAM': '1'}, timeout: 3000, suite: 'linux')
test('interop/infiniband, every program', find_program(tests / 'interop/infiniband.sh'),
	env: test_env + {'EVERY_PROGRAM': '1'}, is_parallel: false, timeout: 600, suite: 'linux')
test('unit/drivers/net/roce/cloud, every NIC', find_program(unit / 'drivers/net/roce/cloud.sh'),
	env: test_env + {'EVERY_NIC': '1'}, timeout: 3000, suite: ['linux', 'nics'])
test('unit/drivers/net/roce/vfio, zerocopy', find_program(unit / 'drivers/net/roce/vfio.sh'),
	env: test_env + {'ZEROCOPY': '1'}, timeout: 1800, suite: ['linux', 'nics'])
test('unit/drivers/net/roce/igb, no IOMMU', find_program(unit / 'drivers/net/roce/igb.sh'),
	env: test_env + {'NO_IOMMU': '1'}, timeout: 1800, suite: ['linux', 'nics'])
test('unit/app/rvt-trial/trial, every suite', find_program(unit / 'app/rvt-trial/trial.sh'),
	env: test_env + {'EVERY_SUITE': '1'}, timeout: 1800, suite: 'profiles')
if 'bnxt' not in left_out
	test('unit/drivers/net/bnxt/skips, Thor 2', find_program(unit / 'drivers/net/bnxt/skips.sh'),
		env: test_env + {'MODEL': 'device:0x1760'}, timeout: 600, suite: ['long', 'variants'])
endif
if 'hfi' not in left_out
	test('unit/models/hfi/linux 6.12', find_program(unit / 'models/hfi/linux.sh'),
		env: test_env + {'LINUX': '6.12'}, timeout: 2400, suite: 'linux')
	test('unit/drivers/net/hfi/linux_peer 6.12', find_program(unit / 'drivers/net/hfi/linux_peer.sh'),
		args: 'tid_with_linux 8192', env: test_env + {'LINUX': '6.12'}, timeout: 1200, suite: 'linux')
endif
test('unit/models/bnxt/trace', find_program(unit / 'models/bnxt/trace.sh'), env: test_env, timeout: 900,
	suite: 'linux')
foreach peer : ['cards', 'rxe', '6.12', 'thor2']
	test('unit/models/bnxt/linux ' + peer, find_program(unit / 'models/bnxt/linux.sh'),
		args: peer, env: test_env, timeout: 1500, suite: 'linux')
endforeach
foreach run : [
	['openmpi', 'interop/calls.sh'],
	['openmpi', 'interop/rdma-core.sh'],
	['openmpi', 'interop/rsockets.sh'],
	['openmpi', 'interop/middleware.sh'],
	['openmpi', 'interop/ethernet.sh', 'ucx_in_a_subnet_of_its_own', 'ucx_by_the_kernels_routes'],
	['mpich', 'interop/middleware.sh', 'mpich ucx', 'mpich ofi'],
]
	test('conda/@0@/@1@'.format(run[0], run[1].split('/')[1].split('.')[0]),
		find_program(tests / 'interop/conda.sh'),
		args: run, suite: 'conda', is_parallel: false, env: test_env, timeout: 1800)
endforeach

add_test_setup('default', exclude_suites: ['long', 'guests', 'linux', 'profiles', 'builds', 'conda'],
	is_default: true)
add_test_setup('long', exclude_suites: ['guests', 'linux', 'profiles', 'builds', 'conda'])
add_test_setup('guests', exclude_suites: ['linux', 'profiles', 'builds', 'conda'])
add_test_setup('conda')
add_test_setup('all')

# The programs that the scripts run: name, sources, dependencies and further arguments.
verbs = dependency('libibverbs')
memory = unit / 'lib/rvt/util'
soak = tests / 'stress/soak'
helpers = [
	['bnxt-resize', unit / 'models/bnxt/resize.c', verbs, {'c_args': partial_initializers}],
	['hfi-peer', unit / 'drivers/net/hfi/peer.c', verbs, {'c_args': partial_initializers}],
	['marked-traffic', unit / 'app/rvt-perf/marked_traffic.c', perf_dep],
	['rvt-client', tests / 'interop/client.c', [verbs, dependency('librdmacm')],
		{'build_rpath': '$ORIGIN'}],
	['rvt-embedded', tests / 'interop/embedded.c', [rvt_dep, verbs]],
	['rvt-finder', tests / 'interop/finder.c', verbs],
	['rvt-gids', tests / 'interop/gids.c', verbs],
	['rvt-leaver', tests / 'interop/leaver.c', verbs],
	['rvt-rsocket', tests / 'interop/rsocket.c', [verbs, dependency('librdmacm')]],
	# One program, for each way to reach rvt.
	['rvt-memory-loaded', memory / 'program.c', verbs_headers, {'c_args': '-DLOADED'}],
	['rvt-memory-shared', memory / 'program.c', rvt_dep],
	['rvt-memory-static', memory / 'program.c', rvt_static_dep],
	['rvt-memory-verbs', memory / 'program.c', verbs, {'c_args': '-DVERBS'}],
	['soak-client', [soak / 'client.c', soak / 'end.c'], rvt_dep],
	['soak-server', [soak / 'server.c', soak / 'end.c'], rvt_dep],
	['subject', unit / 'app/rvt-info/subject.c', rvt_dep],
	['two-exits', unit / 'lib/rvt/core/two_exits.c', [rvt_dep, dependency('threads')]],
]
if 'hfi' in chosen['models']
	helpers += [['hfi-files', unit / 'models/hfi/write_files.c', [models_dep, rvt_static_dep]]]
endif
mpi = dependency('ompi-c', required: false, include_type: 'system')
if mpi.found()
	helpers += [['rvt-collectives', tests / 'interop/collectives.c', mpi]]
endif
foreach helper : helpers
	executable(helper[0], helper[1], dependencies: helper[2], include_directories: rvt_includes,
		kwargs: helper.get(3, {}))
endforeach

shared_module('plugin', memory / 'plugin.c', name_prefix: '')
foreach name, package : {'ucx': 'ucx', 'fabric': 'libfabric'}
	found = dependency(package, required: false, include_type: 'system')
	if found.found()
		shared_module(name, memory / name + '.c', name_prefix: '',
			dependencies: [found, name == 'ucx' ? cc.find_library('ucm') : []])
	endif
endforeach

# With -Dfuzz=true libFuzzer drives these: see devtools/fuzz.
foreach name, more_sources : {'cm': link_sources, 'receive': link_sources, 'spec': []}
	target = executable('fuzz-' + name, tests / 'fuzz' / name + '.c', more_sources,
		get_option('fuzz') ? [] : tests / 'fuzz/smoke.c',
		c_args: partial_initializers,
		link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
		dependencies: rvt_static_dep)
	if not get_option('fuzz')
		test('fuzz/' + name, target, timeout: 600)
	endif
endforeach

# Failed allocations need a program of their own, since the linker sends these calls to inject.c.
wrapped = []
foreach call : ['accept4', 'aligned_alloc', 'calloc', 'epoll_create1', 'eventfd', 'fopen64', 'free',
		'freeaddrinfo', 'freeifaddrs', 'ftruncate64', 'getaddrinfo', 'getifaddrs', 'malloc',
		'memfd_create', 'mmap64', 'munmap', 'open64', 'opendir', 'pthread_create', 'reallocarray',
		'rte_free', 'rte_kvargs_free', 'rte_kvargs_parse', 'rte_mempool_free',
		'rte_pktmbuf_pool_create', 'rte_zmalloc_socket', 'socket', 'socketpair', 'strdup', 'strndup']
	wrapped += '-Wl,--wrap=' + call
endforeach
allocation = tests / 'stress/allocation'
allocation_test = executable('allocation-test', harness, link_sources,
	allocation / 'cm.c', allocation / 'inject.c', allocation / 'trial.c', allocation / 'verbs.c',
	# The link model's memory is not rvt's, so its realloc() must not turn into malloc().
	c_args: [partial_initializers, '-fno-builtin-realloc'],
	link_args: wrapped,
	dependencies: [rvt_static_dep, dependency('cunit')])
test('stress/allocation', allocation_test, timeout: 600, suite: 'long')
