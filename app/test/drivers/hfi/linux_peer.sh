#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rvt on one model, and Debian's hfi1 module in a guest on another, joined by a cable.
# shellcheck source=app/test/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=app/test/models/hfi/guest.sh
. "$top/app/test/models/hfi/guest.sh"
need_command qemu-system-x86_64
[[ -e /etc/libibverbs.d/hfi1verbs.driver ]] || skip "ibverbs-providers is not installed"

# rc_with_linux LID KEYS
rc_with_linux() {
	local peer=$build/app/test/drivers/hfi/hfi-peer
	# shellcheck disable=SC2016 # the guest expands it
	start "$top/devtools/lab/guest" --timeout 500 --share "$tmp" \
		--model "$linux_model,lid=$1,cable=$tmp/cable" -- bash -ec '
		. "$1/app/test/models/hfi/guest.sh"
		install_files "$2"
		load_linux_driver
		"$3" "$4" 0' - "$top" "$build" "$peer" "$tmp" >"$tmp/linux.log" 2>&1
	defer cat "$tmp/linux.log"
	rvt-run --dev "hfi,pci=model,cable=$tmp/cable,model=lid:$1,$2" "$peer" "$tmp" 1 2>&1 |
		tee "$tmp/rvt.log"
	wait "$pid"
	expect_text "$(<"$tmp/linux.log")" "hfi1_0: 14 reads, writes and sends each way"
	expect_text "$(<"$tmp/rvt.log")" "rvt0: 14 reads, writes and sends each way"
	! grep violation "$tmp/rvt.log" || fail "rvt broke the model's rules"
}

run_cases "rc_with_linux 1 header=auto" "rc_with_linux 0x123456 header=auto"
