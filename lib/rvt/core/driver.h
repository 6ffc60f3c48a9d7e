/* SPDX-License-Identifier: BSD-3-Clause */
/**
 * @file
 * What a driver gives the library.
 *
 * The library validates and the driver acts. A *packet driver* fills struct rvt_packet_ops and
 * moves the packets of the library's transport. An *offload driver* fills struct rvt_offload_ops
 * and has a card do that work. Operations that return int give 0 or a positive errno, through
 * rvt_fail(). All are optional unless marked.
 */
#ifndef RVT_CORE_DRIVER_H
#define RVT_CORE_DRIVER_H

#include "core/qp.h"
#include "core/spec.h"
#include "core/srq.h"
#include "core/trace/trace.h"
#include "util/copy.h"
#include "util/log.h"
#include "wire/packet.h"

struct rvt_opfn_feature;

/** The data path of a packet driver. The caller holds the engine's token. Nothing here blocks. */
struct rvt_packet_ops {
	/**
	 * Required. Prepares path->link for path->attr, which has passed the library's checks, and
	 * may set path->local and path->span. Cheap: a UD QP calls it whenever its target changes.
	 */
	void (*init_path)(struct rvt_engine *engine, struct rvt_path *path);

	/** Required. Adds a packet to the burst. The descriptor is gone when this returns. The
	 * library itself gives a multicast to the members on this device. */
	enum rvt_send_result (*send)(struct rvt_engine *engine, const struct rvt_tx_packet *packet);

	/**
	 * Adds as many packets of a run to the burst as can go at once, copies their payload, and
	 * returns how many. The rest come to send(). Used if caps.max_run_length is set. Here
	 * and in the flush() that follows, engine->now may be old.
	 */
	unsigned int (*send_run)(struct rvt_engine *engine, const struct rvt_tx_run *run);

	/** With pcap=: a packet between two QPs of the device, which never comes to send(). */
	void (*record)(struct rvt_engine *engine, const struct rvt_tx_packet *packet);

	/** Ends the burst. Returns true if packets are still waiting, to be called again. */
	bool (*flush)(struct rvt_engine *engine);

	/** Waits until every RVT_SEND_HELD packet is released. Only control calls use it. */
	void (*drain)(struct rvt_engine *engine);

	/**
	 * Whether the path's newest packet still waits in a lossless queue of a live peer. If so,
	 * the retry timer starts again, and no retry is used up.
	 */
	bool (*in_transit)(struct rvt_engine *engine, const struct rvt_path *path);

	/** The driver's own OPFN features, ending in a row with no code. */
	const struct rvt_opfn_feature *opfn_features;

	/** A region is about to go or change: a card that was given its pages must stop writing. */
	void (*revoke)(struct rvt_engine *engine, const struct rvt_mr *mr);
};

/**
 * The data path of an offload driver, all required. No token is involved: the library records each
 * request in its queue before the card sees it, and a CQ's consumer retires the queues that
 * complete there.
 */
struct rvt_offload_ops {
	/** Hands the card requests first to end - 1 of qp->sq, under that queue's lock. */
	void (*post_send)(struct rvt_qp *qp, uint32_t first, uint32_t end);

	/** The same for qp->rq. */
	void (*post_recv)(struct rvt_qp *qp, uint32_t first, uint32_t end);

	/** Takes a checked list, under the SRQ's lock. The driver keeps the record of these. */
	int (*post_srq_recv)(struct rvt_srq *srq, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad_wr);

	/**
	 * Turns the card's entries into rvt_send_complete() and rvt_recv_complete() calls while
	 * rvt_cq_room() allows, under the CQ's lock. Returns true if it left none behind.
	 */
	bool (*poll_cq)(struct rvt_cq *cq);

	/** cq->arming has changed, under the lock. When the card has news, call rvt_cq_notify(). */
	void (*arm_cq)(struct rvt_cq *cq);
};

/** Control calls on objects, under the device's mutex. */
struct rvt_object_ops {
	int (*alloc_pd)(struct rvt_pd *pd);
	void (*dealloc_pd)(struct rvt_pd *pd);

	/** May replace the keys in mr->ibv. Not called for fast regions. For a
	 * re-registration @p mr is a temporary copy, so keep no pointer to it. */
	int (*reg_mr)(struct rvt_mr *mr);
	void (*dereg_mr)(struct rvt_mr *mr);

	int (*create_cq)(struct rvt_cq *cq);
	int (*resize_cq)(struct rvt_cq *cq, uint32_t entries);
	void (*destroy_cq)(struct rvt_cq *cq);

	/** The queues exist. May choose the number, with rvt_qp_set_number(). */
	int (*create_qp)(struct rvt_qp *qp);

	/** Sees a valid change, under the QP's token, before it takes effect; may refuse it. */
	int (*modify_qp)(struct rvt_qp *qp, const struct ibv_qp_attr *attr, int mask);
	void (*destroy_qp)(struct rvt_qp *qp);

	int (*create_srq)(struct rvt_srq *srq);
	int (*modify_srq)(struct rvt_srq *srq, const struct ibv_srq_attr *attr, int mask);
	void (*destroy_srq)(struct rvt_srq *srq);

	/** Refuses an address that the driver cannot reach, for a handle or a QP. */
	int (*check_address)(struct rvt_device *device, const struct ibv_ah_attr *attr);
	int (*create_ah)(struct rvt_ah *ah);
	void (*destroy_ah)(struct rvt_ah *ah);

	/** For the first QP that attaches to a group and the last that leaves. All tokens are held.
	 */
	int (*join_mcast)(struct rvt_device *device, const union ibv_gid *gid, uint16_t lid);
	void (*leave_mcast)(struct rvt_device *device, const union ibv_gid *gid, uint16_t lid);

	int (*claim_service)(struct rvt_device *device, uint64_t service_id);
	void (*release_service)(struct rvt_device *device, uint64_t service_id);
};

struct rvt_driver {
	const char *name;

	/** The driver's own spec keys, parsed into the start of device->priv. */
	const struct rvt_option *options;
	size_t priv_size;

	/** Required. RVT_OPERATION_COUNT rows by request opcode; rvt_transport_operations suits
	 * most. */
	const struct rvt_operation *operations;

	/**
	 * Required. device->priv, ->settings and ->engine_count are ready, and ->caps and ->port
	 * hold the defaults for Ethernet. Corrects those, and undoes its own work if it fails.
	 */
	int (*open)(struct rvt_device *device);

	/** Sets engine->priv and ->wait_fd. The engines start to run after the last of these. */
	int (*open_engine)(struct rvt_engine *engine);

	/** Required. The engines have stopped. Also follows a failed open_engine(). */
	void (*close)(struct rvt_device *device);

	/** False once the program has taken the port away, with rte_eal_cleanup(). */
	bool (*has_port)(struct rvt_device *device);

	/** The process is exiting normally with the device open, and the engine has sent what it
	 * owed. Under the token. Other threads may still run the engine afterwards. */
	void (*exiting)(struct rvt_engine *engine);

	/**
	 * Required. The driver's share of an engine's poll: one burst of rvt_receive_packet(), and
	 * its events and housekeeping, by engine->now. Returns how much it found to do.
	 */
	unsigned int (*poll)(struct rvt_engine *engine);

	/**
	 * With progress=auto, under the token: the background thread is about to sleep until
	 * engine->wait_fd is readable. Empties that descriptor and returns the longest safe sleep
	 * in nanoseconds: 0 if work has arrived meanwhile, UINT64_MAX for no limit. @p attended
	 * means that the program is polling, so that a packet need not wake anyone at once.
	 */
	uint64_t (*prepare_sleep)(struct rvt_engine *engine, bool attended);

	/** Replaces the monotonic clock, in nanoseconds above 0, for a simulation. */
	uint64_t (*clock)(struct rvt_device *device);

	struct rvt_object_ops objects;
	struct rvt_packet_ops packet;
	struct rvt_offload_ops offload;
};

/** The drivers that a spec can name, ending in NULL. The build generates this list. */
extern const struct rvt_driver *const rvt_drivers[];

static inline bool rvt_is_offload(const struct rvt_device *device)
{
	return device->driver->offload.poll_cq != NULL;
}

#endif
