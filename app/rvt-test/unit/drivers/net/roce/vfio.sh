#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rvt on an emulated NIC behind vfio-pci and an IOMMU. Its peer is soft-RoCE on the same guest's
# other NIC, across the bridge.
# shellcheck source=app/rvt-test/unit/drivers/net/roce/nic_lab.sh
. "$(dirname "$0")/nic_lab.sh"

readonly NIC=0000:00:10.0
readonly GROUPED=0000:01:01.0 GROUPED_TOO=0000:01:02.0 # behind a bridge, so in one IOMMU group
readonly CABLED=0000:00:13.0 CABLED_TOO=0000:00:14.0 # to each other

note_pages_and_lcores() {
	free_hugepages >"$tmp/free"
	guest "grep -l rvt-lcore /proc/[0-9]*/task/*/comm | sed s/comm/status/ |
		xargs -r grep -h Cpus_allowed_list" >"$tmp/lcores" || true
}

jumbo_frames_pass_on_hugepages_and_a_dedicated_lcore() {
	hugepages 128
	defer hugepages 0
	meanwhile=note_pages_and_lcores pingpong $NIC 4096 progress=lcore,lcores=1
	(($(<"$tmp/free") < 128 - 8)) || fail "the port's buffers are not on hugepages"
	expect_equal "$(<"$tmp/lcores")" $'Cpus_allowed_list:\t1'
}

# rping exits with its device open. The next program enables DMA before it resets the NIC, so one
# that was left running would put a broadcast into rping's ring.
rping_checks_reads_and_writes_and_its_exit_stops_the_nic() {
	hugepages 128
	defer hugepages 0
	start guest timeout 600 rping -s -a $GUEST -C 10 -S 9000 -V
	await_cm_listener
	on_rvt $NIC progress=lcore,lcores=1 rping -c -a $GUEST -C 10 -S 9000 -V
	wait "$pid"
	check_counters
	hugepages 0
	start ping -q -b -i 0.002 -w 600 "${OURS%.*}.255"
	on_rvt $NIC mtu=1024 ibv_devinfo
	kill -0 "$pid" || fail "ping has sent no broadcasts"
	expect_no_iommu_fault
}

traffic_passes_without_hugepages_and_with_an_engine_for_each_queue() {
	pingpong $NIC 1024 engines=2
}

# Each message ends in a short packet, which is copied. It would draw a NAK if one before it were bad.
soft_roce_accepts_payload_that_was_not_copied() {
	local common=(ibv_rc_pingpong -n 3 -c -s 20000 -m 4096 -p 19999)
	start guest timeout 600 "${common[@]}" -g "$(gid_index $GUEST)"
	await_tcp_listener 19999
	on_rvt $NIC mtu=4096,zerocopy=eager "${common[@]}" -g 0 localhost
	wait "$pid"
	guest cat /run/counters | jq -se 'any(.. | objects; .tx_gathered >= 4 and .rx_sequence_naks == 0)' ||
		fail "every packet was copied, or soft-RoCE missed one"
	check_counters
	expect_no_iommu_fault
}

# On hugepages, because QEMU drops a frame if one of its buffers is not physically contiguous.
the_nic_reads_registered_memory_until_it_is_deregistered() {
	hugepages 192
	defer hugepages 0
	bind_to vfio-pci $CABLED
	bind_to vfio-pci $CABLED_TOO
	guest "RVT_EAL='-a $CABLED -a $CABLED_TOO' RVT_TEST_NICS=$CABLED+$CABLED_TOO" \
		rvt-test drivers/roce/iommu | tee "$tmp/log"
	expect_text "$(<"$tmp/log")" '1 passed'
	expect_no_iommu_fault
}

# The steps of rvtd's page, from the check of the host to a program with no settings. In a network
# namespace, since shm takes the kernel's addresses, and so soft-RoCE's, for its own.
# shellcheck disable=SC2016 # the guest expands them
rvtd_serves_the_nic_from_the_sample_configuration() {
	local apart='nsenter --net=/run/netns/apart'
	guest ip netns add apart
	defer guest ip netns delete apart
	hugepages 128
	defer hugepages 0
	guest rvt-info --check --lcores 1 $NIC
	guest "sed 's/0000:3b:00.0/$NIC/; s/10.0.0.1/$OURS/' $top/config/rvtd.ini >/run/rvtd.ini"
	start guest 'echo $BASHPID >/run/rvtd.pid;' exec "$apart" rvtd --config /run/rvtd.ini >"$tmp/rvtd.log"
	local daemon=$pid
	defer guest 'kill $(</run/rvtd.pid)'
	defer cat "$tmp/rvtd.log"
	time_limit=600 wait_until grep -q "serving $OURS" "$tmp/rvtd.log"
	ping -c 1 -w 60 $OURS
	start guest timeout 600 rping -s -a $GUEST -C 10 -S 9000 -V
	await_cm_listener
	guest "$apart" timeout 600 rvt-run --counters /run/counters rping -c -a $GUEST -C 10 -S 9000 -V
	wait "$pid"
	check_counters
	guest 'kill $(</run/rvtd.pid)'
	wait "$daemon"
}

a_low_memlock_limit_is_named() {
	prefix='ulimit -l 8192; setpriv --bounding-set=-ipc_lock' \
		expect_error 'ulimit -l' on_rvt $NIC mtu=1024 ibv_devinfo
	prefix='ulimit -l 300000; setpriv --bounding-set=-ipc_lock' on_rvt $NIC mtu=1024 ibv_devinfo
}

hugepages_that_are_asked_for_and_missing_are_named() {
	prefix='RVT_EAL=--in-memory' expect_error 'hugepage' on_rvt $NIC mtu=1024 ibv_devinfo
	expect_text "$(guest rvt-info --check $NIC)" 'hugeadm --pool-pages-min'
}

a_wrong_driver_and_then_a_group_that_is_not_viable_are_named() {
	bind_to vfio-pci $GROUPED
	guest modprobe e1000
	expect_error 'bound to e1000, not vfio-pci' on_rvt $GROUPED_TOO mtu=1024 ibv_devinfo
	expect_error 'group is not viable' on_rvt $GROUPED mtu=1024 ibv_devinfo
}

ip tuntap add tap1 mode tap || skip "cannot make a tap device"
boot --iommu --cpus 2 --qemu '-netdev tap,id=nic,ifname=tap1,script=no,downscript=no' \
	--qemu '-device e1000e,netdev=nic,addr=10,romfile= -device pcie-pci-bridge,id=bridge,addr=12' \
	--qemu '-device e1000,bus=bridge,addr=1,romfile= -device e1000,bus=bridge,addr=2,romfile=' \
	--qemu '-netdev hubport,id=one,hubid=1 -device e1000e,netdev=one,addr=13,romfile=' \
	--qemu '-netdev hubport,id=two,hubid=1 -device e1000e,netdev=two,addr=14,romfile='
ip link set tap1 mtu 9000 master br0 up
if ! bind_to vfio-pci $NIC || ! keep_only_drivers net_e1000,net_ring; then
	fail "cannot prepare the guest"
fi
if [[ ${ZEROCOPY:-} ]]; then
	run_cases soft_roce_accepts_payload_that_was_not_copied \
		the_nic_reads_registered_memory_until_it_is_deregistered
	exit
fi
run_cases jumbo_frames_pass_on_hugepages_and_a_dedicated_lcore \
	rping_checks_reads_and_writes_and_its_exit_stops_the_nic \
	traffic_passes_without_hugepages_and_with_an_engine_for_each_queue \
	rvtd_serves_the_nic_from_the_sample_configuration \
	a_low_memlock_limit_is_named \
	hugepages_that_are_asked_for_and_missing_are_named \
	a_wrong_driver_and_then_a_group_that_is_not_viable_are_named \
	expect_no_iommu_fault
