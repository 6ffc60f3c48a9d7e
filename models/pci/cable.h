/* SPDX-License-Identifier: BSD-3-Clause */
/* What a model's port is plugged into. Frames arrive whole and in order. */
#ifndef RVT_MODELS_PCI_CABLE_H
#define RVT_MODELS_PCI_CABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RVT_CABLE_MAX_FRAME 16384
#define RVT_CABLE_FUNCTIONS 8 /* that can share an end */
#define RVT_CABLE_EVERYONE UINT64_MAX

/** The kind of a packet. Models give other kinds their own meaning, such as link training. */
#define RVT_CABLE_PACKET 0

struct rvt_cable;

struct rvt_cable_frame {
	uint32_t kind;
	uint32_t length;
	uint8_t data[RVT_CABLE_MAX_FRAME];
};

/**
 * Takes a free end of the cable that @p name describes, or returns NULL through rvt_fail().
 *
 * - A word or a path: shared memory, to the other model that names it, in this process or another.
 *   It makes no system call once plugged.
 * - "tap:NAME": a tap interface. It carries only RVT_CABLE_PACKET, as Ethernet frames without FCS.
 */
struct rvt_cable *rvt_cable_plug(const char *name);

/** The same if @p card is 0. With 1 or 2, it shares that end with the card's other functions. */
struct rvt_cable *rvt_cable_share(const char *name, uint64_t card);
void rvt_cable_unplug(struct rvt_cable *cable);

/** 0 or 1: lets the two models differ in their addresses. */
unsigned int rvt_cable_end(const struct rvt_cable *cable);

/** Differs for each model on the cable. For one that has an end to itself, it is that end. */
unsigned int rvt_cable_station(const struct rvt_cable *cable);

/** 0 while the far end is empty or shared; else a number that changes each time it is plugged. */
uint32_t rvt_cable_peer(const struct rvt_cable *cable);

/** False if the cable is full: try again in a later step. With no peer, frames vanish. */
bool rvt_cable_send(struct rvt_cable *cable, uint32_t kind, const void *data, size_t length);

/** Sets the address by which rvt_cable_deliver() finds this function. */
void rvt_cable_set_address(struct rvt_cable *cable, uint64_t address);

/**
 * Gives a frame to each other function that shares @p end and has @p address, which may be
 * RVT_CABLE_EVERYONE. Returns whether there is one. A function that has no room loses the frame,
 * so that a stopped process holds up no other.
 */
bool rvt_cable_deliver(struct rvt_cable *cable, unsigned int end, uint64_t address,
		       const struct rvt_cable_frame *frame);

/** Copies out the next frame, if there is one. */
bool rvt_cable_receive(struct rvt_cable *cable, struct rvt_cable_frame *frame);

#endif
