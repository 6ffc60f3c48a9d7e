#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Linux 6.12's hfi1 and rvt's driver each open the same model, bring its link up, serve one QP and
# close it. differences.txt must explain all that only one of them does to the card.
# shellcheck disable=SC2317 # run_cases calls the functions

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=app/rvt-test/unit/drivers/net/cards.sh
. "$here/../../drivers/net/cards.sh"
# shellcheck source=app/rvt-test/unit/models/hfi/guest.sh
. "$here/guest.sh"
need_command qemu-system-x86_64
[[ -e /etc/libibverbs.d/hfi1verbs.driver ]] || skip "ibverbs-providers is not installed"

"$top/devtools/lab/guest" --linux 6.12 --prepare >/dev/null || fail "cannot fetch the guest's kernel"

peer=$build/app/suites/hfi-peer
traces=${KEEP_TRACES:-$tmp}

# The second job has 16B headers, and a link that fails to train once and is then lost once.
declare -A lid=([copper]=1 [optical]=0x123456)
declare -A card=([copper]=eprom=1 [optical]='eprom=2,module=0,power_class=4,fail_training=1,lose_link=1')

# on_rvt OPTIONS SIDE
on_rvt() {
	rvt-run --dev "hfi,pci=model,cable=$tmp/cable,model=$(tr ,= +: <<<"$1")" "$peer" "$tmp" "$2"
}

# as_linux OPTIONS. It gets as many VLs and SDMA engines as rvt uses.
as_linux() {
	# shellcheck disable=SC2016 # the guest expands it
	"$top/devtools/lab/guest" --linux 6.12 --timeout 600 --share "$tmp" \
		--model "$linux_model,cable=$tmp/cable,$1" -- bash -ec '
		. "$1/app/rvt-test/unit/models/hfi/guest.sh"
		install_files "$2"
		load_linux_driver num_vls=8 num_sdma=8
		"$3" "$4" 0 || { dmesg | tail -n 40; false; }
		rmmod hfi1' - "$top" "$build" "$peer" "$tmp"
}

as_rvt() { on_rvt "${linux_model#hfi,},polling_ms=0,$1" 0; }

has_a_qp_or_ended() { [[ -e $tmp/created-0 ]] || ! kill -0 "$pid"; }

# Drops the raw accesses, which the model also describes in its own form. Order does not count in
# the comparison, so this adds what each register was last given when the traffic began. The
# locks, the I2C pins, the ways to the 8051 and the request for credits may be in use at that moment.
condense() {
	awk '/ BAR0\+/ { next }
		$1 == "write" && $2 !~ /^(0400020|0400040|0400248|0602008|0602028|1900028)$/ { last[$2] = $3 }
		$1 == "SDMA" && !begun++ { for (offset in last) print "holds", offset, last[offset] }
		!seen[$0]++'
}

# record DRIVER JOB [NAME OPTIONS]. The traced card is plugged in first, and so has the same
# addresses each time. The far end is always rvt.
record() {
	start "as_$1" "tidy,trace=7,lid=${lid[$2]},${card[$2]}${4:+,$4}" 7>"$tmp/trace" &>"$tmp/log"
	defer cat "$tmp/log"
	time_limit=600 wait_until has_a_qp_or_ended
	[[ -e $tmp/created-0 ]]
	on_rvt "lid=${lid[$2]}" 1
	wait "$pid"
	expect_no_violation "$tmp/log"
	condense <"$tmp/trace" >"$traces/${3:-$1-$2}"
}

# compare RVT_ON_COPPER [TABLE]
compare() {
	"$here/../compare-traces" "$traces/linux-copper" "$traces/$1" \
		"$traces/linux-optical" "$traces/rvt-optical" "${2:-$here/differences.txt}"
}

every_difference_has_a_reason() { compare rvt-copper; }

# The model has no rule on the timer that returns link credits, so only the traces can tell.
a_wrong_value_would_show() {
	record rvt copper spoilt spoil=0x1800518,spoil_bits=1
	expect_error 'only rvt: write 1800518 65' compare spoilt
}

a_missing_command_would_show() {
	grep -v '^8051 command 3 2390$' "$traces/rvt-copper" >"$traces/less"
	expect_error 'only linux: 8051 command 3 2390' compare less
}

a_needless_row_would_show() {
	cat "$here/differences.txt" - <<<$'linux\twrite 1800518 64\tBoth write it.' >"$tmp/table"
	expect_error 'no longer only linux: write 1800518 64' compare rvt-copper "$tmp/table"
}

run_cases "record linux copper" "record linux optical" "record rvt copper" "record rvt optical" \
	every_difference_has_a_reason a_wrong_value_would_show a_missing_command_would_show \
	a_needless_row_would_show
