/* SPDX-License-Identifier: BSD-3-Clause */
/* GIDs. IP addresses are always held as GIDs too: an IPv4 address is an IPv4-mapped one. */
#ifndef RVT_WIRE_GID_H
#define RVT_WIRE_GID_H

#include <arpa/inet.h>
#include <endian.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <string.h>

#define RVT_IPV4_IN_GID 12

/** @p address is four bytes in wire order. */
static inline void rvt_gid_set_ipv4(union ibv_gid *gid, const void *address)
{
	uint32_t word;

	memcpy(&word, address, sizeof(word));
	gid->global.subnet_prefix = 0;
	gid->global.interface_id = htole64((uint64_t)le32toh(word) << 32 | 0xffff0000);
}

static inline const uint8_t *rvt_gid_ipv4_bytes(const union ibv_gid *gid)
{
	return gid->raw + RVT_IPV4_IN_GID;
}

static inline bool rvt_gid_equal(const union ibv_gid *a, const union ibv_gid *b)
{
	return !((a->global.subnet_prefix ^ b->global.subnet_prefix) |
		 (a->global.interface_id ^ b->global.interface_id));
}

static inline bool rvt_gid_is_empty(const union ibv_gid *gid)
{
	return rvt_gid_equal(gid, &(union ibv_gid){0});
}

static inline bool rvt_gid_is_ipv4(const union ibv_gid *gid)
{
	static const uint8_t prefix[RVT_IPV4_IN_GID] = {[10] = 0xff, [11] = 0xff};

	return !memcmp(gid, prefix, sizeof(prefix));
}

static inline bool rvt_gid_is_multicast(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xff ||
	       (rvt_gid_is_ipv4(gid) && *rvt_gid_ipv4_bytes(gid) >> 4 == 0xe);
}

/** Whether this is :: or 0.0.0.0. */
static inline bool rvt_gid_is_unspecified(const union ibv_gid *gid)
{
	return rvt_gid_is_empty(gid) ||
	       rvt_gid_equal(gid, &(union ibv_gid){.raw = {[10] = 0xff, [11] = 0xff}});
}

static inline bool rvt_gid_is_loopback(const union ibv_gid *gid)
{
	return rvt_gid_is_ipv4(gid) ? *rvt_gid_ipv4_bytes(gid) == IN_LOOPBACKNET
				    : IN6_IS_ADDR_LOOPBACK(gid->raw);
}

struct rvt_gid_text {
	char text[INET6_ADDRSTRLEN];
};

/** For a message: rvt_gid_format(&gid).text. */
static inline struct rvt_gid_text rvt_gid_format(const union ibv_gid *gid)
{
	struct rvt_gid_text result;

	if (rvt_gid_is_ipv4(gid))
		inet_ntop(AF_INET, rvt_gid_ipv4_bytes(gid), result.text, sizeof(result.text));
	else
		inet_ntop(AF_INET6, gid->raw, result.text, sizeof(result.text));
	return result;
}

#endif
