#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Debian's hfi1 module on the model. Any violation makes the guest's status non-zero.
# shellcheck source=app/rvt-test/lib.sh
. "$(dirname "$0")/../../../lib.sh"
# shellcheck source=app/rvt-test/unit/models/hfi/guest.sh
. "$top/app/rvt-test/unit/models/hfi/guest.sh"
need_command qemu-system-x86_64

linux_reaches_active() {
	local output
	# shellcheck disable=SC2016 # the guest expands it
	output=$("$top/devtools/lab/guest" "${kernel[@]}" --timeout 500 \
		--model "$linux_model,tidy,$1" -- bash -ec '
		. "$1/app/rvt-test/unit/models/hfi/guest.sh"
		install_files "$2"
		load_linux_driver
		sleep 2 # the fabric manager ends its sweep
		echo "lid $(<"$port/lid"), $(<"$port/rate"), $(<"$port/pkeys/0")"
		rmmod hfi1
		echo "on Linux $(uname -r)"
		dmesg' - "$top" "$build") || fail "$output"
	expect_text "$output" "on Linux ${LINUX-}"
	expect_text "$output" "Implementation: RTL silicon"
	expect_text "$output" "8051 firmware version 1.27.0"
	expect_text "$output" "lid $2, 100 Gb/sec (4X EDR), 0x8001"
	! grep -Ei 'hfi1.*(fail|timeout|timed out|unable|error:|unexpected)|\<BUG:|Oops:' <<<"$output" ||
		fail "Linux complained"
}

# linux_places_payload_for_linux MTU OPTIONS
linux_places_payload_for_linux() {
	local model=$linux_model,cable=$tmp/cable,placed_kib=$tid_kib,$2 output
	# shellcheck disable=SC2016 # the guest expands it
	output=$("$top/devtools/lab/guest" "${kernel[@]}" --timeout 1000 \
		--model "$model" --model "$model" -- bash -ec '
		. "$1/app/rvt-test/unit/models/hfi/guest.sh"
		install_files "$2"
		load_linux_driver "$with_tid"
		port=${port/hfi1_0/hfi1_1} wait_for_state ACTIVE
		peer=$2/app/suites/hfi-peer place=$(mktemp -d)
		"$peer" "$place" 0 "$3" &
		"$peer" "$place" 1 "$3" && wait $! || { dmesg | tail -n 40; false; }' \
		- "$top" "$build" "$1") || fail "$output"
	expect_equal "$(grep -c "KiB are read and written each way" <<<"$output")" 2
}

run_cases "linux_reaches_active eprom=1,lid=5,module=0,power_class=4 0x5" \
	"linux_reaches_active eprom=2,paged,lid=1193046 0x123456" \
	"linux_places_payload_for_linux 4096 gap_every=1500"
