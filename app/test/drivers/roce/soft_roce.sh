#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Unmodified programs on rvt, against the same on Linux's soft-RoCE in a guest.
# Plain IPv4 gets every program. The other networks get a few, or with EVERY_PROGRAM=1 all.
# shellcheck source=app/test/drivers/roce/lab.sh
. "$(dirname "$0")/lab.sh"
need_command ib_write_bw nft ss

# Each network: rvt's keys, rvt's address and Linux's. With no ip=, rvt shares the kernel's.
declare -A networks=(
	[ipv4]="mtu=4096 $HOST $GUEST"
	[ipv6]="ip=2001:db8::3/64 2001:db8::3 2001:db8::1"
	[vlan]="vlan=7,ip=203.0.113.3/24 203.0.113.3 203.0.113.1"
	[loss]="mtu=4096 $HOST $GUEST"
)
declare -A linux_gid
pingpongs=(ibv_{rc,uc,ud}_pingpong)
perftests=(ib_{send,write,read,atomic}_{lat,bw})

# One packet in a hundred, either way. The programs leave without waiting for a lost last ACK to be
# asked for again, so the end of each run is spared.
lose_packets() {
	nft -f - <<-END
		add table bridge loss
		add chain bridge loss wire { type filter hook forward priority 0; }
		add rule bridge loss wire udp dport 4791 numgen inc mod 1000000 < 400 \
			numgen inc mod 100 == 50 counter drop
	END
	defer nft delete table bridge loss
}

# In a subshell, which it replaces.
on_rvt() {
	RVT_LOG=debug exec timeout 240 rvt-run --dev "roce,iface=roce0,$keys" \
		--counters "$tmp/counters" "$@" &>"$tmp/rvt.log"
}

on_linux() {
	guest timeout 240 "$@" >"$tmp/linux.log"
}

# arguments PROGRAM GID_INDEX: for either end of a program that meets its peer over TCP.
arguments() {
	case $1 in
	ibv_ud_pingpong) echo "-g $2 -n 50 -c -s 1024" ;;
	ibv_*) echo "-g $2 -n 200 -c -s 5000" ;;
	ib_atomic_*) echo "-x $2 -n 200 -F" ;;
	ib_*) echo "-x $2 -n 100 -F -s 9000" ;;
	esac
}

rvt_listens() {
	[[ $(ss -Hltn sport $port) ]] || grep -qs 'listening on port' "$tmp/rvt.log"
}

linux_listens() {
	guest "ss -Hltn sport $port | grep -q . || rdma resource show cm_id | grep -q LISTEN"
}

# exchange NETWORK PROGRAM ROLE: the role is rvt's.
exchange() {
	local program=$2 role=$3 keys ours theirs port=$((20000 + BASHPID % 10000)) server client
	read -r keys ours theirs <<<"${networks[$1]}"
	defer cat "$tmp"/{rvt,linux}.log
	[[ $1 != loss ]] || lose_packets
	if [[ $program == rping ]]; then
		[[ $role == server ]] || ours=$theirs
		server=(rping -s -a "$ours" -p "$port" -C 50 -V) client=(rping -c -a "$ours" -p "$port" -C 50 -V)
	elif [[ $role == server ]]; then
		read -ra server <<<"$program -p $port $(arguments "$program" 0)"
		read -ra client <<<"$program -p $port $(arguments "$program" "${linux_gid[$1]}") $HOST"
	else
		read -ra server <<<"$program -p $port $(arguments "$program" "${linux_gid[$1]}")"
		read -ra client <<<"$program -p $port $(arguments "$program" 0) $GUEST"
	fi
	if [[ $role == server ]]; then
		start on_rvt "${server[@]}"
		wait_until rvt_listens
		on_linux "${client[@]}"
	else
		start on_linux "${server[@]}"
		wait_until linux_listens
		(on_rvt "${client[@]}")
	fi
	wait "$pid"
	! grep -E 'invalid data|data mismatch' "$tmp"/{rvt,linux}.log || fail "the data differs"
	expect_clean_traffic <"$tmp/counters"
	[[ $1 != loss ]] || nft list table bridge loss | grep 'counter packets [1-9]'
}

cases=()
for network in ipv4 ipv6 vlan loss; do
	programs=("${pingpongs[@]}" "${perftests[@]}" rping)
	[[ $network == ipv4 || ${EVERY_PROGRAM:-} ]] || programs=(ibv_{rc,ud}_pingpong ib_read_bw rping)
	for program in "${programs[@]}"; do
		# UC and UD do not recover from loss, and their pingpongs would wait for ever.
		[[ $network == loss && $program == ibv_u* ]] ||
			cases+=("exchange $network $program "{client,server})
	done
done

boot --addr 2001:db8::1/64
guest "modprobe 8021q && ip link add link eth0 name eth0.7 up type vlan id 7 &&
	ip address add 203.0.113.1/24 dev eth0.7" || fail "cannot make the guest's VLAN"
for network in "${!networks[@]}"; do
	linux_gid[$network]=$(wait_until gid_index "${networks[$network]##* }") || exit
done
run_cases "${cases[@]}"
