# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Sourced by scripts that start a guest with an hfi model, and in that guest.

# Real links take seconds to train. Linux oopses if one is up before its device is registered.
# shellcheck disable=SC2034 # for the scripts that source this
linux_model=hfi,cold,polling_ms=5000,sweeps=1
# shellcheck disable=SC2034 # LINUX=6.12 chooses that kernel in place of the release's own
kernel=(${LINUX:+--linux "$LINUX"})
port=/sys/class/infiniband/hfi1_0/ports/1

install_files() {
	mkdir -p /lib/firmware
	(cd /lib/firmware && "$1/app/suites/hfi-files")
}

wait_for_state() {
	local deadline=$((SECONDS + 120))
	until grep -qs "$1" "$port/state"; do
		((SECONDS < deadline)) || { dmesg | tail -n 40; return 1; }
		sleep 0.2
	done
}

# Linux's default capabilities, with OPFN and TID RDMA.
# shellcheck disable=SC2034
with_tid=cap_mask=0x4c09009cbba

# hfi-peer's transfers that suit TID RDMA: what one card receives of reads and writes together.
# shellcheck disable=SC2034
tid_kib=20504

# load_linux_driver [PARAMETER...]
# Few contexts and engines, because each register access leaves the guest.
load_linux_driver() {
	modprobe -a ib_uverbs ib_umad
	modprobe hfi1 num_user_contexts=0 num_vls=2 num_sdma=2 krcvqs=1 "$@"
	wait_for_state "${final_state:-ACTIVE}"
}
