/* SPDX-License-Identifier: BSD-3-Clause */
/* The framing that all management datagrams share, on QP0 and on QP1 (IBA volume 1, 13.4). */
#ifndef RVT_WIRE_MAD_H
#define RVT_WIRE_MAD_H

#include <linux/types.h>
#include <stdint.h>

#define RVT_MAD_SIZE 256
#define RVT_MAD_BASE_VERSION 1

enum rvt_mad_class {
	RVT_MAD_CLASS_SUBNET = 0x01,
	RVT_MAD_CLASS_SA = 0x03,
	RVT_MAD_CLASS_PERFORMANCE = 0x04,
	RVT_MAD_CLASS_CM = 0x07,
	RVT_MAD_CLASS_SUBNET_DIRECTED = 0x81,
};

enum rvt_mad_method {
	RVT_MAD_GET = 0x01,
	RVT_MAD_SET = 0x02,
	RVT_MAD_SEND = 0x03,
	RVT_MAD_GET_RESPONSE = 0x81,
};

enum rvt_mad_status {
	RVT_MAD_BAD_VERSION = 0x04,
	RVT_MAD_BAD_METHOD = 0x08,
	RVT_MAD_BAD_ATTRIBUTE = 0x0c,
	RVT_MAD_BAD_VALUE = 0x1c,
};

struct rvt_mad_header {
	uint8_t base_version;
	uint8_t mgmt_class;
	uint8_t class_version;
	uint8_t method;
	__be16 status;
	__be16 class_specific; /* a directed route keeps its hop pointer and count here */
	__be64 transaction;
	__be16 attribute;
	__be16 reserved;
	__be32 modifier;
};

struct rvt_mad {
	struct rvt_mad_header header;
	uint8_t data[RVT_MAD_SIZE - sizeof(struct rvt_mad_header)];
};

/** The attributes of class RVT_MAD_CLASS_SA that the connection manager uses. */
enum rvt_cm_sa_attribute {
	RVT_CM_SA_PATH = 0x35,
	RVT_CM_SA_MEMBER = 0x38,
};

/** The attributes of class RVT_MAD_CLASS_CM: which message a datagram holds. */
enum rvt_cm_attribute {
	RVT_CM_REQ = 0x10,
	RVT_CM_MRA,
	RVT_CM_REJ,
	RVT_CM_REP,
	RVT_CM_RTU,
	RVT_CM_DREQ,
	RVT_CM_DREP,
	RVT_CM_SIDR_REQ,
	RVT_CM_SIDR_REP,
	RVT_CM_ATTRIBUTE_END,
};

/** What an MRA or a REJ answers. */
enum rvt_cm_subject {
	RVT_CM_ABOUT_REQ,
	RVT_CM_ABOUT_REP,
	RVT_CM_ABOUT_OTHER,
};

/** Where a CM message's data has the fields that say which process it is for (volume 1, 12.6). */
enum rvt_cm_offset {
	RVT_CM_AT_LOCAL_ID = 0,	  /* a SIDR message has its request ID here */
	RVT_CM_AT_REMOTE_ID = 4,  /* in all but a REQ and the SIDR messages */
	RVT_CM_AT_SERVICE_ID = 8, /* in a REQ or a SIDR_REQ */
};

#endif
