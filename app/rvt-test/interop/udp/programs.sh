#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Unmodified programs on udp between two hosts, and what a user is told when the network is at fault.
# shellcheck source=hosts.sh
. "$(dirname "$0")/hosts.sh"

expect_intact() {
	jq -es 'all(.drop_icrc + .drop_malformed == 0)' "$tmp"/{client,server}.json
}

over_ipv6() {
	use_devices udp,ip=2001:db8::1 udp,ip=2001:db8::2
	"$@"
}

rping_over_ipv6() {
	host=2001:db8::2 rping_both -S 9000
}

on_one_interface_and_another_port() {
	use_devices udp,iface=near,port=4800 udp,iface=far,port=4800
	rping_both
}

# ibv_rc_pingpong asks for a hop limit of 1, which Linux replaces with the route's.
across_a_router() {
	local beyond

	start unshare --net sleep infinity
	wait_until has_own_network "$pid"
	beyond=(nsenter --net --target "$pid")
	defer "${far[@]}" ip link delete onward
	"${far[@]}" ip link add onward up type veth peer name beyond netns "$pid"
	"${far[@]}" sh -ec 'ip address add 203.0.113.1/24 dev onward
		echo 1 >/proc/sys/net/ipv4/ip_forward' || skip "cannot make a router"
	"${beyond[@]}" sh -ec 'ip link set lo up; ip link set beyond up
		ip address add 203.0.113.2/24 dev beyond; ip route add default via 203.0.113.1'
	defer ip route delete 203.0.113.0/24
	ip route add 203.0.113.0/24 via "$host"
	in_server_network=("${beyond[@]}")
	server_side=("${beyond[@]}" "${as_user[@]}" "$kit/app/rvt-run" --dev udp)
	host=203.0.113.2 pingpong rc
}

# roce checks the ICRC against the real IP header. A veth pair would hand it a datagram uncut.
against_roce() {
	rvt-run --dev roce,iface=near true || skip "roce is left out of this build"
	defer ip link set near gso_max_segs 65535
	ip link set near gso_max_segs 1
	server_side=("${far[@]}" rvt-run --dev "roce,iface=far,ip=$1")
	host=${1%/*} rping_both -S 9000
	expect_intact
}

multicast() {
	need_command mckey
	serve mckey -m 239.1.1.1 -b "$host" -C 30
	wait_until grep -q 'has joined' "$tmp/server.log"
	run mckey -m 239.1.1.1 -b 198.51.100.1 -C 30 -s
	wait "$server_pid"
	expect_traffic server
}

# With the buffer that a host with the usual net.core.rmem_max gives.
every_byte_arrives() {
	local perf=(timeout 100 rvt-perf --dev "udp,buffer=425984")
	start "${far[@]}" "${perf[@]}" --listen
	server_pid=$pid
	: >"$tmp/server.log"
	tcp_port=18515 wait_until server_listens
	"${perf[@]}" send-bw,write-bw,read-bw "$host" -s 9,1001,1M -n 64 -t 32 --verify
}

# filter HOST HOOK RULE: for the rest of the case. HOST is near or far.
filter() {
	local there=()
	need_command nft
	[[ $1 == near ]] || there=("${far[@]}")
	"${there[@]}" nft "add table ip test; add chain ip test c { type $2; }; add rule ip test c $3" ||
		skip "the kernel's firewall lacks this"
	defer "${there[@]}" nft delete table ip test
}

marked_packets_slow_the_sender() {
	filter far 'filter hook input priority 0' 'udp dport 4791 ip ecn ect0 ip ecn set ce'
	perftest write_bw -s 1024
	jq -e '.rx_cnps > 0' "$tmp/client.json"
}

loss_is_repaired_selectively() {
	filter far 'filter hook input priority 0' 'udp dport 4791 udp length 1048 numgen inc mod 100 50 drop'
	use_devices udp,gso=0 udp
	perftest write_bw -R
	jq -e '.selective_qps > 0 and .retransmits > 0' "$tmp/client.json"
}

# is_told SIDE TEXT: that side of a pingpong, which cannot succeed, logs it.
is_told() {
	need_command ibv_rc_pingpong
	serve ibv_rc_pingpong -g 0 -e
	tcp_port=18515 wait_until server_listens
	start "${client_side[@]}" ibv_rc_pingpong -g 0 -e "$host" 2>"$tmp/client.log"
	defer cat "$tmp/client.log"
	time_limit=10 wait_until grep -q "rvt: .*$2" "$tmp/$1.log"
}

a_firewall_here_is_named() {
	filter near 'filter hook output priority 0' 'udp dport 4791 ip daddr 198.51.100.2 drop'
	is_told client "this host's firewall"
}

a_firewall_there_is_named() {
	filter far 'filter hook input priority 0' 'iif far udp dport 4791 reject'
	is_told client 'a firewall rejects it'
}

nat_is_named() {
	filter near 'nat hook postrouting priority 100' 'oif near udp dport 4791 snat to :2000'
	is_told server NAT
}

narrow_the_route_back() {
	defer "${far[@]}" ip route delete 198.51.100.1
	"${far[@]}" ip route add 198.51.100.1 dev far mtu 700
}

a_route_with_a_small_mtu_is_named() {
	narrow_the_route_back
	is_told server 'route to 198.51.100.1 allows. Give both ends mtu=512'
}

the_cm_takes_the_mtu_of_the_route() {
	narrow_the_route_back
	rping_both -S 9000
}

a_port_that_another_user_has_is_named() {
	((${#as_user[@]})) || skip "needs two users"
	serve rping -s
	wait_until server_listens
	expect_error 'UDP port 4791 is taken' "${far[@]}" rvt-run --dev udp ibv_devinfo
	"${far[@]}" rvt-run --dev udp,port=4800 ibv_devinfo
}

bad_keys_are_named() {
	need_command ibv_devinfo
	expect_error 'no interface none' rvt-run --dev udp,iface=none ibv_devinfo
	expect_error 'no address 192.0.2.9' rvt-run --dev udp,ip=192.0.2.9 ibv_devinfo
	expect_error 'bad ip=near' rvt-run --dev udp,ip=near ibv_devinfo
	expect_status 125 'port=' rvt-run --dev udp,port=65536 ibv_devinfo
}

# check_says TEXT: when both hosts run rvt-info --check, the far one says it.
check_says() {
	start rvt-info --check udp "$host"
	expect_text "$("${far[@]}" rvt-info --check udp 198.51.100.1 || true)" "$1"
}

check_passes_a_good_path() {
	check_says 'ok    path'
	wait "$pid"
}

check_uses_the_address_of_the_device() {
	ip address add 198.51.100.9/24 dev near
	defer ip address delete 198.51.100.9/24 dev near
	start rvt-info --check udp,ip=198.51.100.9 "$host"
	expect_text "$("${far[@]}" rvt-info --check udp 198.51.100.9)" 'ok    path'
	wait "$pid"
	expect_text "$(rvt-info --check udp,iface=lo "$host" || true)" 'FAIL  path       cannot try the path from 127.0.0.1'
}

check_finds_nat() {
	filter near 'nat hook postrouting priority 100' 'oif near udp dport 4791 snat to :2001'
	check_says 'FAIL  nat'
}

check_finds_a_path_that_loses_large_packets() {
	filter far 'filter hook input priority 0' 'udp length gt 1000 drop'
	check_says 'FAIL  mtu'
}

check_finds_a_firewall() {
	filter far 'filter hook output priority 0' 'oif far udp dport 4791 drop'
	check_says 'FAIL  firewall'
}

check_finds_a_taken_port() {
	((${#as_user[@]})) || skip "needs two users"
	serve rping -s
	wait_until server_listens
	expect_error 'UDP port 4791 is taken' "${far[@]}" rvt-info --check udp
}

run_cases 'pingpong '{rc,uc,'ud -s 1024','rc -e'} 'perftest '{send_lat,read_bw,'write_bw -R'} \
	xsrq_pingpong 'with_xrc_files perftest read_bw -c XRC' \
	multicast every_byte_arrives rping_both rping_over_ipv6 'over_ipv6 pingpong rc' on_one_interface_and_another_port \
	across_a_router 'against_roce '{198.51.100.12/24,2001:db8::12/64} marked_packets_slow_the_sender \
	loss_is_repaired_selectively a_firewall_{here,there}_is_named nat_is_named \
	the_cm_takes_the_mtu_of_the_route \
	a_route_with_a_small_mtu_is_named a_port_that_another_user_has_is_named bad_keys_are_named \
	check_passes_a_good_path check_uses_the_address_of_the_device \
	check_finds_{nat,a_path_that_loses_large_packets,a_firewall,a_taken_port}
