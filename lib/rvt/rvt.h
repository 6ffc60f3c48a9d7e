/* SPDX-License-Identifier: BSD-3-Clause */
/**
 * @file
 * rvt: poll-mode RDMA verbs in user space.
 *
 * A call named like a libibverbs one takes the same types and follows the same man page. Unless a
 * comment says otherwise, one that returns a pointer gives NULL and sets errno on failure, and one
 * that returns int gives 0 or a positive errno. rvt_last_error() then says why in words.
 *
 * The inline functions of the verbs header (ibv_post_send(), ibv_poll_cq(), ibv_wr_*(),
 * ibv_start_poll() and the like) work on rvt's objects too.
 */
#ifndef RVT_H
#define RVT_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** @name Version @{ */

#define RVT_VERSION_MAJOR 0
#define RVT_VERSION_MINOR 2
#define RVT_VERSION_PATCH 0

/** A number that orders versions, as in `#if RVT_VERSION_NUMBER >= RVT_MAKE_VERSION(0, 2, 0)`. */
#define RVT_MAKE_VERSION(major, minor, patch) ((major) << 16 | (minor) << 8 | (patch))
#define RVT_VERSION_NUMBER RVT_MAKE_VERSION(RVT_VERSION_MAJOR, RVT_VERSION_MINOR, RVT_VERSION_PATCH)

#define RVT_QUOTE_(text) #text
#define RVT_QUOTE(macro) RVT_QUOTE_(macro)

/** The version of this header, such as "0.2.0". */
#define RVT_VERSION \
	RVT_QUOTE(RVT_VERSION_MAJOR) \
	"." RVT_QUOTE(RVT_VERSION_MINOR) "." RVT_QUOTE(RVT_VERSION_PATCH)

/** The version of the library that the program runs with, in the form of RVT_VERSION. */
const char *rvt_version(void);

/** @} @name Errors and logging @{ */

enum rvt_log_level {
	RVT_LOG_QUIET,
	RVT_LOG_ERROR,
	RVT_LOG_WARNING,
	RVT_LOG_DEBUG
};
typedef void (*rvt_log_handler)(enum rvt_log_level level, const char *line);

/** Why this thread's most recent failed call failed. */
const char *rvt_last_error(void);

/**
 * Sends lines of every level to @p handler, which must not call rvt. NULL restores the default:
 * standard error, up to the level that RVT_LOG names (warning, if unset).
 */
void rvt_set_log_handler(rvt_log_handler handler);

/** @} @name Devices. Each has one port, number 1. @{ */

enum rvt_progress_mode {
	RVT_PROGRESS_AUTO,   /**< as CALLER, and a thread takes over while the program is away */
	RVT_PROGRESS_CALLER, /**< post, poll and rvt_progress() run the engines */
	RVT_PROGRESS_LCORE,  /**< dedicated cores spin on the engines */
};

struct rvt_device_info {
	const char *name;
	const char *driver;
	enum rvt_progress_mode progress;
	unsigned int engines;
	int numa_node;	    /**< -1 if the port has none */
	bool single_thread; /**< the spec promised threads=single */
	uint32_t max_inline_data;
};

/** Opens a device, such as "roce,iface=eth1". NULL means the first in RVT_DEV, or else "shm". */
struct ibv_context *rvt_open_device(const char *spec);

/** Checks a spec without opening it. Stores the device's name, if @p name is not NULL. */
int rvt_check_spec(const char *spec, char name[IBV_SYSFS_NAME_MAX]);

/** Another context on the same device, with its own objects and asynchronous events. */
struct ibv_context *rvt_share_device(struct ibv_context *context);

/** Destroys the context and the objects left in it. The last context closes the device. */
int rvt_close_device(struct ibv_context *context);

/** Arguments for DPDK's EAL, should rvt have to start it. They replace RVT_EAL. */
int rvt_set_eal_args(const char *args);

int rvt_query_info(struct ibv_context *context, struct rvt_device_info *info);
int rvt_query_device(struct ibv_context *context, struct ibv_device_attr *attr);
int rvt_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);

/** An empty slot of the table reads as zeros. */
int rvt_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid);
int rvt_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey);

/** Blocks unless context->async_fd is non-blocking. Fails with EAGAIN or EINTR as read() does. */
int rvt_get_async_event(struct ibv_context *context, struct ibv_async_event *event);

/** Destroying an object waits until all its events that were got are acknowledged. */
void rvt_ack_async_event(struct ibv_async_event *event);

const char *rvt_wc_status_str(enum ibv_wc_status status);
const char *rvt_qp_state_str(enum ibv_qp_state state);

/** @} @name Counters @{ */

/** The name of counter @p index, or NULL past the last one. */
const char *rvt_counter_name(unsigned int index);

/** Reads a counter of the device by name, such as "retransmits". */
int rvt_query_counter(struct ibv_context *context, const char *name, uint64_t *value);

/** @} @name Progress @{ */

/**
 * Runs each engine of the device once, unless another thread or an lcore is running it. Returns
 * how much work it found, 0 if none.
 *
 * With progress=caller nothing happens between calls, not even the ACK for the message just
 * received. Keep calling this or rvt_poll_cq() for as long as a peer may be waiting.
 */
int rvt_progress(struct ibv_context *context);

/**
 * Like rvt_progress(), but waits its turn at each engine, so that a last message or ACK leaves
 * before the program pauses. It waits for no reply. EBUSY if an engine stays taken for a second.
 * A program need not call it before it exits.
 */
int rvt_settle(struct ibv_context *context);

/** The engine that a QP belongs to. Consecutive QPs take turns. */
unsigned int rvt_qp_engine(const struct ibv_qp *qp);

/** With lcores=none: the rte_service that runs an engine, for the program to map and start. */
int rvt_engine_service(struct ibv_context *context, unsigned int engine, uint32_t *service_id);

struct rvt_poller;
typedef void (*rvt_poller_callback)(const struct ibv_wc *wc, int count, void *arg);

/** In place of a CPU: the program maps the poller's service to an lcore of its own. */
#define RVT_CPU_NONE (-1)

/**
 * Polls @p cq on a dedicated @p cpu, which engines and other pollers may share, and hands bursts
 * of completions to @p callback. That may post and make control calls, but must not block.
 */
struct rvt_poller *rvt_start_poller(struct ibv_cq *cq, int cpu, rvt_poller_callback callback,
				    void *arg);

/** The rte_service of a poller that was started with RVT_CPU_NONE. */
int rvt_poller_service(struct rvt_poller *poller, uint32_t *service_id);

/**
 * No callback starts after this returns. It waits for one that is running, unless that is itself
 * waiting for the caller. Fails with EDEADLK in the poller's own callback.
 */
int rvt_stop_poller(struct rvt_poller *poller);

/** @} @name Memory @{ */

struct ibv_pd *rvt_alloc_pd(struct ibv_context *context);
int rvt_dealloc_pd(struct ibv_pd *pd);

/** Zeroed, page-aligned memory on the port's NUMA node; on hugepages if the host has some free. */
void *rvt_alloc_memory(struct ibv_context *context, size_t length);

/** @p length is the one that was allocated. The memory may outlive its context. */
void rvt_free_memory(void *addr, size_t length);

/** Any mapped memory will do. A request to pages that are unmapped later gets an access error. */
struct ibv_mr *rvt_reg_mr(struct ibv_pd *pd, void *addr, size_t length, unsigned int access);
struct ibv_mr *rvt_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       unsigned int access);

/**
 * @p flags is of enum ibv_rereg_mr_flags. On failure the region is unchanged. The keys stay, unless
 * a card gives them out (bnxt): read them again.
 */
int rvt_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 unsigned int access);

/** Once this returns, no byte of the region is touched. EBUSY while a window is bound to it. */
int rvt_dereg_mr(struct ibv_mr *mr);

struct ibv_mw *rvt_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int rvt_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
int rvt_dealloc_mw(struct ibv_mw *mw);

#define RVT_FAST_REG_PAGE 4096

/** An empty region for fast registration, of up to @p max_pages. Free it with rvt_dereg_mr(). */
struct ibv_mr *rvt_alloc_mr(struct ibv_pd *pd, uint32_t max_pages);

/**
 * Gives an invalid fast region its pages: @p count of RVT_FAST_REG_PAGE bytes, in any order.
 * The region will begin at @p iova, which lies (iova % RVT_FAST_REG_PAGE) bytes into the first.
 */
int rvt_map_mr(struct ibv_mr *mr, void *const *pages, uint32_t count, uint64_t iova, size_t length);

/**
 * A send request that makes a mapped fast region valid, until IBV_WR_LOCAL_INV or a peer's
 * IBV_WR_SEND_WITH_INV. Fill bind_mw.bind_info.mr, bind_mw.bind_info.mw_access_flags with the
 * region's rights, and bind_mw.rkey with its new local and remote key: mr->rkey with any low byte.
 */
#define RVT_WR_REG_MR ((enum ibv_wr_opcode)12)
#define RVT_WC_REG_MR ((enum ibv_wc_opcode)8)

/** @} @name Completion queues @{ */

struct ibv_comp_channel *rvt_create_comp_channel(struct ibv_context *context);
int rvt_destroy_comp_channel(struct ibv_comp_channel *channel);

struct ibv_cq *rvt_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector);
struct ibv_cq_ex *rvt_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
int rvt_resize_cq(struct ibv_cq *cq, int cqe);
int rvt_destroy_cq(struct ibv_cq *cq);

/** Returns the number of completions, or a negative errno: -EOVERFLOW once an overrun CQ is dry. */
int rvt_poll_cq(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc);
int rvt_req_notify_cq(struct ibv_cq *cq, int solicited_only);

/** Blocks unless channel->fd is non-blocking. Fails with EAGAIN or EINTR as read() does. */
int rvt_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context);
void rvt_ack_cq_events(struct ibv_cq *cq, unsigned int count);

/** @} @name Queue pairs @{ */

/** The management QPs. They work as UD QPs do, and a device has at most one of each. */
#define RVT_QPT_SMI ((enum ibv_qp_type)0) /**< QP0, where the driver offers it */
#define RVT_QPT_GSI ((enum ibv_qp_type)1) /**< QP1 */
#define RVT_GSI_QKEY 0x80010000u
#define RVT_MULTICAST_QPN 0xffffffu

struct ibv_qp *rvt_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *rvt_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);

/** NULL unless the QP was created with IBV_QP_INIT_ATTR_SEND_OPS_FLAGS. */
struct ibv_qp_ex *rvt_qp_to_qp_ex(struct ibv_qp *qp);

/** A move to RESET, like destroying the QP, removes its unpolled completions. */
int rvt_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask);
int rvt_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
		 struct ibv_qp_init_attr *init_attr);
int rvt_destroy_qp(struct ibv_qp *qp);

int rvt_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int rvt_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/**
 * Calls @p visit for each QP of the device, by number, until it returns non-zero; returns that
 * value. @p visit may make any call, and may destroy its QP. Another thread that would destroy that
 * QP waits, or fails with EDEADLK if it is a visitor that this one is waiting for.
 */
int rvt_qp_iter(struct ibv_context *context, int (*visit)(struct ibv_qp *qp, void *arg), void *arg);

/**
 * Before RTR: the peer is known to be rvt, so the QP may negotiate selective retransmission, unless
 * the device has opfn=0. The connection manager calls this itself. It lasts until RESET.
 */
void rvt_allow_opfn(struct ibv_qp *qp);

/** Raises IBV_EVENT_COMM_EST if the QP is in RTR and has not raised it yet. */
void rvt_comm_est(struct ibv_qp *qp);

struct ibv_srq *rvt_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
int rvt_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int attr_mask);
int rvt_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr);
int rvt_destroy_srq(struct ibv_srq *srq);
int rvt_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/** @} @name Addresses @{ */

/** A posted request keeps its own copy of the address, so the handle may go at once. */
struct ibv_ah *rvt_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int rvt_destroy_ah(struct ibv_ah *ah);

/** The address that replies to a received datagram. @p grh is the start of its buffer. */
int rvt_init_ah_from_wc(struct ibv_context *context, uint8_t port, const struct ibv_wc *wc,
			const struct ibv_grh *grh, struct ibv_ah_attr *attr);

int rvt_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
int rvt_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);

/** @} @name For a connection manager on a device whose address other processes share @{ */

/**
 * Claims a service ID, so that requests for it reach this device's QP1. EADDRINUSE if another
 * process has it. Always succeeds on a device that has its address to itself.
 */
int rvt_claim_service(struct ibv_context *context, uint64_t service_id);
void rvt_release_service(struct ibv_context *context, uint64_t service_id);

/** The route prefix of a GID that reaches only the port's own addresses. */
#define RVT_ROUTE_HOST_ONLY 255

/**
 * How many of its 128 leading bits a destination must share with GID @p index for the port to have
 * a route to it: the subnet's prefix, 0 if there is a gateway, or RVT_ROUTE_HOST_ONLY.
 */
int rvt_query_route_prefix(struct ibv_context *context, uint8_t port, int index, uint8_t *prefix);

#define RVT_CM_OWNER_BITS 12

/**
 * What the top RVT_CM_OWNER_BITS of each local communication ID and SIDR request ID must hold,
 * for the answers to find this process.
 */
uint32_t rvt_cm_owner(struct ibv_context *context);

/** @} */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
