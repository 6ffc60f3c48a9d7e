#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rvt-run itself.
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

it_becomes_the_program() {
	local status=0
	rvt-run sh -c 'echo $$' >"$tmp/pid" &
	wait $!
	expect_equal "$(<"$tmp/pid")" $!
	rvt-run sh -c 'exit 42' || status=$?
	expect_equal "$status" 42
	rvt-run sh -c 'kill -TERM $$' || status=$?
	expect_equal "$status" 143
}

other_preloads_are_kept() {
	expect_text "$(LD_PRELOAD=libm.so.6 ASAN_OPTIONS=verify_asan_link_order=0 \
		rvt-run printenv LD_PRELOAD)" librvt-preload.so:libm.so.6
}

mistakes_are_named() {
	expect_status 125 "name a program" rvt-run
	expect_status 125 --frob rvt-run --frob true
	expect_status 125 nonesuch rvt-run --dev nonesuch true
	expect_status 125 frob rvt-run --dev shm,frob=1 true
	expect_status 125 "two devices are named rvt0" rvt-run --dev shm --dev shm true
	expect_status 125 "at most 16 devices" rvt-run --dev "$(printf 'shm,name=d%d;' {1..17})" true
	expect_status 125 "$tmp/no/file" rvt-run --counters "$tmp/no/file" true
	expect_status 126 "$tmp" rvt-run "$tmp"
	expect_status 127 no-such-program rvt-run no-such-program
}

# as_rank VARIABLE=RANK...: prints the device that it gets.
as_rank() {
	env -u OMPI_COMM_WORLD_LOCAL_RANK -u MPI_LOCALRANKID -u SLURM_LOCALID "$@" \
		rvt-run --rank-dev "$tmp/devices" printenv RVT_DEV
}

each_rank_gets_its_own_line() {
	expect_status 125 "cannot read $tmp/devices" as_rank SLURM_LOCALID=0
	printf '\xef\xbb\xbf# ranks\r\n shm,name=a # first\r\n\r\nshm,name=b' >"$tmp/devices"
	expect_equal "$(as_rank MPI_LOCALRANKID=0 RVT_DEV=udp)" shm,name=a
	expect_equal "$(as_rank SLURM_LOCALID=1)" shm,name=b
	expect_equal "$(as_rank SLURM_LOCALID=0 OMPI_COMM_WORLD_LOCAL_RANK=1)" shm,name=b
	expect_status 125 "no device for local rank 2: it lists 2" as_rank SLURM_LOCALID=2
	expect_status 125 "which is no rank" as_rank SLURM_LOCALID=-1
	expect_status 125 "finds no local rank" as_rank
}

several_devices_are_listed() {
	need_command ibv_devices
	expect_equal "$(run --dev shm --dev shm,name=other ibv_devices | grep -cE 'rvt0|other')" 2
}

# Without rvt-run, nothing has checked the list.
bad_devices_are_left_out_of_the_list() {
	local output
	need_command ibv_devices
	output=$(run env 'RVT_DEV=nonesuch;shm;shm;shm,name=other' ibv_devices 2>&1)
	expect_text "$output" 'two devices are named rvt0'
	expect_equal "$(grep -cE '^ +(rvt0|other)' <<<"$output")" 2
}

it_works_where_it_is_installed() {
	need_command meson
	meson install -C "$build" --no-rebuild --quiet --destdir "$tmp/root"
	expect_text "$("$(find "$tmp/root" -name rvt-run)" --counters /dev/stdout "$kit/rvt-client" exec)" rvt0
	expect_equal "$("$(find "$tmp/root" -name rvt-run)" cat /sys/class/infiniband/rvt0/node_desc)" rvt0
}

# The program prints its process ID when it has sent one message, and is then ended.
counters_survive() {
	start setsid env --default-signal "${client_side[@]}" --counters "$tmp/client.json" \
		"$kit/rvt-client" wait >"$tmp/ready"
	wait_until test -s "$tmp/ready"
	kill "-$1" -- "-$(<"$tmp/ready")" # the whole group, as Ctrl-C does
	wait_until test -s "$tmp/client.json"
	jq -es --argjson pid "$(<"$tmp/ready")" \
		'length == 1 and .[0].pid == $pid and .[0].tx_packets > 0' "$tmp/client.json"
}

# The pipe ends only when no process is left that could write to it.
counters_are_written_once() {
	expect_equal "$(rvt-run --counters /dev/stdout "$kit/rvt-client" "$1" | jq -r .dev)" rvt0
}

librvt_and_libibverbs_share_a_program() {
	"$build/app/suites/rvt-embedded" refused
	rvt-run "$build/app/suites/rvt-embedded" served
}

ulimit -c 0
run_cases 'counters_survive '{INT,TERM,KILL,ABRT} 'counters_are_written_once '{childless,exec} \
	librvt_and_libibverbs_share_a_program it_becomes_the_program other_preloads_are_kept \
	mistakes_are_named several_devices_are_listed bad_devices_are_left_out_of_the_list \
	it_works_where_it_is_installed \
	each_rank_gets_its_own_line
