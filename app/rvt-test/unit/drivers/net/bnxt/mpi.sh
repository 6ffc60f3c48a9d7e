#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Open MPI with two ranks on each of two hosts. Each rank has a VF of its host's card.
# shellcheck source=app/rvt-test/interop/card_hosts.sh
. "$(dirname "$0")/../../../../interop/card_hosts.sh"

rank_options=(--rank-dev /run/vfs)

# on_vfs DEVICE OPTION...: each VF must have sent its share on the wire, and to its card's other VF.
on_vfs() {
	local n
	for n in 1 2; do
		printf "bnxt,pci=model,cable=$tmp/cable,model=device:$1+card:$n,ip=203.0.113.$n%s/24\n" 0 1 |
			on $n tee /run/vfs
	done
	mpi_on_cards -x RVT_LOG=debug "${@:2}"
	expect_equal "$(grep -c "has sent $((2 * PAIR_BYTES >> 20)) MiB on the wire" "$tmp/output")" 4
	expect_equal "$(grep -c "has sent $((PAIR_BYTES >> 20)) MiB within the card" "$tmp/output")" 4
}

mpi_over_ucx() {
	need_ucx
	on_vfs 0x1806 --mca pml ucx -x UCX_TLS=rc_verbs,ud_verbs,self
}

mpi_over_libfabric() {
	skip_under_asan "AddressSanitizer's own getifaddrs() hides from rvt that libfabric is calling"
	on_vfs 0x1819 --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include verbs -x FI_UNIVERSE_SIZE=16
}

run_cases mpi_over_ucx mpi_over_libfabric
