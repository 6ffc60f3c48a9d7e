#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Under rvt-run, what a program posted leaves and what it received is acknowledged as it ends.
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

# nothing_is_lost_at exit|_exit|atexit
nothing_is_lost_at() {
	local keys role

	for keys in progress={auto,caller,lcore},opfn={auto,1}; do
		for role in sender receiver; do
			echo "$keys $role"
			patience=20 run --dev "shm,uplink=none,$keys" "$kit/rvt-leaver" $role "$1"
		done
	done
}

run_cases "nothing_is_lost_at "{exit,_exit,atexit}
