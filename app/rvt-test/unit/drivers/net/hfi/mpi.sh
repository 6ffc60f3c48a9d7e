#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Open MPI with two ranks on each of two hosts, whose rvtds hold two cabled models.
# shellcheck source=app/rvt-test/interop/card_hosts.sh
. "$(dirname "$0")/../../../../interop/card_hosts.sh"

daemon=() rank_options=(--dev 'shm,link=opa')

start_daemons() {
	local n
	for n in 1 2; do
		start "$kit/on" "host$n" rvtd --dev "hfi,pci=model,cable=$tmp/cable,progress=auto" \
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

run_cases mpi_over_ucx
