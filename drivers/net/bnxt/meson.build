rvt_drivers += 'bnxt'
rvt_sources += files('address.c', 'cq.c', 'driver.c', 'function.c', 'health.c', 'hwrm.c', 'l2.c',
	'link.c', 'memory.c', 'poll.c', 'post.c', 'qp.c', 'rcfw.c', 'ring.c', 'roce.c', 'srq.c',
	'steward.c', 'store.c')
