#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Unmodified programs on two hosts, which are namespaces joined by a veth pair. Each host has an
# rvtd, which its programs find with no settings.
# shellcheck source=../programs/common.sh
. "$(dirname "$0")/../programs/common.sh"

[[ -n ${RVT_TEST_NAMESPACE:-} ]] || skip "cannot make a network namespace"
need_command nsenter jq

readonly subnet=198.51.100
holder=() daemon=()

# Takes the place of ssh: on ADDRESS COMMAND...
cat >"$kit/on" <<END
#!/bin/sh
holder=\$(cat "$kit/holder-\$1")
shift
exec nsenter --target "\$holder" --net --mount --uts --wd="$kit" "\$@"
END
chmod +x "$kit/on"

on() {
	"$kit/on" "$subnet.$1" "${@:2}"
}

for n in 1 2; do
	start unshare --net --mount --uts sh -c "mount -t tmpfs -o mode=755 none /run &&
		echo \$\$ >'$kit/holder-$subnet.$n' && exec sleep infinity"
	holder[n]=$pid
	wait_until test -s "$kit/holder-$subnet.$n"
done
ip link add wire netns "${holder[1]}" mtu 4500 type veth peer name wire netns "${holder[2]}" mtu 4500 ||
	skip "cannot make a veth pair"
for n in 1 2; do
	on $n sh -c "hostname host$n && ip address add $subnet.$n/24 dev wire &&
		ip link set wire up && ip link set lo up"
done

# They run until the case ends.
start_daemons() {
	local n
	for n in 1 2; do
		start "$kit/on" "$subnet.$n" rvtd --dev roce,iface=wire,progress=auto \
			--group "$("${as_user[@]}" id -g)" >"$tmp/rvtd-$n"
		daemon[n]=$pid
	done
	for n in 1 2; do
		wait_until grep -q "serving $subnet.$n" "$tmp/rvtd-$n"
	done
}

host=$subnet.2
in_server_network=("$kit/on" "$host")
client_side=("$kit/on" "$subnet.1" "${server_side[@]}")
server_side=("$kit/on" "$host" "${server_side[@]}")

carried() {
	rvt-info --json --pid "${daemon[$1]}" | jq '.counters | .tx_bytes + .rx_bytes'
}

# through_both BYTES COMMAND...: each host has an rvtd, which carries at least that much.
through_both() {
	local n
	start_daemons
	"${@:2}"
	for n in 1 2; do
		(($(carried $n) >= $1)) || fail "rvtd $n carried too little"
	done
}

rping_negotiates_selective_retransmission() {
	rping_both -S 9000
	jq -es 'length == 2 and all(.selective_qps == 1)' "$tmp"/{server,client}.json
}

server_is_reached_though_rvtd_starts_after_it() {
	need_command rping
	serve rping -s -a "$host" -C 10 -V
	wait_until server_listens
	start_daemons
	wait_until grep -q 'attached to rvtd' "$tmp/server.log"
	run rping -c -a "$host" -C 10 -V
	wait "$server_pid"
	expect_traffic server client
}

mpi_on_four_ranks() {
	need_mpi
	printf '#!/bin/sh\nhost=$%s; shift; exec "%s/on" $%s sh -c "$*"\n' 1 "$kit" host >"$tmp/rsh"
	chmod +x "$tmp/rsh"
	on 1 env TMPDIR="$tmp" timeout --kill-after 5 200 mpirun -np 4 --allow-run-as-root \
		--host "$subnet.1:2,$subnet.2:2" --bind-to none --mca plm_rsh_agent "$tmp/rsh" \
		--mca mpi_yield_when_idle 1 --mca pml ucx -x UCX_TLS=rc_verbs,ud_verbs,self \
		-x ASAN_OPTIONS "$kit/app/run/rvt-run" --counters "$tmp/ranks.json" "$kit/rvt-collectives"
	expect_rank_traffic
}

run_cases 'through_both 1000 rping_negotiates_selective_retransmission' \
	'through_both 100000 pingpong rc' server_is_reached_though_rvtd_starts_after_it \
	'through_both 1000000 perftest write_bw -R' 'through_both 1000000 mpi_on_four_ranks'
