# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Two hosts with a card's model in each. Their kernels' network is for MPI's launcher alone.

# shellcheck source=app/rvt-test/interop/two_hosts.sh
. "$(dirname "${BASH_SOURCE[0]}")/two_hosts.sh"
(cd "$build" && cp --parents models/librvt-models-*.so "$kit")

# What rvt-collectives must send from each rank to each other: a megabyte by MPI_Sendrecv, and
# another by MPI_Alltoall.
# shellcheck disable=SC2034 # for the scripts that source this
readonly PAIR_BYTES=$((2 << 20))

kernel_bytes() {
	on 1 ip -j -s link | jq 'map(select(.ifname != "lo").stats64 | .rx.bytes + .tx.bytes) | add'
}

# mpi_on_cards OPTION...: as mpi. It leaves the ranks' output in $tmp/output.
mpi_on_cards() {
	local before
	before=$(kernel_bytes)
	defer uniq "$tmp/output"
	mpi "$@" &>"$tmp/output"
	(($(kernel_bytes) - before < PAIR_BYTES / 8)) || fail "the job used the kernel's network"
	! grep -h violation "$tmp/output" || fail "rvt broke the model's rules"
}
