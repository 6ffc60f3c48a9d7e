/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of each kind of object. They go oldest first, which a list finds last. */
#include "scale.h"

#include "app/rvt-perf/bench/rc_masks.h"
#include "rvt.h"
#include "wire/sockaddr.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)
#define SPARE 256	    /* objects or descriptors that are left for the scene and for rvt */
#define MOST_MAPPINGS 30000 /* each with a hole after it, within Linux's default limit */
#define LARGE_REGION ((size_t)256 << 10) /* registration does not fault all of it in */
#define GROUP_MEMBERS 256
#define CM_PORT 7000

static void *object[MOST_OBJECTS], *companion[MOST_OBJECTS];
static char *pages;
static size_t region_size;
static struct rvt_cm *cm;
static struct rdma_event_channel *events;

static int keep(void **place, void *made)
{
	*place = made;
	return made ? 0 : errno;
}

static bool is_last(unsigned int i)
{
	return i == scene.count - 1;
}

#define LIMIT(name, value) \
	static unsigned int name(void) \
	{ \
		return MAX((long)(value)-SPARE, 0); \
	}

LIMIT(most_pds, scene.limits.max_pd)
LIMIT(most_cqs, scene.limits.max_cq)
LIMIT(most_qps, scene.limits.max_qp)
LIMIT(most_srqs, scene.limits.max_srq)
LIMIT(most_ahs, MIN(scene.limits.max_ah, scene.limits.max_qp))
LIMIT(most_mrs, scene.limits.max_mr)
LIMIT(most_mappings, MOST_MAPPINGS + SPARE)
LIMIT(most_mws, scene.limits.max_mw)
LIMIT(most_descriptors, sysconf(_SC_OPEN_MAX))
LIMIT(most_attachments, scene.limits.max_mcast_grp *GROUP_MEMBERS)
LIMIT(most_cm_ids, scene.self.is_global ? MOST_OBJECTS + SPARE : 0)

#define STEP(name, expression) \
	static int name(unsigned int i) \
	{ \
		return expression; \
	}

STEP(alloc_pd, keep(&object[i], rvt_alloc_pd(scene.context)))
STEP(dealloc_pd, rvt_dealloc_pd(object[i]))

STEP(create_channel, keep(&object[i], rvt_create_comp_channel(scene.context)))
STEP(destroy_channel, rvt_destroy_comp_channel(object[i]))

STEP(create_cq, keep(&object[i], rvt_create_cq(scene.context, 8, NULL, NULL, 0)))
STEP(resize_cq, rvt_resize_cq(object[i], 4))
STEP(destroy_cq, rvt_destroy_cq(object[i]))

STEP(create_srq,
     keep(&object[i], rvt_create_srq(scene.pd, &(struct ibv_srq_init_attr){.attr = {4, 1}})))
STEP(modify_srq, rvt_modify_srq(object[i], &(struct ibv_srq_attr){.srq_limit = 1}, IBV_SRQ_LIMIT))
STEP(destroy_srq, rvt_destroy_srq(object[i]))

static struct ibv_qp *new_qp(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = {NULL, scene.cq, scene.cq, NULL, {2, 1, 1, 1}, type};

	return rvt_create_qp(scene.pd, &init);
}

/* Each QP is connected to itself. */
static int move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = {
		.qp_state = state,
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = scene.self,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.timeout = 20,
		.retry_cnt = 7,
	};

	return rvt_modify_qp(qp, &attr, IBV_QP_STATE | rc_masks[state]);
}

/* Its completion stays in the CQ that all the QPs share. */
static int leave_completion(unsigned int i)
{
	struct ibv_send_wr *bad,
		wr = {.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED};
	int error = rvt_post_send(object[i], &wr, &bad);

	while (rvt_progress(scene.context) > 0)
		;
	return error;
}

STEP(create_qp, keep(&object[i], new_qp(IBV_QPT_RC)))
STEP(to_init, move(object[i], IBV_QPS_INIT))
STEP(to_rtr, move(object[i], IBV_QPS_RTR))
STEP(to_rts, move(object[i], IBV_QPS_RTS))
STEP(to_error, move(object[i], IBV_QPS_ERR))
STEP(to_reset, move(object[i], IBV_QPS_RESET))
STEP(make_busy, to_init(i) ?: to_rtr(i) ?: to_rts(i) ?: leave_completion(i))
STEP(destroy_qp, rvt_destroy_qp(object[i]))

STEP(add_datagram_qp, keep(&companion[i], new_qp(IBV_QPT_UD)))
STEP(create_ah, keep(&object[i], rvt_create_ah(scene.pd, &scene.self)))
STEP(destroy_ah, rvt_destroy_ah(object[i]))

/* A spare page follows each region. */
static char *page_of(unsigned int i)
{
	return pages + i * (region_size + getpagesize());
}

static int map_regions(size_t size)
{
	region_size = size;
	pages = mmap(NULL, scene.count * (size + getpagesize()), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return pages == MAP_FAILED ? errno : 0;
}

STEP(map_pages, i ? 0 : map_regions(getpagesize()))
STEP(map_large, i ? 0 : map_regions(LARGE_REGION))
STEP(make_hole, munmap(page_of(i) + region_size, getpagesize()))
STEP(unmap_region, munmap(page_of(i), region_size))
STEP(unmap_pages, i ? 0 : munmap(pages, page_of(scene.count) - pages))
STEP(reg_mr, keep(&object[i], rvt_reg_mr(scene.pd, page_of(i), region_size,
					 scene.limits.max_mw ? ACCESS : IBV_ACCESS_LOCAL_WRITE)))
STEP(rereg_mr, rvt_rereg_mr(object[i], IBV_REREG_MR_CHANGE_TRANSLATION, NULL, page_of(i), 64, 0))
STEP(dereg_mr, rvt_dereg_mr(object[i]))

/* Type 2 windows, all bound through one QP. */
static int bind_mw(unsigned int i)
{
	struct ibv_mw *mw = companion[i];
	struct ibv_send_wr *bad, wr = {.opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED};
	struct ibv_wc wc;
	int error;

	wr.bind_mw.mw = mw;
	wr.bind_mw.rkey = ibv_inc_rkey(mw->rkey);
	wr.bind_mw.bind_info = (struct ibv_mw_bind_info){object[1], (uintptr_t)page_of(1), 64,
							 IBV_ACCESS_REMOTE_READ};
	error = rvt_post_send(object[0], &wr, &bad);
	while (!error && !rvt_poll_cq(scene.cq, 1, &wc))
		;
	return error ?: (int)wc.status;
}

STEP(prepare_binds, i ? 0 : create_qp(0) ?: to_init(0) ?: to_rtr(0) ?: to_rts(0) ?: reg_mr(1))
STEP(alloc_mw, keep(&companion[i], rvt_alloc_mw(scene.pd, IBV_MW_TYPE_2)))
STEP(dealloc_mw, rvt_dealloc_mw(companion[i]))

/* The same QPs join one group after another. */
static int change_membership(int (*change)(struct ibv_qp *, const union ibv_gid *, uint16_t),
			     unsigned int i)
{
	unsigned int group = i / GROUP_MEMBERS;
	union ibv_gid gid = {.raw = {[10] = 0xff, 0xff, 239, 1, group / 256, group % 256}};

	if (!scene.self.is_global)
		gid.raw[0] = 0xff;
	return change(companion[i % GROUP_MEMBERS], &gid, 0xc000 + group);
}

STEP(add_member, i < GROUP_MEMBERS ? add_datagram_qp(i) : 0)
STEP(attach, change_membership(rvt_attach_mcast, i))
STEP(detach, change_membership(rvt_detach_mcast, i))

static int open_cm(unsigned int i)
{
	if (i)
		return 0;
	cm = rvt_cm_open(&scene.context, 1);
	events = cm ? rvt_cm_create_event_channel(cm) : NULL;
	return events ? 0 : errno;
}

static struct sockaddr *own_address(void)
{
	static struct sockaddr_storage address;

	rvt_set_address(&address, &scene.self.grh.dgid, CM_PORT);
	return (struct sockaddr *)&address;
}

STEP(create_id, rvt_cm_create_id(cm, events, (struct rdma_cm_id **)&object[i], NULL, RDMA_PS_TCP))
STEP(share_port,
     rvt_cm_set_option(object[i], RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &(int){1}, sizeof(int)))
STEP(bind_addr, rvt_cm_bind_addr(object[i], own_address()))
STEP(resolve_addr, rvt_cm_resolve_addr(object[i], NULL, own_address()))
STEP(resolve_route, rvt_cm_resolve_route(object[i]))
STEP(destroy_id, rvt_cm_destroy_id(object[scene.count - 1 - i])) /* its events are the newest */
STEP(close_cm, is_last(i) ? rvt_cm_destroy_event_channel(events) ?: rvt_cm_close(cm) : 0)

/* clang-format off */
const struct kind kinds[] = {
	{most_pds, {{"alloc_pd", alloc_pd}, {"dealloc_pd", dealloc_pd}}},
	{most_descriptors, {{"create_comp_channel", create_channel},
			    {"destroy_comp_channel", destroy_channel}}},
	{most_cqs, {{"create_cq", create_cq}, {"resize_cq", resize_cq}, {"destroy_cq", destroy_cq}}},
	{most_srqs, {{"create_srq", create_srq}, {"modify_srq", modify_srq},
		     {"destroy_srq", destroy_srq}}},
	{most_qps, {{"create_qp", create_qp}, {"modify_qp to INIT", to_init},
		    {"modify_qp to RTR", to_rtr}, {"modify_qp to RTS", to_rts},
		    {NULL, leave_completion}, {"modify_qp to ERR", to_error},
		    {"modify_qp to RESET, with unpolled completions", to_reset}, {NULL, make_busy},
		    {"destroy_qp, with unpolled completions", destroy_qp}}},
	{most_ahs, {{NULL, add_datagram_qp}, {"create_ah", create_ah},
		    {"destroy_ah, beside as many UD QPs", destroy_ah}}},
	{most_mrs, {{NULL, map_pages}, {"reg_mr", reg_mr}, {"rereg_mr", rereg_mr},
		    {"dereg_mr", dereg_mr}, {NULL, unmap_pages}}},
	{most_mappings, {{NULL, map_large}, {NULL, make_hole}, {"reg_mr, a mapping each", reg_mr},
			 {"dereg_mr, a mapping each", dereg_mr}, {NULL, unmap_region}}},
	{most_mws, {{NULL, map_pages}, {NULL, prepare_binds}, {"alloc_mw", alloc_mw},
		    {"binding a window", bind_mw}, {"dealloc_mw", dealloc_mw}, {NULL, unmap_pages}}},
	{most_attachments, {{NULL, add_member}, {"attach_mcast", attach}, {"detach_mcast", detach}}},
	{most_cm_ids, {{NULL, open_cm}, {"cm_create_id", create_id}, {"cm_set_option", share_port},
		       {"cm_bind_addr", bind_addr}, {"cm_resolve_addr", resolve_addr},
		       {"cm_resolve_route", resolve_route},
		       {"cm_destroy_id, with unread events", destroy_id}, {NULL, close_cm}}},
	{NULL},
};
/* clang-format on */
