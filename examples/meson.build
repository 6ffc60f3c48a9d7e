# Each example uses only the public headers. The tests run them.
executable('appliance', 'appliance.c', dependencies: [rvt_dep, dpdk, cc.find_library('rte_net_ring')])
