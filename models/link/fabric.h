/* SPDX-License-Identifier: BSD-3-Clause */
/* What the link's switch and its driver share. */
#ifndef MODELS_LINK_FABRIC_H
#define MODELS_LINK_FABRIC_H

#include "link.h"
#include "rvt_driver.h"

#define LINK_SCRIPT_LENGTH 16
#define LINK_FIRST_MULTICAST_LID 0xc000

/** A packet on its way. */
struct flight {
	struct link_packet packet;
	uint64_t due, serial;
	uint64_t checksum;
	uint8_t storage[]; /* no longer than the packet, so that ASan sees a read past its end */
};

/** A binary heap, by time and then by age. */
struct flights {
	struct flight **flight;
	size_t count, capacity;
};

struct node {
	struct link *link;
	struct rvt_device *device; /* NULL once it is closed */
	unsigned int index;
	int wake_fd; /* on the real clock; or -1 */
	bool asleep, cut, fail_next_held;
	bool throttled;		       /* it refused a packet for its rate, in this step */
	uint64_t sending_until;	       /* in picoseconds */
	uint64_t switch_sending_until; /* in picoseconds */
	struct flights arriving;
};

enum link_fault {
	LINK_NO_FAULT,
	LINK_DROP,
	LINK_DUPLICATE,
	LINK_CORRUPT,
	LINK_DELAY
};

struct scripted_fault {
	enum link_fault fault;
	int opcode;
	unsigned int skip;
	uint64_t delay;
};

/** The mutex guards all of it, and is never held across a call into the library. */
struct link {
	pthread_mutex_t mutex;
	bool real_time;
	uint64_t now, random, serial;
	uint64_t epoch; /* picosecond times count from here */
	struct link_conditions conditions;
	struct link_counts counts;
	struct scripted_fault script[LINK_SCRIPT_LENGTH];
	unsigned int script_length;
	link_tap tap;
	void *tap_arg;
	struct flights switching; /* on their way to the switch, if there is a rate */
	struct node **node;
	unsigned int node_count;
};

void link_lock(struct link *link);
void link_unlock(struct link *link);
void *link_resize(void *block, size_t size);

struct flight *flight_create(uint32_t length);
bool flight_is_intact(const struct flight *flight);
uint64_t flights_next(const struct flights *flights);

/* Under the lock. */
void link_transmit(struct link *link, struct flight *flight);
struct flight *link_take_arrival(struct node *node);

/** When the node's port can take another packet. */
uint64_t link_room_at(const struct node *node);

/** When the node's driver next has something to do by itself. */
uint64_t link_driver_deadline(struct rvt_engine *engine);

#endif
