#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rvt-perf on two cabled models, each in a process of its own.
# shellcheck source=app/test/lib.sh
. "$(dirname "$0")/../../lib.sh"

verified() {
	local output
	output=$(rvt-perf send-bw,write-bw,read-bw,atomic-bw -s 8,20000 -n 200 --verify --json \
		--dev "hfi,pci=model,$1" 2>&1) || fail "$output"
	expect_equal "$(grep -c '"errors": *0' <<<"$output")" 7
	! grep violation <<<"$output" || fail "rvt broke the model's rules"
}

# Each model requires that it placed most of what it was sent. The first requests go before OPFN.
large_transfers_are_placed_by_the_chip() {
	local output
	output=$(rvt-perf write-bw,read-bw -b -s 1048576 -n 16 -t 2 -l 1 --verify --json \
		--dev hfi,pci=model,tid=1,model=placed_kib:8192 2>&1) || fail "$output"
	expect_equal "$(grep -c '"errors": *0' <<<"$output")" 2
	! grep violation <<<"$output" || fail "the chip placed too little"
}

run_cases "verified header=auto" "verified header=16B" large_transfers_are_placed_by_the_chip
