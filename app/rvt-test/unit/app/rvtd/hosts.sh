#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Unmodified programs on two hosts, which are namespaces joined by veth pairs. Each host has an
# rvtd, which its programs find with no settings, and a first network that rvtd does not serve.
# shellcheck source=app/rvt-test/interop/two_hosts.sh
. "$(dirname "$0")/../../../interop/two_hosts.sh"
daemon=()

# They run until the case ends. With $own_subnet they have addresses that the kernel lacks.
start_daemons() {
	local n
	for n in 1 2; do
		start "$kit/on" "host$n" rvtd \
			--dev "roce,iface=wire,progress=auto${own_subnet:+,ip=$own_subnet.$n/24}" \
			--group "$("${as_user[@]}" id -g)" >"$tmp/rvtd-$n"
		daemon[n]=$pid
	done
	for n in 1 2; do
		wait_until grep -q "serving ${own_subnet:-$subnet}.$n" "$tmp/rvtd-$n"
	done
}

carried() {
	rvt-info --json --pid "${daemon[$1]}" | jq '.counters | .tx_bytes + .rx_bytes'
}

# through_both BYTES COMMAND...: each host has an rvtd, which carries at least that much.
through_both() {
	local n
	start_daemons
	"${@:2}"
	for n in 1 2; do
		(($(carried $n) >= $1)) || fail "rvtd $n carried too little"
	done
}

rping_negotiates_selective_retransmission() {
	rping_both -S 9000
	jq -es 'length == 2 and all(.selective_qps == 1)' "$tmp"/{server,client}.json
}

server_is_reached_though_rvtd_starts_after_it() {
	need_command rping
	serve rping -s -a "$host" -C 10 -V
	wait_until server_listens
	start_daemons
	wait_until grep -q 'attached to rvtd' "$tmp/server.log"
	run rping -c -a "$host" -C 10 -V
	wait "$server_pid"
	expect_traffic server client
}

ucx_over_the_cm() {
	need_ucx
	need_command io_demo
	export UCX_TLS=rc_verbs,ud_verbs,self UCX_SOCKADDR_TLS_PRIORITY=rdmacm
	serve io_demo -p 1337
	wait_until server_listens
	run io_demo -p 1337 -i 30 "$host"
	expect_traffic client
}

fabric() {
	tcp_port=47592 both fi_pingpong -p "$1" -e "$2" -I 10 -S 65536 -c
}

# As when rvtd has a NIC to itself.
fabric_on_addresses_that_only_rvtd_has() {
	skip_under_asan "AddressSanitizer's own getifaddrs() hides from rvt that libfabric is calling"
	own_subnet=203.0.113 through_both 1000000 fabric verbs msg
}

mpi_over_ucx() {
	need_ucx
	mpi --mca pml ucx -x UCX_TLS=rc_verbs,ud_verbs,self
	expect_rank_traffic
}

mpi_over_libfabric() {
	mpi --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include verbs -x FI_UNIVERSE_SIZE=16
	expect_rank_traffic
}

run_cases 'through_both 1000 rping_negotiates_selective_retransmission' \
	'through_both 100000 pingpong rc' server_is_reached_though_rvtd_starts_after_it \
	'through_both 1000000 '{'perftest write_bw -R','ucx -t tag_bw -s 65536'} \
	'through_both 10000 ucx_over_the_cm' fabric_on_addresses_that_only_rvtd_has \
	'through_both 1000000 '{'fabric verbs msg','fabric verbs;ofi_rxm rdm',mpi_over_ucx,mpi_over_libfabric}
