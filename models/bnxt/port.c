/* SPDX-License-Identifier: BSD-3-Clause */
/* The Ethernet port: frames out through the embedded switch, and in through the filters. */
#include <net/ethernet.h>

#include "models/bnxt/roce.h"

#define RECEIVE_BURST 64

enum {
	ALL_MULTICAST = 1 << 2,
	BROADCAST = 1 << 3,
	PROMISCUOUS = 1 << 4
};

void rvt_thor_drop(struct thor *card, const char *reason)
{
	card->counts.frames_dropped++;
	rvt_log(RVT_LOG_DEBUG, "bnxt model: dropped a frame: %s", reason);
}

static const struct filter *find_filter(const struct thor *card, const uint8_t *mac, bool roce)
{
	const struct filter *filter;

	for (uint32_t at = 0; (filter = rvt_thor_next(card, FILTERS, &at));) {
		uint8_t difference = 0;

		for (unsigned int i = 0; i < MAC_SIZE; i++)
			difference |= (mac[i] ^ filter->mac[i]) & filter->mask[i];
		if (!difference && (roce ? filter->roce && filter->vnic->roce : filter->l2))
			return filter;
	}
	return NULL;
}

static bool mask_admits(const struct vnic *vnic, const uint8_t *mac)
{
	if (vnic->mask & PROMISCUOUS)
		return true;
	if (get32(mac, 0) == UINT32_MAX && get16(mac, 4) == UINT16_MAX)
		return vnic->mask & BROADCAST;
	for (uint32_t i = 0; i < vnic->multicast_count; i++)
		if (!memcmp(vnic->multicast[i], mac, MAC_SIZE))
			return true;
	return (mac[0] & 1) && (vnic->mask & ALL_MULTICAST);
}

static const struct vnic *find_l2_vnic(const struct thor *card, const uint8_t *mac)
{
	const struct filter *filter = find_filter(card, mac, false);
	const struct vnic *vnic;

	if (filter)
		return filter->vnic;
	for (uint32_t at = 0; (vnic = rvt_thor_next(card, VNICS, &at));)
		if (mask_admits(vnic, mac))
			return vnic;
	return NULL;
}

/* Without a RoCE mode on the VNIC, RoCE frames are UDP like any other. */
static void receive_frame(struct thor *card, uint8_t *frame, size_t length)
{
	const struct filter *roce;
	const struct vnic *vnic;

	if (!card->link_up || length < ETHER_HDR_LEN) {
		rvt_thor_drop(card, card->link_up ? "it is a runt" : "the link is down");
		return;
	}
	roce = rvt_thor_is_roce(frame, length) ? find_filter(card, frame, true) : NULL;
	vnic = roce ? roce->vnic : find_l2_vnic(card, frame);
	if (!vnic)
		rvt_thor_drop(card, "no filter or mask admits it");
	else if (length > vnic->mru)
		rvt_thor_drop(card, "it is longer than the VNIC's MRU");
	else if (roce)
		rvt_thor_receive_packet(card, frame, length);
	else
		rvt_thor_l2_receive(card, vnic, frame, length);
}

static uint64_t address_of(const uint8_t *mac)
{
	return get32(mac, 0) | (uint64_t)get16(mac, 4) << 32;
}

unsigned int rvt_thor_receive_frames(struct thor *card)
{
	struct rvt_cable *cable = card->model->cable;
	unsigned int count = 0;

	if (cable) /* a VF's driver may have changed it */
		rvt_cable_set_address(cable, address_of(card->mac));
	for (; cable && count < RECEIVE_BURST && rvt_cable_receive(cable, &card->in); count++)
		if (card->in.kind == RVT_CABLE_PACKET)
			receive_frame(card, card->in.data, card->in.length);
	return count;
}

void rvt_thor_watch(struct rvt_model *model,
		    bool (*watch)(void *arg, const uint8_t *frame, size_t length), void *arg)
{
	struct thor *card = model->priv;

	card->watch = watch;
	card->watch_arg = arg;
}

static bool survives(struct thor *card, const struct rvt_cable_frame *frame)
{
	if (!card->link_up) {
		rvt_thor_drop(card, "the link is down");
		return false;
	}
	card->counts.frames_sent++;
	return (!card->watch || card->watch(card->watch_arg, frame->data, frame->length)) &&
	       !rvt_model_loses(card->model);
}

/* The log tells of each doubling, so that a script can see which way a program's traffic went. */
static void count_bytes(uint64_t *total, uint32_t length, const char *where)
{
	uint64_t before = *total >> 20, mib = (*total += length) >> 20;

	if (mib != before && !(mib & before))
		rvt_log(RVT_LOG_DEBUG, "bnxt model: has sent %" PRIu64 " MiB %s", mib, where);
}

/*
 * The embedded switches at both ends of the cable. No process runs a whole card, so the sender
 * does the work of both. False if the frame must wait for the wire.
 */
static bool switch_frame(struct thor *card, const struct rvt_cable_frame *frame)
{
	struct rvt_cable *cable = card->model->cable;
	bool to_group = frame->data[0] & 1;
	uint64_t address = to_group ? RVT_CABLE_EVERYONE : address_of(frame->data);
	unsigned int end = rvt_cable_end(cable);

	if (!to_group && rvt_cable_deliver(cable, end, address, frame)) {
		count_bytes(&card->counts.local_bytes, frame->length, "within the card");
		return true;
	}
	if (!rvt_cable_send(cable, RVT_CABLE_PACKET, frame->data, frame->length))
		return false;
	count_bytes(&card->counts.wire_bytes, frame->length, "on the wire");
	rvt_cable_deliver(cable, !end, address, frame);
	if (to_group && rvt_cable_deliver(cable, end, address, frame))
		count_bytes(&card->counts.local_bytes, frame->length, "within the card");
	return true;
}

/* Receiving only queues work and never makes a frame, so a frame can loop back from here. */
bool rvt_thor_flush(struct thor *card)
{
	struct rvt_cable_frame *frame = &card->fn.out;

	if (!frame->length)
		return true;
	if (card->fn.out_waits || survives(card, frame)) {
		if (!memcmp(frame->data, frame->data + MAC_SIZE, MAC_SIZE))
			receive_frame(card, frame->data, frame->length);
		else if (card->model->cable)
			card->fn.out_waits = !switch_frame(card, frame);
	}
	if (!card->fn.out_waits)
		frame->length = 0;
	return !card->fn.out_waits;
}
