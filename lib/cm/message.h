/* SPDX-License-Identifier: BSD-3-Clause */
/* CM messages (IBA volume 1, 12.6) and the IP addressing header (annex A11), off the wire. */
#ifndef RVT_CM_MESSAGE_H
#define RVT_CM_MESSAGE_H

#include "wire/mad.h"

#include <infiniband/verbs.h>
#include <stdbool.h>

#define RVT_CM_DATA_MAX 224

/*
 * How rvt knows itself: "rvt" and "RVT" as the vendor ID, which are locally administered company
 * IDs. They differ because librdmacm copies the vendor of a REQ into its REP.
 */
#define RVT_CM_REQ_MARK 0x727674
#define RVT_CM_REP_MARK 0x525654

/** In a mark: the program moves the QP itself, so that it will not negotiate extensions. */
#define RVT_CM_MARK_PLAIN_QP 1

/** What an MRA or a REJ answers. */
enum rvt_cm_subject {
	RVT_CM_ABOUT_REQ,
	RVT_CM_ABOUT_REP,
	RVT_CM_ABOUT_OTHER,
};

enum rvt_cm_transport {
	RVT_CM_TRANSPORT_RC,
	RVT_CM_TRANSPORT_UC,
};

enum rvt_cm_sidr_status {
	RVT_CM_SIDR_SUCCESS,
	RVT_CM_SIDR_NO_LISTENER,
	RVT_CM_SIDR_REJECTED,
};

/** The fields of any message. Those that it does not have are zero. */
struct rvt_cm_message {
	enum rvt_cm_attribute attribute;
	uint64_t transaction;
	uint64_t sender_id, receiver_id; /* communication IDs, or a SIDR request ID */
	uint64_t service_id, guid, vendor_id;
	uint64_t qpn, psn, qkey, pkey;
	uint64_t responder_resources, initiator_depth;
	uint64_t transport, flow_control, srq, retry_count, rnr_retry_count;
	uint64_t mtu, flow_label, rate, traffic_class, hop_limit, sender_lid, receiver_lid;
	uint64_t max_cm_retries;

	/* Times are exponents: 4.096 us * 2^n. */
	uint64_t sender_timeout, receiver_timeout, service_timeout, ack_timeout, ack_delay;

	uint64_t subject, reason;   /* the reason is a SIDR_REP's status */
	uint64_t info_length, info; /* the first 8 bytes of a REJ's additional information */
	union ibv_gid sender_gid, receiver_gid;

	/* Requests begin their private data with the IP header. IPv4 addresses are mapped. */
	uint64_t ip_header_version, ip_version, source_port;
	union ibv_gid source_ip, destination_ip;
	uint8_t data[RVT_CM_DATA_MAX];
};

static inline bool rvt_cm_is_marked(const struct rvt_cm_message *message)
{
	return (message->vendor_id & ~(uint64_t)RVT_CM_MARK_PLAIN_QP) ==
	       (message->attribute == RVT_CM_REQ ? RVT_CM_REQ_MARK : RVT_CM_REP_MARK);
}

/** How many bytes of private data a message has for the program. */
unsigned int rvt_cm_data_size(enum rvt_cm_attribute attribute);

void rvt_cm_encode(const struct rvt_cm_message *message, struct rvt_mad *mad);

/** False unless @p mad is a CM message of a known version and kind. */
bool rvt_cm_decode(const struct rvt_mad *mad, struct rvt_cm_message *message);

#endif
