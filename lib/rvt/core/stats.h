/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Counters. A device keeps them in a memfd named RVT_STATS_NAME, so that another process of the
 * same user can find it under /proc/PID/fd and map it, and nothing outlives the process.
 */
#ifndef RVT_CORE_STATS_H
#define RVT_CORE_STATS_H

#include "spec.h"
#include "util/base.h"

#define RVT_STATS_NAME "rvt-stats"
#define RVT_STATS_MAGIC 0x3230737461747372 /* changes with the layout */

#define RVT_COUNTERS(X) \
	X(TX_PACKETS, "tx_packets") \
	X(TX_BYTES, "tx_bytes") \
	X(RX_PACKETS, "rx_packets") \
	X(RX_BYTES, "rx_bytes") \
	X(RETRANSMITS, "retransmits") \
	X(TIMEOUTS, "timeouts") \
	X(DUPLICATES, "duplicates") \
	X(TX_SEQUENCE_NAKS, "tx_sequence_naks") \
	X(RX_SEQUENCE_NAKS, "rx_sequence_naks") \
	X(TX_RNR_NAKS, "tx_rnr_naks") \
	X(RX_RNR_NAKS, "rx_rnr_naks") \
	X(TX_ERROR_NAKS, "tx_error_naks") \
	X(RX_ERROR_NAKS, "rx_error_naks") \
	X(TX_CNPS, "tx_cnps") \
	X(RX_CNPS, "rx_cnps") \
	X(OPFN_REQUESTS, "opfn_requests") \
	X(SELECTIVE_QPS, "selective_qps") \
	X(HELD_EARLY, "held_early") \
	X(PROBES, "probes") \
	X(QP_ERRORS, "qp_errors") \
	X(DROP_MALFORMED, "drop_malformed") \
	X(DROP_ICRC, "drop_icrc") \
	X(DROP_ADDRESS, "drop_address") \
	X(DROP_NO_QP, "drop_no_qp") \
	X(DROP_QP_STATE, "drop_qp_state") \
	X(DROP_PKEY, "drop_pkey") \
	X(DROP_QKEY, "drop_qkey") \
	X(DROP_SEQUENCE, "drop_sequence") \
	X(DROP_NO_RECEIVE, "drop_no_receive") \
	X(DROP_TOO_LONG, "drop_too_long") \
	X(DROP_ACCESS, "drop_access") \
	X(DROP_UNREACHABLE, "drop_unreachable") \
	X(DROP_OVERFLOW, "drop_overflow") \
	X(DROP_INJECTED, "drop_injected")

enum rvt_counter {
#define RVT_COUNTER_ENUM(id, name) RVT_##id,
	RVT_COUNTERS(RVT_COUNTER_ENUM) RVT_COUNTER_COUNT
};

/** Written by the holder of that engine's token. Bytes are payload bytes. */
struct rvt_engine_stats {
	RVT_CACHE_ALIGNED _Atomic uint64_t counter[RVT_COUNTER_COUNT];
};

#define RVT_QP_COUNTERS(X) \
	X(tx_packets) X(tx_bytes) X(rx_packets) X(rx_bytes) X(retransmits) X(naks)

struct rvt_qp_stats {
	RVT_CACHE_ALIGNED atomic_bool live;
	_Atomic uint8_t type, state;
	_Atomic uint32_t qp_num, dest_qp_num;
#define RVT_QP_COUNTER_FIELD(name) _Atomic uint64_t name;
	RVT_QP_COUNTERS(RVT_QP_COUNTER_FIELD)
};

struct rvt_stats {
	_Atomic uint64_t magic; /* stored last */
	int32_t pid;		/* a forked child holds the descriptor too */
	uint32_t engine_count;
	uint32_t progress;
	_Atomic uint32_t port_state;
	_Atomic uint32_t qp_records; /* how many of qp[] have ever been used */
	char name[IBV_SYSFS_NAME_MAX];
	char spec[RVT_OPTION_TEXT_MAX];
	struct rvt_engine_stats engine[RVT_MAX_ENGINES];
	struct rvt_qp_stats qp[];
};

/* These may be given another process's memory, with any value in it. */
static inline const char *rvt_stats_progress(const struct rvt_stats *stats)
{
	static const char *const names[] = {
		[RVT_PROGRESS_AUTO] = "auto",
		[RVT_PROGRESS_CALLER] = "caller",
		[RVT_PROGRESS_LCORE] = "lcore",
	};

	return stats->progress < RTE_DIM(names) ? names[stats->progress] : "?";
}

static inline const char *rvt_stats_qp_type(const struct rvt_qp_stats *record)
{
	static const char *const names[] = {
		[RVT_QPT_SMI] = "SMI", [RVT_QPT_GSI] = "GSI", [IBV_QPT_RC] = "RC",
		[IBV_QPT_UC] = "UC",   [IBV_QPT_UD] = "UD",
	};
	uint8_t type = record->type;

	return type < RTE_DIM(names) && names[type] ? names[type] : "?";
}

struct rvt_device;

int rvt_stats_open(struct rvt_device *device, const char *spec);
void rvt_stats_close(struct rvt_device *device);
struct rvt_qp_stats *rvt_stats_add_qp(struct rvt_device *device);
void rvt_stats_remove_qp(struct rvt_device *device, struct rvt_qp_stats *record);

/** The sum over the engines. */
uint64_t rvt_stats_read(const struct rvt_stats *stats, enum rvt_counter counter);

#endif
