/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * As much of an IP host as a RoCE port needs to be a good neighbour: its addresses, a gateway,
 * ARP and neighbour discovery, ping, and multicast reports. It works on plain Ethernet frames, is
 * handed the time, and needs no EAL. Any thread may call it; it never blocks or allocates.
 */
#ifndef RVT_IP_HOST_H
#define RVT_IP_HOST_H

#include "drivers/common/ip/address.h"
#include "drivers/common/ip/neighbour.h"

#define RVT_IP_MAX_ADDRESSES 8
#define RVT_IP_MAX_GROUPS 8192
#define RVT_IP_MAX_FRAME 9216

/** How often a host wants rvt_ip_tick(). */
#define RVT_IP_TICK_NS 1000000000ull

struct rvt_ip_options {
	char ip[RVT_OPTION_TEXT_MAX];
	char gateway[RVT_OPTION_TEXT_MAX];
	uint64_t vlan;
};

/* clang-format off */
/** Rows for a driver's table of options, whose struct rvt_ip_options lies at @p base. */
#define RVT_IP_OPTIONS(base) \
	{.name = "ip", .type = RVT_OPTION_TEXT, \
	 .offset = (base) + offsetof(struct rvt_ip_options, ip), \
	 .help = "the port's addresses, such as 10.0.0.1/24 or 10.0.0.1/24+fd00::1/64"}, \
	{.name = "gateway", .type = RVT_OPTION_TEXT, \
	 .offset = (base) + offsetof(struct rvt_ip_options, gateway), \
	 .help = "the router for other subnets: one address, or one of each family"}, \
	{.name = "vlan", .type = RVT_OPTION_NUMBER, .min = 1, .max = 4094, \
	 .offset = (base) + offsetof(struct rvt_ip_options, vlan), \
	 .help = "a VLAN ID"}
/* clang-format on */

/** What one call may use: the time in nanoseconds, and the way out for the frames that it makes. */
struct rvt_ip_call {
	uint64_t now;

	/** Copies a whole frame, VLAN tag included, or drops it. Must not call the host. */
	void (*transmit)(void *arg, const void *frame, uint32_t length);
	void *arg;
};

struct rvt_ip_host {
	/** Changes when what rvt_ip_resolve() gave should be asked for again. Never 0. */
	_Atomic uint32_t generation;

	/** Changes when rvt_ip_resolve() may have news of a neighbour that it was resolving. */
	_Atomic uint32_t answers;

	/* Fixed once the host is in use. */
	struct rte_ether_addr mac;
	uint16_t vlan; /* 0 for none */
	unsigned int address_count, gateway_count;
	struct rvt_ip_address address[RVT_IP_MAX_ADDRESSES];
	struct rvt_ip_address gateway[2];
	uint32_t kernel_owned; /* bits by address: the kernel answers for these, so we do not */

	/* Guarded by the lock. */
	RVT_CACHE_ALIGNED struct rvt_lock lock;
	uint64_t next_report;
	unsigned int group_count;
	unsigned int unreported; /* the first so many groups are still due in this round */
	union ibv_gid group[RVT_IP_MAX_GROUPS];
	struct rvt_neighbour_table neighbours;
};

/** @p host starts zeroed, and needs no clean-up. The caller sets host->mac before using it. */
int rvt_ip_init(struct rvt_ip_host *host, const struct rvt_ip_options *options);

/** Gives a device the host's addresses as its GIDs, and its GUIDs. */
void rvt_ip_describe(const struct rvt_ip_host *host, struct rvt_device *device);

/** Programs written for InfiniBand use ff..:: groups whatever their own address is. */
static inline bool rvt_ip_can_reach(const union ibv_gid *source, const union ibv_gid *target)
{
	return rvt_gid_is_ipv4(source) == rvt_gid_is_ipv4(target) || target->raw[0] == 0xff;
}

/** For a driver's check_address(): refuses a source and destination of different families. */
int rvt_ip_check_address(struct rvt_device *device, const struct ibv_ah_attr *attr);

/** The index of one of the host's addresses, or -1. */
static inline int rvt_ip_find(const struct rvt_ip_host *host, const union ibv_gid *gid)
{
	for (unsigned int i = 0; i < host->address_count; i++)
		if (rvt_gid_equal(&host->address[i].gid, gid))
			return (int)i;
	return -1;
}

/**
 * Finds the MAC address of the next hop to @p target: itself, the gateway, a group, or this host.
 * Sends a request from @p source when one is due, so keep calling while the answer is pending.
 */
enum rvt_resolution rvt_ip_resolve(struct rvt_ip_host *host, const struct rvt_ip_call *call,
				   const union ibv_gid *source, const union ibv_gid *target,
				   struct rte_ether_addr *mac);

/**
 * Takes any untrusted frame that is not RoCE. @p stripped_tci is the VLAN tag that the port has
 * removed from it, or 0. Returns false if the frame is of a kind that the host reads, and broken.
 */
bool rvt_ip_receive(struct rvt_ip_host *host, const struct rvt_ip_call *call, const void *frame,
		    uint32_t length, uint16_t stripped_tci);

/** The link has come up: forgets the neighbours, and announces the addresses and groups. */
void rvt_ip_link_up(struct rvt_ip_host *host, const struct rvt_ip_call *call);

/** Ages the neighbours, and repeats the multicast reports when they are due. */
void rvt_ip_tick(struct rvt_ip_host *host, const struct rvt_ip_call *call);

/** Tells switches that snoop IGMP or MLD to send a group's traffic here, until it is left. */
int rvt_ip_join(struct rvt_ip_host *host, const struct rvt_ip_call *call,
		const union ibv_gid *group);
void rvt_ip_leave(struct rvt_ip_host *host, const struct rvt_ip_call *call,
		  const union ibv_gid *group);

#endif
