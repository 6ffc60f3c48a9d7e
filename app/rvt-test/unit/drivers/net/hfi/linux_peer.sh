#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rvt on one model, and Debian's hfi1 module in a guest on another, joined by a cable.
# shellcheck source=app/rvt-test/unit/drivers/net/cards.sh
. "$(dirname "$0")/../cards.sh"
# shellcheck source=app/rvt-test/unit/models/hfi/guest.sh
. "$top/app/rvt-test/unit/models/hfi/guest.sh"
need_command qemu-system-x86_64
[[ -e /etc/libibverbs.d/hfi1verbs.driver ]] || skip "ibverbs-providers is not installed"

# exchange KEYS OPTIONS [MTU]: the options are for both models. With an MTU, Linux has TID RDMA on.
exchange() {
	local peer=$build/app/suites/hfi-peer options=${2//=/:}
	# shellcheck disable=SC2016 # the guest expands it
	start "$top/devtools/lab/guest" "${kernel[@]}" --timeout 1000 --share "$tmp" \
		--model "$linux_model,$2,cable=$tmp/cable" -- bash -ec '
		. "$1/app/rvt-test/unit/models/hfi/guest.sh"
		install_files "$2"
		load_linux_driver ${5:+"$with_tid"}
		"$3" "$4" 0 $5 || { dmesg | tail -n 40; false; }' \
		- "$top" "$build" "$peer" "$tmp" "${3-}" >"$tmp/linux.log" 2>&1
	defer cat "$tmp/linux.log"
	rvt-run --dev "hfi,pci=model,cable=$tmp/cable,model=${options//,/+},$1" "$peer" "$tmp" 1 "${@:3}" 2>&1 |
		tee "$tmp/rvt.log"
	wait "$pid"
	expect_text "$(<"$tmp/linux.log")" "hfi1_0: 14 reads, writes and sends each way"
	expect_text "$(<"$tmp/rvt.log")" "rvt0: 14 reads, writes and sends each way"
	expect_no_violation "$tmp/rvt.log"
}

# rc_with_linux LID KEYS
rc_with_linux() {
	exchange "$2" "lid=$1"
}

# tid_with_linux MTU [FAULTS]: each model requires that it placed all that suits TID RDMA.
tid_with_linux() {
	exchange tid=1 "placed_kib=$tid_kib${2:+,$2}" "$1"
	expect_text "$(<"$tmp/linux.log")" "KiB are read and written each way"
	expect_text "$(<"$tmp/rvt.log")" "KiB are read and written each way"
}

# In the first, Linux has OPFN off. The last loses data within segments, and the end of two writes.
run_cases "rc_with_linux 1 tid=1" "rc_with_linux 0x123456 header=auto" "tid_with_linux 8192" \
	"tid_with_linux 4096 gap_every=1500,lose_opcode=0xe3,lose_every=2,lose_count=2"
