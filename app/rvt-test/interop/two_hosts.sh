# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Two hosts, which are namespaces joined by two veth pairs. Each has a /run, and so an rvtd, of its own.

# shellcheck source=app/rvt-test/interop/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

[[ -n ${RVT_TEST_NAMESPACE:-} ]] || skip "cannot make a network namespace"
need_command nsenter jq

readonly subnet=198.51.100 other_subnet=192.0.2
holder=() rank_options=()

# Takes the place of ssh: on NAME COMMAND...
cat >"$kit/on" <<END
#!/bin/sh
holder=\$(cat "$kit/holder-\$1")
shift
exec nsenter --target "\$holder" --net --mount --uts --wd="$kit" "\$@"
END
chmod +x "$kit/on"

on() {
	"$kit/on" "host$1" "${@:2}"
}

printf '%s\n' '127.0.0.1 localhost' "$subnet.1 host1" "$subnet.2 host2" >"$kit/hosts"
for n in 1 2; do
	start unshare --net --mount --uts sh -c "mount -t tmpfs -o mode=755 none /run &&
		mount --bind '$kit/hosts' /etc/hosts &&
		echo \$\$ >'$kit/holder-host$n' && exec sleep infinity"
	holder[n]=$pid
	wait_until test -s "$kit/holder-host$n"
done
for name in other wire; do
	ip link add $name netns "${holder[1]}" mtu 4500 type veth peer name $name netns "${holder[2]}" mtu 4500 ||
		skip "cannot make a veth pair"
done
for n in 1 2; do
	on $n sh -c "hostname host$n && ip address add $subnet.$n/24 dev wire &&
		ip address add $other_subnet.$n/24 dev other &&
		ip link set other up && ip link set wire up && ip link set lo up"
done

host=$subnet.2
in_server_network=("$kit/on" host2)
client_side=("$kit/on" host1 "${server_side[@]}")
server_side=("$kit/on" host2 "${server_side[@]}")

# mpi OPTION...: two ranks on each host, which check what they receive. Their rvt-run gets $rank_options.
mpi() {
	need_mpi
	printf '#!/bin/sh\nhost=$%s; shift; exec "%s/on" $%s sh -c "$*"\n' 1 "$kit" host >"$tmp/rsh"
	chmod +x "$tmp/rsh"
	on 1 env TMPDIR="$tmp" timeout --kill-after 5 "${time_limit:-200}" mpirun -np 4 --allow-run-as-root \
		--host host1:2,host2:2 --bind-to none --mca plm_rsh_agent "$tmp/rsh" \
		--mca mpi_yield_when_idle 1 -x ASAN_OPTIONS "$@" \
		"$kit/app/rvt-run" "${rank_options[@]}" --counters "$tmp/ranks.json" "$kit/rvt-collectives"
}
