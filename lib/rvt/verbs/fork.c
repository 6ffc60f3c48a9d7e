/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A forked child has a copy of each device, but none of its threads, and any token or lock may have
 * been held at that moment. It also shares the counters and the event descriptors with its parent.
 * So the copy is never run, changed or taken apart.
 */
#include "util/log.h"
#include "verbs/context.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static LIST_HEAD(, rvt_watched_context) contexts;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int rvt_check_owner(const struct ibv_context *context)
{
	if (!rvt_is_inherited(context))
		return 0;
	if (rvt_context_of(context)->closing)
		return rvt_fail(EIO, "this context of %s has been closed", context->device->name);
	return rvt_fail(EIO, "%s was opened before fork(): open it again in the child",
			context->device->name);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	*bad_wr = wr;
	return rvt_check_owner(qp->context);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	*bad_wr = wr;
	return rvt_check_owner(qp->context);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	*bad_wr = wr;
	return rvt_check_owner(srq->context);
}

static int poll_cq(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc)
{
	return -rvt_check_owner(cq->context);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	return rvt_check_owner(cq->context);
}

static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	return rvt_check_owner(qp->context);
}

static int dealloc_mw(struct ibv_mw *mw)
{
	return 0;
}

static void *no_object(const struct ibv_context *context)
{
	rvt_check_owner(context);
	return NULL;
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	return no_object(pd->context);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	return no_object(context);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	return no_object(context);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	return no_object(context);
}

/* The verbs header's inline functions come through this table, so the parent's pay no check. */
void rvt_disown(struct rvt_watched_context *watched)
{
	struct verbs_context *verbs = &watched->context.verbs;

	watched->inherited = true;
	verbs->create_cq_ex = create_cq_ex;
	verbs->create_qp_ex = create_qp_ex;
	verbs->create_srq_ex = create_srq_ex;
	verbs->context.ops = (struct ibv_context_ops){
		.alloc_mw = alloc_mw,
		.bind_mw = bind_mw,
		.dealloc_mw = dealloc_mw,
		.poll_cq = poll_cq,
		.req_notify_cq = req_notify_cq,
		.post_srq_recv = post_srq_recv,
		.post_send = post_send,
		.post_recv = post_recv,
	};
}

static void lock_contexts(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock_contexts(void)
{
	pthread_mutex_unlock(&mutex);
}

static void disown_contexts(void)
{
	struct rvt_watched_context *watched;

	LIST_FOREACH(watched, &contexts, link)
		rvt_disown(watched);
	unlock_contexts();
}

static void install_handlers(void)
{
	pthread_atfork(lock_contexts, unlock_contexts, disown_contexts);
}

void rvt_fork_watch(struct rvt_watched_context *watched)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install_handlers);
	lock_contexts();
	LIST_INSERT_HEAD(&contexts, watched, link);
	unlock_contexts();
}

void rvt_fork_unwatch(struct rvt_watched_context *watched)
{
	lock_contexts();
	LIST_REMOVE(watched, link);
	unlock_contexts();
}
