/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory regions and windows. */
#ifndef RVT_CORE_MR_H
#define RVT_CORE_MR_H

#include "core/device.h"
#include "util/watch.h"

#define RVT_ACCESS_REMOTE \
	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

struct rvt_fast_page {
	char *addr;
	struct rvt_watch *watch;
};

struct rvt_mr {
	struct ibv_mr ibv;
	struct rvt_object object;
	uint32_t key; /* the library's; a card has its own in ibv */
	unsigned int access;
	uint64_t iova;
	atomic_uint windows; /* bound to it */
	struct rvt_watch *watch;
	void *priv;

	/* A fast region. The pages change under all tokens, while the key is invalid. */
	bool fast, writable;
	uint32_t max_pages;
	struct rvt_fast_page *page; /* those in use, and one more that is empty */
};

struct rvt_send_wqe;

static inline struct rvt_mr *rvt_mr_of(const struct ibv_mr *mr)
{
	return (struct rvt_mr *)mr;
}

/** A peer may only write where the owner may. */
static inline bool rvt_access_needs_local_write(unsigned int access)
{
	return access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
}

/** Under the entry's lock, or all tokens. */
void rvt_unbind_window(struct rvt_device *device, struct rvt_key *entry);

/* What engines do to keys, under the token of @p qp. Each returns false if it is not allowed. */
bool rvt_bind_window(struct rvt_qp *qp, const struct rvt_send_wqe *wqe);
bool rvt_register_fast(struct rvt_qp *qp, const struct rvt_send_wqe *wqe);
bool rvt_invalidate_key(struct rvt_qp *qp, uint32_t key, bool remote);

#endif
