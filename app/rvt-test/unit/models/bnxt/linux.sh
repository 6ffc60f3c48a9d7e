#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# linux.sh cards|rxe|6.12|thor2 [CASE...]: Linux's bnxt_en and bnxt_re, unmodified, on the model.
# guest.sh has the cases. The peer is a second model, or Linux's soft-RoCE. A violation fails it.

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=app/rvt-test/lib.sh
. "$here/../../../lib.sh"
need_command qemu-system-x86_64 make ibv_rc_pingpong ib_write_bw rping

# Between them the models take every variation. A model that is kept waiting for a CPU
# would outlast Linux's patience with a half-written response, so they are all prompt.
every=prompt,atomics=2,msn_table=0 module='' verbs=env
# Without an MSN table, Linux misplaces the PSN entries of its own QPs. Those run on the near card.
near=lax_psns,trace=7
case ${1:-} in
cards)
	first=$every,short_form=1,old_firmware=0,health=1,mirror=1,if_change=2,shut=1,fill=1,split_mrav=1
	second=$every,short_form=0,old_firmware=1,health=0,mirror=0,if_change=0,shut=0,fill=2,split_mrav=0
	machine=(--model "bnxt,cable=$tmp/cable,$first" --model "bnxt,cable=$tmp/cable,$second,$near,mark")
	;;
rxe)
	private_network
	ip -batch - <<-END || skip "cannot make tap interfaces"
		link add bridge up type bridge mcast_snooping 0
		tuntap add rxe mode tap
		tuntap add model mode tap
		link set rxe master bridge up
		link set model master bridge up
	END
	machine=(--tap rxe --rxe --addr 192.0.2.1/24 --addr 2001:db8::1/64
		--model "bnxt,cable=tap:model,$every,health=3,if_change=1,fill=0,coalesce=2")
	;;
6.12)
	module=bnxt_re
	machine=(--linux 6.12 --model "bnxt,cable=$tmp/cable,$every,old_firmware=0,pacing=1,health=1"
		--model "bnxt,cable=$tmp/cable,$every,old_firmware=0,pacing=0,health=2,device=0x1806,$near")
	;;
thor2) # Debian 12's rdma-core is too old for this chip
	module=bnxt_re verbs=$top/devtools/lab/unstable
	machine=(--linux 6.12 --model "bnxt,cable=$tmp/cable,$every,device=0x1760,shut=1,fill=2,pacing=1"
		--model "bnxt,cable=$tmp/cable,$every,device=0x1819,trace=7")
	;;
*) fail "usage: linux.sh cards|rxe|6.12|thor2" ;;
esac

if [[ $module ]]; then
	"$top/devtools/lab/unstable" true || fail "cannot fetch the rdma-core of Debian unstable"
else
	kernel=$("$top/devtools/lab/guest" --prepare) || fail "cannot fetch the guest's kernel"
	module=$("$top/devtools/lab/module" "$(ls "$kernel/lib/modules")" drivers/infiniband/hw/bnxt_re/bnxt_re.ko \
		CONFIG_INFINIBAND_BNXT_RE=m drivers/net/ethernet/broadcom/bnxt) || fail "cannot build bnxt_re"
fi

# bnxt_re wants an interrupt vector for each CPU, and at least two.
"$top/devtools/lab/guest" --cpus 2 --mem 1536 --timeout 1100 "${machine[@]}" -- \
	"$here/guest.sh" "$module" "$verbs" "${@:2}" 7>"$tmp/trace" || exit

# What the near card must have carried out, if every case has run. Linux binds a window only when
# a card asks it for a fence.
[[ $1 != rxe && $# == 1 ]] || exit 0
seen=('local request of type 13') # a fast registration
if [[ $1 == cards ]]; then seen+=('local request of type 14'); else seen+=('command RESIZE_CQ'); fi
for line in "${seen[@]}"; do
	grep -qF "$line" "$tmp/trace" || fail "the model's trace lacks: $line"
	echo "ok - the model's trace has: $line"
done
