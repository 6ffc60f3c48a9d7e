#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Open MPI with two ranks on each of two hosts, whose rvtds hold two cabled models.
# shellcheck source=app/rvt-test/interop/card_hosts.sh
. "$(dirname "$0")/../../../../interop/card_hosts.sh"

daemon=() rank_options=(--dev 'shm,link=opa')

start_daemons() {
	local n
	for n in 1 2; do
		start "$kit/on" "host$n" rvtd --dev "hfi,pci=model,cable=$tmp/cable,ip=203.0.113.$n/24,progress=auto" \
			--group "$("${as_user[@]}" id -g)" &>"$tmp/rvtd-$n"
		daemon[n]=$pid
		defer cat "$tmp/rvtd-$n"
	done
	for n in 1 2; do
		wait_until grep -q serving "$tmp/rvtd-$n"
	done
}

# expect_carried BYTES: each port has sent that much, and received as much.
expect_carried() {
	local n
	for n in 1 2; do
		rvt-info --json --pid "${daemon[n]}" |
			jq -e ".counters | debug | .tx_bytes >= $1 and .rx_bytes >= $1"
		kill "${daemon[n]}"
		wait "${daemon[n]}"
	done
	! grep -h violation "$tmp"/rvtd-? || fail "rvt broke the model's rules"
}

mpi_over_ucx() {
	need_ucx
	start_daemons
	mpi_on_cards --mca pml ucx -x UCX_TLS=rc_verbs,ud_verbs,self
	expect_rank_traffic
	expect_carried $((4 * PAIR_BYTES))
}

mpi_over_libfabric() {
	skip_under_asan "AddressSanitizer's own getifaddrs() hides from rvt that libfabric is calling"
	start_daemons
	mpi_on_cards --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include verbs -x FI_UNIVERSE_SIZE=16
	expect_rank_traffic
	expect_carried $((4 * PAIR_BYTES))
}

rping_between_two_clients() {
	start_daemons
	client_side+=("${rank_options[@]}") server_side+=("${rank_options[@]}")
	host=203.0.113.2 rping_both -S 9000
	expect_carried 90000
}

run_cases mpi_over_ucx mpi_over_libfabric rping_between_two_clients
