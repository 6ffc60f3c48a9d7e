#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# The conformance suite on the model. It may skip only what skips.txt says that the chip cannot do.
# shellcheck disable=SC2317 # run_cases calls the functions

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=app/rvt-test/lib.sh
. "$here/../../../../lib.sh"

results=$tmp/results

# skips FILE: the test and the reason of each, with a tab between them.
skips() { sed -n 's/^ok - \([^ ]*\) # SKIP /\1\t/p' "$1"; }

listed() { grep -v '^#' "$here/skips.txt" | sed -n 's/\t..*//p'; }

# A skip is the machine's, and not the card's, if the link skips that test for the same reason.
check_skips() {
	local name reason
	while IFS=$'\t' read -r name reason; do
		grep -qxF "$reason" <(listed) ||
			grep -qF "# SKIP $reason" <(rvt-test "$name") ||
			fail "$name is skipped for a reason that skips.txt lacks: $reason"
	done < <(skips "$1")
}

conformance_passes() {
	rvt-test --dev "bnxt,pci=model${MODEL:+,model=$MODEL}" conformance | tee "$results"
}

every_skip_is_listed() { check_skips "$results"; }

every_row_is_used() {
	expect_equal "$(listed | grep -vxFf <(skips "$results" | cut -f2))" ''
}

another_skip_would_show() {
	echo 'ok - conformance/windows/freeing_a_window_closes_it # SKIP no windows' >"$tmp/more"
	expect_error 'skips.txt lacks: no windows' check_skips "$tmp/more"
}

run_cases conformance_passes every_skip_is_listed every_row_is_used another_skip_would_show
