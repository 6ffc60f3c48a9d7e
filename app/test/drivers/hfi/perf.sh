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

run_cases "verified header=auto" "verified header=16B"
