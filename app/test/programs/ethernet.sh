#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Unmodified programs on roce,iface=, with a veth pair between two network namespaces.
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

[[ -n ${RVT_TEST_NAMESPACE:-} ]] || skip "cannot make a network namespace"
need_command nsenter

has_own_network() {
	[[ $(readlink "/proc/$1/ns/net") != "$(readlink /proc/self/ns/net)" ]]
}

start unshare --net sleep infinity
wait_until has_own_network "$pid"
in_server_network=(nsenter --net="/proc/$pid/ns/net")
ip link add client up type veth peer name server netns "$pid" || skip "cannot make a veth pair"
ip address add 198.51.100.1/24 dev client
"${in_server_network[@]}" sh -c \
	'ip address add 198.51.100.2/24 dev server && ip link set server up && ip link set lo up'

# AF_PACKET needs CAP_NET_RAW, so these keep root. rvt has addresses of its own beside the kernel's.
server_side=("${in_server_network[@]}" rvt-run --dev "roce,iface=server,ip=198.51.100.12/24")
client_side=(rvt-run --dev "roce,iface=client,ip=198.51.100.11/24")

over_tcp() {
	host=198.51.100.2 "$@"
}

over_the_cm() {
	host=198.51.100.12 "$@"
}

run_cases 'over_tcp perftest '{send_lat,write_bw,read_bw,atomic_lat} \
	'over_the_cm perftest '{send_bw,write_lat}' -R' 'over_the_cm rping_both'
