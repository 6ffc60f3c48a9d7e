#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# guest.sh MODULE VERBS [CASE...]: Linux's drivers on the model, inside a guest that linux.sh has
# started. VERBS is the command under which verbs programs run, and so chooses their rdma-core.
# The far end is a model, in a namespace so that IP traffic has to cross the cable. The near end is
# a second model or, without one, soft-RoCE.
# shellcheck disable=SC2317 # run_cases calls the functions

module=$1 verbs=$2
shift 2
# shellcheck source=app/rvt-test/lib.sh
. "$(dirname "$0")/../../../lib.sh"

far=/sys/bus/pci/devices/0000:00:10.0
near=/sys/bus/pci/devices/0000:00:11.0
in_far=(ip netns exec far)
server=192.0.2.2

has_carrier() { "$@" ip link show card | grep -q LOWER_UP; }

is_active() { grep -qs ACTIVE "$1"/infiniband/*/ports/1/state; }

is_listening() { [[ $("${in_far[@]}" ss -Hltn) ]]; }

# gid_index DEVICE ADDRESS [PREFIX...]: the index of that RoCEv2 GID.
gid_index() {
	"${@:3}" "$verbs" ibv_devinfo -v -d "$1" | sed -n "s/.*GID\[ *\([0-9]*\)\]:.*$2, RoCE v2/\1/p" | grep .
}

# between GID_OPTION PROGRAM...: the server at the far end, the client at the near one.
between() {
	local option=$1 a=rxe0 b a_gid b_gid
	shift
	[[ ! -e $near ]] || a=$(ls $near/infiniband)
	b=$(ls $far/infiniband)
	a_gid=$(gid_index "$a" "${net:-192.0.2.}1")
	b_gid=$(gid_index "$b" "${net:-192.0.2.}2" "${in_far[@]}")
	start "${in_far[@]}" timeout 200 "$verbs" "$@" -d "$b" "$option" "$b_gid"
	wait_until is_listening
	timeout 200 "$verbs" "$@" -d "$a" "$option" "$a_gid" $server
	wait "$pid"
}

pingpong() { between -g "$@"; }
perftest() { between -x "$@" -F -b -u 18; }

# configure HOST [PREFIX...]. The model has no TCP segmentation.
configure() {
	"${@:2}" ip -batch - <<-END
		link set card gso_max_segs 1 up
		address add 192.0.2.$1/24 dev card
		address add 2001:db8::$1/64 dev card nodad
	END
	wait_until has_carrier "${@:2}"
}

bnxt_en_brings_the_link_up() {
	modprobe bnxt_en
	ip netns add far
	ip link set "$(ls $far/net)" netns far name card
	configure 2 "${in_far[@]}"
	[[ -e $near ]] || return 0
	ip link set "$(ls $near/net)" name card
	configure 1
}

bnxt_en_pings() {
	expect_text "$(busybox ping -c 200 -A -q -s 1400 -W 20 $server)" '200 packets received'
	expect_text "$(busybox ping -c 3 -A -q -W 20 2001:db8::2)" '3 packets received'
}

bnxt_re_activates_the_port() {
	modprobe -a ib_uverbs rdma_ucm
	if [[ $module == /* ]]; then insmod "$module"; else modprobe "$module"; fi
	wait_until is_active $far
	[[ ! -e $near ]] || wait_until is_active $near
}

rc_pingpong() { pingpong ibv_rc_pingpong -c -n 600 -s 5000; }
rc_pingpong_with_events() { pingpong ibv_rc_pingpong -c -e -n 50; }
rc_pingpong_over_ipv6() { net=2001:db8:: pingpong ibv_rc_pingpong -c -n 20; }
ud_pingpong() { pingpong ibv_ud_pingpong -c -n 50 -s 1000; }
srq_pingpong() { pingpong ibv_srq_pingpong -c -n 100 -q 4; }
write_bandwidth() { perftest ib_write_bw -n 300; }
read_bandwidth() { perftest ib_read_bw -n 100; }
inline_send_bandwidth() { perftest ib_send_bw -n 300 -s 64 -I 64; }
atomic_bandwidth() { perftest ib_atomic_bw -n 100; }

# The kernel's CM uses QP1, and rping checks the bytes that it reads and writes.
rping_connects_through_qp1() {
	start "${in_far[@]}" timeout 100 "$verbs" rping -s -a $server -C 5 -V
	wait_until timeout 60 "$verbs" rping -c -a $server -C 5 -V
	wait "$pid"
}

# Debian 12's rdma-core is too old for this.
cq_resizes() {
	local device
	[[ $module != /* ]] || skip "Linux 6.1 cannot resize a CQ"
	device=$(ls $near/infiniband)
	timeout 200 "$top/devtools/lab/unstable" "$build/app/suites/bnxt-resize" "$device" \
		"$(gid_index "$device" 192.0.2.1)"
}

put() { echo "$2" >"/sys/kernel/config/nvmet/$1"; }

# Linux has fast registration only for its own users. NVMe registers for each request, and the
# target invalidates with its answer. Both must be in the first namespace, so this loops back.
nvme_registers_fast() {
	local target=/sys/kernel/config/nvmet
	[[ -e $near ]] || skip "the near end is no model"
	modprobe -a configfs nvmet-rdma nvme-rdma
	modprobe brd rd_nr=1 rd_size=1024
	mount -t configfs none /sys/kernel/config
	mkdir $target/{subsystems/disk{,/namespaces/1},ports/1}
	put subsystems/disk/attr_allow_any_host 1
	put subsystems/disk/namespaces/1/device_path /dev/ram0
	put subsystems/disk/namespaces/1/enable 1
	put ports/1/addr_trtype rdma
	put ports/1/addr_adrfam ipv4
	put ports/1/addr_traddr 192.0.2.1
	put ports/1/addr_trsvcid 4420
	ln -s $target/subsystems/disk $target/ports/1/subsystems/
	echo transport=rdma,traddr=192.0.2.1,nqn=disk,nr_io_queues=1,queue_size=16 >/dev/nvme-fabrics
	wait_until test -b /dev/nvme0n1
	head -c 256K /dev/urandom >"$tmp/bytes"
	dd if="$tmp/bytes" of=/dev/nvme0n1 bs=64K oflag=direct status=none
	dd if=/dev/nvme0n1 bs=64K count=4 iflag=direct status=none | cmp - "$tmp/bytes"
	echo 1 >/sys/class/nvme/nvme0/delete_controller
	rm $target/ports/1/subsystems/disk
}

has_counted() {
	(($(cat $far/infiniband/*/ports/1/hw_counters/"$1") > $2))
}

# The pingpong's 600 messages of 5000 bytes are enough, and so the counts are where Linux looks.
bnxt_re_reads_the_statistics() {
	local way
	for way in rx tx; do
		wait_until has_counted ${way}_pkts 3000
		wait_until has_counted ${way}_bytes 3000000
	done
}

# The model checks for leaks as each driver leaves.
drivers_unload() {
	rmmod bnxt_re bnxt_en
}

# It may mention the optional commands that the model answers with "not supported".
kernel_saw_nothing_wrong() {
	! dmesg --level=emerg,alert,crit,err | grep -v 'error 0xffff$' | grep -i 'bnxt\|infiniband' &&
		! dmesg | grep -A30 'WARNING:\|BUG:'
}

run_cases bnxt_en_brings_the_link_up bnxt_en_pings bnxt_re_activates_the_port rc_pingpong \
	rc_pingpong_with_events rc_pingpong_over_ipv6 ud_pingpong srq_pingpong write_bandwidth \
	read_bandwidth inline_send_bandwidth atomic_bandwidth rping_connects_through_qp1 \
	cq_resizes nvme_registers_fast bnxt_re_reads_the_statistics drivers_unload kernel_saw_nothing_wrong
