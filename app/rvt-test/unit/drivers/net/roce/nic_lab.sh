# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# rvt on an emulated NIC in the guest. Its peer is soft-RoCE on that guest's own NIC, across the bridge.

# shellcheck source=app/rvt-test/unit/drivers/net/roce/lab.sh
. "$(dirname "${BASH_SOURCE[0]}")/lab.sh"

readonly OURS=198.51.100.3

bind_to() {
	guest "cd /sys/bus/pci; echo $1 >devices/$2/driver_override
		[[ ! -e devices/$2/driver ]] || echo $2 >devices/$2/driver/unbind; echo $2 >drivers_probe"
}

hugepages() {
	guest "echo $1 >/sys/kernel/mm/hugepages/hugepages-${2:-2048}kB/nr_hugepages"
}

free_hugepages() {
	guest "cat /sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages"
}

# Only soft-RoCE's own interface may answer for its address.
answer_arp_only_on_eth0() {
	guest 'echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore'
}

# Until the case ends, soft-RoCE also has 203.0.113.1 on VLAN 7.
add_vlan() {
	guest "modprobe 8021q; ip link add link eth0 name vlan7 up type vlan id 7 &&
		ip address add 203.0.113.1/24 dev vlan7"
	defer guest ip link delete vlan7
}

# on_rvt PORT KEYS PROGRAM...: rvt-run appends its counters, and an earlier case may have left some.
on_rvt() {
	guest "rm -f /run/counters; ${prefix:-} timeout 600 rvt-run" \
		"--dev roce,port=$1,ip=${ours:-$OURS}/24,$2" --counters /run/counters "${@:3}" '2>&1'
}

check_counters() {
	guest "cat /run/counters; rm /run/counters" | expect_clean_traffic
}

# Since the guest booted.
expect_no_iommu_fault() {
	guest dmesg >"$tmp/dmesg"
	! grep 'DMAR.*fault' "$tmp/dmesg" || fail "a NIC used an address that was not mapped"
}

# pingpong PORT MTU KEYS: rvt is the server. $meanwhile runs while it waits for its client.
pingpong() {
	local common=(ibv_rc_pingpong -n 30 -c -s 20000 -m "$2" -p $((20000 + BASHPID % 10000)))
	start on_rvt "$1" "mtu=$2,$3" "${common[@]}" -g 0 >"$tmp/rvt.log"
	defer cat "$tmp/rvt.log"
	await_tcp_listener "${common[-1]}"
	${meanwhile:-}
	guest timeout 600 "${common[@]}" -g "$(gid_index "${peer:-$GUEST}")" localhost | tee "$tmp/linux.log"
	wait "$pid"
	! grep 'invalid data' "$tmp"/{rvt,linux}.log || fail "the data differs"
	check_counters
}

# keep_only_drivers NAMES: loading all of DPDK's drivers takes half a minute under emulation.
keep_only_drivers() {
	local drivers
	drivers=$(echo "$(pkg-config --variable=libdir libdpdk)"/dpdk/pmds-*)
	guest "mkdir /run/pmds && cp -a $drivers/librte_{bus_pci,bus_vdev,mempool_ring,$1}.so* \
		/run/pmds && mount --bind /run/pmds $drivers"
}
