/* SPDX-License-Identifier: BSD-3-Clause */
/* A verbs program that knows nothing of rvt, for what no packaged program tries: rvt-client CASE */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))

static struct ibv_context *open_first(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context;

	CHECK(list && list[0]);
	context = ibv_open_device(list[0]);
	CHECK(context);
	ibv_free_device_list(list);
	return context;
}

/* As NCCL does. */
static void load_verbs_by_name(void)
{
	void *verbs = dlopen("libibverbs.so.1", RTLD_NOW);
	struct ibv_device **(*get_list)(int *);
	int count = 0;

	CHECK(verbs);
	get_list = dlvsym(verbs, "ibv_get_device_list", "IBVERBS_1.1");
	CHECK(get_list && get_list == dlsym(verbs, "ibv_get_device_list"));
	CHECK(!strcmp(get_list(&count)[0]->name, "rvt0") && count == 1);
	CHECK(dlvsym(verbs, "ibv_reg_mr_iova2", "IBVERBS_1.8"));
	CHECK(dlvsym(verbs, "ibv_event_type_str", "IBVERBS_1.1"));
	CHECK(!dlclose(verbs));
}

/* The test puts this library beside the program, whose RUNPATH is $ORIGIN. */
static void load_by_runpath(void)
{
	CHECK(dlopen("libneighbour.so", RTLD_NOW));
}

static void resolve_loopback(void)
{
	struct sockaddr_in to = {.sin_family = AF_INET, .sin_addr = {htobe32(INADDR_LOOPBACK)}};
	struct rdma_cm_id *id;

	CHECK(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&to, 1000));
	CHECK(!rdma_resolve_route(id, 1000));
	CHECK(rdma_connect(id, &(struct rdma_conn_param){.qp_num = 2}) && errno == ECONNREFUSED);
	CHECK(!rdma_destroy_id(id));
}

static void fork_and_open_again(void)
{
	struct ibv_context *context = open_first();
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in to = {.sin_family = AF_INET, .sin_addr = {htobe32(INADDR_LOOPBACK)}};
	struct rdma_cm_id *id;
	int status;

	CHECK(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&to, 1000));
	if (!fork()) {
		CHECK(!ibv_alloc_pd(context) && errno == EIO);
		CHECK(!ibv_dealloc_pd(pd) && !ibv_close_device(context));
		CHECK(!rdma_destroy_id(id));
		CHECK(ibv_alloc_pd(open_first()));
		resolve_loopback();
		exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	CHECK(poll(&(struct pollfd){.fd = channel->fd, .events = POLLIN}, 1, 0) == 1);
	resolve_loopback();
	CHECK(!ibv_dealloc_pd(pd) && !ibv_close_device(context));
}

static void ask_for_what_is_not_offered(void)
{
	struct ibv_context *context = open_first();
	struct ibv_pd *pd = ibv_alloc_pd(context);

	CHECK(!ibv_reg_dmabuf_mr(pd, 0, 4096, 0, 0, 0) && errno == EOPNOTSUPP);
	CHECK(!ibv_import_pd(context, 0) && errno == EOPNOTSUPP);
	CHECK(!ibv_import_mr(pd, 0) && errno == EOPNOTSUPP);
	CHECK(!ibv_open_xrcd(context, &(struct ibv_xrcd_init_attr){0}) && errno == EOPNOTSUPP);
	CHECK(!ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){0}) && errno == EOPNOTSUPP);
}

static void ignore(int number)
{
	(void)number;
}

static void interrupt_the_waits(void)
{
	struct itimerval often = {{0, 10000}, {0, 10000}};
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct ibv_context *context = open_first();
	struct ibv_async_event async;
	struct rdma_cm_event *event;
	struct ibv_cq *cq;
	void *cq_context;

	CHECK(channel && !sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL));
	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
	CHECK(rdma_get_cm_event(channel, &event) == -1 && errno == EINTR);
	CHECK(ibv_get_async_event(context, &async) == -1 && errno == EINTR);
	CHECK(ibv_get_cq_event(ibv_create_comp_channel(context), &cq, &cq_context) == -1 &&
	      errno == EINTR);
}

/* The child accepts and ends with no word to its peer, as the kernel lets programs do. */
static void end_while_connected(int signal_number)
{
	struct sockaddr_in at = {AF_INET, htobe16(7000), {htobe32(INADDR_LOOPBACK)}, {0}};
	struct rdma_cm_id *id, *accepted;
	struct rdma_cm_event *event;
	int ready[2];
	char byte;

	CHECK(!pipe(ready));
	if (!fork()) {
		CHECK(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
		CHECK(!rdma_bind_addr(id, (struct sockaddr *)&at) && !rdma_listen(id, 1));
		CHECK(write(ready[1], "", 1) == 1 && !rdma_get_request(id, &accepted));
		CHECK(!rdma_accept(accepted, &(struct rdma_conn_param){.qp_num = 3}));
		raise(signal_number);
		exit(0);
	}
	CHECK(read(ready[0], &byte, 1) == 1 && !rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	CHECK(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&at, 1000));
	CHECK(!rdma_resolve_route(id, 1000));
	CHECK(!rdma_connect(id, &(struct rdma_conn_param){.qp_num = 2}) && !rdma_establish(id));
	CHECK(!rdma_get_cm_event(id->channel, &event));
	CHECK(event->event == RDMA_CM_EVENT_DISCONNECTED);
}

static void exit_while_connected(void)
{
	end_while_connected(0);
}

static void die_while_connected(void)
{
	end_while_connected(SIGKILL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{"dlopen", load_verbs_by_name},	    {"runpath", load_by_runpath},
		{"fork", fork_and_open_again},	    {"unsupported", ask_for_what_is_not_offered},
		{"interrupt", interrupt_the_waits}, {"exit", exit_while_connected},
		{"kill", die_while_connected},
	};

	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	errx(2, "name one case");
}
