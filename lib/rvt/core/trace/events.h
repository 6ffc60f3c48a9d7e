/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The fields of each event, under the names that a reader of the trace sees. DPDK compiles this
 * twice: in register.c to describe the events, and in trace.c to write them.
 */
#ifndef RVT_CORE_TRACE_EVENTS_H
#define RVT_CORE_TRACE_EVENTS_H

#include "core/trace/trace.h"

#define TEXT rte_trace_point_emit_string
#define U8 rte_trace_point_emit_u8
#define U32 rte_trace_point_emit_u32
#define U64 rte_trace_point_emit_u64

#define OF_QP(...) RTE_TRACE_POINT_ARGS(const char *device, uint32_t qpn, __VA_ARGS__)
#define QP_EVENT(name, parameters, ...) \
	RTE_TRACE_POINT(rvt_event_##name, parameters, TEXT(device); U32(qpn); __VA_ARGS__;)

/* clang-format off */
QP_EVENT(post_send,
	 OF_QP(uint8_t qp_type, uint32_t slot, uint64_t wr_id, uint32_t length, uint8_t opcode,
	       uint8_t flags),
	 U8(qp_type); U32(slot); U64(wr_id); U32(length); U8(opcode); U8(flags))

QP_EVENT(post_recv,
	 OF_QP(uint32_t slot, uint64_t wr_id, uint32_t length),
	 U32(slot); U64(wr_id); U32(length))

RTE_TRACE_POINT(rvt_event_post_srq_recv,
		RTE_TRACE_POINT_ARGS(const char *device, uint64_t srq, uint64_t wr_id, uint64_t length),
		TEXT(device); U64(srq); U64(wr_id); U64(length);)

QP_EVENT(send_complete,
	 OF_QP(uint8_t qp_type, uint32_t slot, uint64_t wr_id, uint32_t length, uint32_t ssn,
	       uint8_t opcode, uint8_t flags, uint8_t status),
	 U8(qp_type); U32(slot); U64(wr_id); U32(length); U32(ssn); U8(opcode); U8(flags);
	 U8(status))

QP_EVENT(recv_complete,
	 OF_QP(uint64_t wr_id, uint32_t length, uint8_t opcode, uint8_t flags, uint8_t status),
	 U64(wr_id); U32(length); U8(opcode); U8(flags); U8(status))

QP_EVENT(flush,
	 OF_QP(const char *queue, uint32_t slot, uint64_t wr_id),
	 TEXT(queue); U32(slot); U64(wr_id))

QP_EVENT(state,
	 OF_QP(const char *from, const char *to),
	 TEXT(from); TEXT(to))

QP_EVENT(retry_timeout,
	 OF_QP(uint32_t psn, uint64_t timeout_ns, uint8_t retries_left),
	 U32(psn); U64(timeout_ns); U8(retries_left))

QP_EVENT(retransmit,
	 OF_QP(uint32_t psn),
	 U32(psn))

QP_EVENT(rnr_wait,
	 OF_QP(uint32_t psn, uint64_t wait_ns, uint8_t retries_left),
	 U32(psn); U64(wait_ns); U8(retries_left))

QP_EVENT(rnr_timeout,
	 OF_QP(uint32_t psn),
	 U32(psn))

QP_EVENT(nak_sent,
	 OF_QP(uint32_t psn, const char *kind),
	 U32(psn); TEXT(kind))

QP_EVENT(nak_received,
	 OF_QP(uint32_t psn, const char *kind),
	 U32(psn); TEXT(kind))

QP_EVENT(opfn,
	 OF_QP(const char *step, uint8_t code, uint64_t data),
	 TEXT(step); U8(code); U64(data))
/* clang-format on */

#endif
