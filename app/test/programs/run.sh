#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rvt-run itself, and the library that it preloads.
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

preload=$kit/lib/preload/librvt-preload.so

real_library() {
	ldd "$kit/rvt-client" | awk -v name="$1" '$1 == name { print $3 }'
}

public_calls() {
	nm --dynamic --defined-only "$@" | awk '$3 ~ /@@/ && $3 !~ /PRIVATE/ { print $3 }' | sort
}

# What is left to the real libraries takes no object, or else a socket that rsocket() never gives.
every_call_is_taken_with_its_version() {
	local harmless='_str$|_(to|from)_kern$|rate|fork_range$|sysfs|^r[^d]'
	local missing
	need_command nm
	missing=$(comm -23 <(public_calls "$(real_library libibverbs.so.1)" \
		"$(real_library librdmacm.so.1)") <(public_calls "$preload") | cut -d@ -f1)
	expect_text "$missing" ibv_wc_status_str
	expect_equal "$(grep -vE "$harmless" <<<"$missing" || true)" ""
	expect_text "$(public_calls "$preload")" rsocket@@RDMACM_1.0
}

client() {
	run "$kit/rvt-client" "$1"
}

dlopen_keeps_the_callers_runpath() {
	skip_under_asan "AddressSanitizer's own dlopen() loses it"
	cp "$(real_library librdmacm.so.1)" "$kit/libneighbour.so"
	client runpath
}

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
	"$(find "$tmp/root" -name rvt-run)" "$kit/rvt-client" dlopen
}

run_cases every_call_is_taken_with_its_version 'client '{dlopen,fork,unsupported,interrupt,exit,kill,port,furnish} \
	dlopen_keeps_the_callers_runpath it_becomes_the_program other_preloads_are_kept \
	mistakes_are_named several_devices_are_listed bad_devices_are_left_out_of_the_list \
	it_works_where_it_is_installed
