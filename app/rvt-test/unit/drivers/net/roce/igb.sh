#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rvt on a VF of QEMU's igb, through vfio-pci, while Linux drives the PF. NO_IOMMU=1 takes the
# guest's IOMMU away, as in a cloud.

# QEMU has igb from version 8.
has_igb() { [[ $(qemu-system-x86_64 -device help 2>&1) == *'name "igb"'* ]]; }
has_igb || ! command -v apt-get >/dev/null || guest_kind=--unstable-qemu
# shellcheck source=app/rvt-test/unit/drivers/net/roce/nic_lab.sh
. "$(dirname "$0")/nic_lab.sh"
has_igb || [[ ${guest_kind:-} ]] || skip "this QEMU has no igb, and there is no apt to fetch a newer one"

readonly PF=0000:01:00.0 VF=0000:01:10.0 MONITOR_PORT=7001

the_host_passes_the_check() {
	local expected="IOMMU group"
	[[ ! ${NO_IOMMU:-} ]] || expected="$VF is bound to vfio-pci with no IOMMU"
	guest rvt-info --check $VF | tee "$tmp/check"
	expect_text "$(<"$tmp/check")" "$expected"
}

jumbo_frames_reach_two_engines() {
	pingpong $VF 4096 engines=2
}

rping_checks_reads_and_writes() {
	start guest timeout 600 rping -s -a $GUEST -C 10 -S 9000 -V
	await_cm_listener
	on_rvt $VF mtu=1024 rping -c -a $GUEST -C 10 -S 9000 -V
	wait "$pid"
	check_counters
}

the_pf_passes_the_vlan_that_rvt_asks_for() {
	add_vlan
	ours=203.0.113.3 peer=203.0.113.1 pingpong $VF 1024 vlan=7
}

the_vf_is_closed_and_opens_again() {
	guest rvt-test --dev roce,port=$VF drivers/roce/reopen
}

# set_link on|off: QEMU's prompt comes back once it has done so.
set_link() {
	local monitor
	exec {monitor}<>/dev/tcp/127.0.0.1/$MONITOR_PORT
	echo "set_link igb $1" >&"$monitor"
	read -rd ')' -u "$monitor" && read -rd ')' -u "$monitor"
	exec {monitor}>&-
}

# Linux powers the PHY off while the PF is down. QEMU's PHY ignores that, so the test cuts the link.
cycle_the_pf() {
	set_link off
	defer set_link on
	guest 'ip link set igb down && ip link set igb up'
	time_limit=300 wait_until grep -q 'waits for its PF' "$tmp/rvt.log"
	set_link on
	time_limit=300 wait_until grep -q 'was reset, and works again' "$tmp/rvt.log"
}

the_vf_works_again_after_its_pf_was_down() {
	meanwhile=cycle_the_pf pingpong $VF 1024 engines=1
}

missing_hugepages_are_named() {
	hugepages 0
	defer hugepages 96
	expect_error 'without an IOMMU it needs hugepages' on_rvt $VF mtu=1024 ibv_devinfo
}

# Debian builds vfio without this mode.
load_vfio_without_an_iommu() {
	local module status=0
	module=$("$top/devtools/lab/module" "$(guest uname -r)" drivers/vfio/vfio.ko \
		CONFIG_VFIO_NOIOMMU=y 2>"$tmp/module.log") || status=$?
	((status != SKIPPED)) || skip "Debian's vfio needs an IOMMU. $(<"$tmp/module.log")"
	((status == 0)) || fail "cannot build vfio: $(<"$tmp/module.log")"
	guest "insmod $module enable_unsafe_noiommu_mode=1 && modprobe vfio-pci" || fail "cannot load vfio"
}

make_the_vf() {
	guest "modprobe igb && cd /sys/bus/pci/devices/$PF && ip link set \$(ls net) name igb mtu 9000 up &&
		echo 0 >sriov_drivers_autoprobe && echo 1 >sriov_numvfs &&
		ip link set igb vf 0 mac 52:54:00:00:0f:01" && bind_to vfio-pci $VF
}

cases=(the_host_passes_the_check jumbo_frames_reach_two_engines the_vf_works_again_after_its_pf_was_down)
if [[ ${NO_IOMMU:-} ]]; then
	options=()
	cases+=(missing_hugepages_are_named)
else
	options=(--iommu)
	cases+=(rping_checks_reads_and_writes the_pf_passes_the_vlan_that_rvt_asks_for
		the_vf_is_closed_and_opens_again expect_no_iommu_fault)
fi
ip tuntap add tap1 mode tap || skip "cannot make a tap device"
boot "${options[@]}" --qemu '-netdev tap,id=igb,ifname=tap1,script=no,downscript=no' \
	--qemu '-device pcie-root-port,id=pcie1,addr=10,slot=1 -device igb,bus=pcie1,netdev=igb,romfile=' \
	--qemu "-monitor tcp:127.0.0.1:$MONITOR_PORT,server=on,wait=off"
ip link set tap1 mtu 9000 master br0 up
[[ ! ${NO_IOMMU:-} ]] || load_vfio_without_an_iommu
if ! answer_arp_only_on_eth0 || ! make_the_vf || ! hugepages 96 || ! keep_only_drivers net_e1000,net_ring; then
	fail "cannot prepare the guest"
fi
run_cases "${cases[@]}"
