/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A key-value store whose server does nothing for a lookup: clients walk its hash table with RDMA
 * reads. The server may be changing a slot as it is read, so each slot carries a checksum.
 *
 *	echo colour blue | kv &			takes "KEY VALUE" lines for as long as they come
 *	kv 127.0.0.1 colour
 */
#include "example.h"

#include <pthread.h>
#include <string.h>

#define SLOTS 1024

struct slot {
	char key[32], value[88];
	uint64_t checksum;
};

/* The server's private data: all that a client needs in order to read. */
struct whereabouts {
	uint64_t address;
	uint32_t rkey;
};

static struct slot table[SLOTS];

/* FNV-1a */
static uint64_t hash(const void *bytes, size_t length)
{
	uint64_t sum = 0xcbf29ce484222325;

	for (size_t i = 0; i < length; i++)
		sum = (sum ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
	return sum;
}

static uint64_t checksum_of(const struct slot *slot)
{
	return hash(slot, offsetof(struct slot, checksum));
}

/* Where both ends look for a key, at each try. The search ends at the key or at an empty slot. */
static size_t place_of(const char *key, size_t try)
{
	return (hash(key, strlen(key)) + try) % SLOTS;
}

static bool ends_search(const struct slot *slot, const char *key)
{
	return !*slot->key || !strncmp(slot->key, key, sizeof(slot->key));
}

static void put(struct slot entry)
{
	entry.checksum = checksum_of(&entry);
	for (size_t try = 0; try < SLOTS; try++) {
		struct slot *slot = &table[place_of(entry.key, try)];

		if (ends_search(slot, entry.key)) {
			*slot = entry;
			return;
		}
	}
	warnx("no room for %s", entry.key);
}

static void *take_updates(void *unused)
{
	struct slot entry = {0};

	while (scanf("%31s %87[^\n]%*[^\n]", entry.key, entry.value) == 2)
		put(entry);
	return unused;
}

static void admit(struct rdma_cm_id *id, struct ibv_mr *mr)
{
	struct ibv_qp_init_attr attr = one_at_a_time();
	struct whereabouts where = {(uintptr_t)mr->addr, mr->rkey};
	struct rdma_conn_param param = {
		.private_data = &where,
		.private_data_len = sizeof(where),
		.responder_resources = 1,
	};

	if (rvt_cm_create_qp(id, mr->pd, &attr) || rvt_cm_accept(id, &param))
		rvt_cm_destroy_ep(id);
}

/* Clients come and go at any time, so their events are taken from a channel. */
static void serve(struct rvt_cm *cm, struct ibv_context *device)
{
	struct rdma_cm_id *listener = create_endpoint(cm, NULL, SERVICE_PORT, RAI_PASSIVE, NULL);
	struct rdma_event_channel *channel = rvt_cm_create_event_channel(cm);
	struct ibv_pd *pd = rvt_alloc_pd(device);
	struct ibv_mr *mr = rvt_reg_mr(pd, table, sizeof(table), IBV_ACCESS_REMOTE_READ);
	struct rdma_cm_event *event;
	pthread_t writer;

	check(channel && mr && !pthread_create(&writer, NULL, take_updates, NULL), "set up");
	check(!rvt_cm_migrate_id(listener, channel) && !rvt_cm_listen(listener, 0), "listen");
	warnx("listening");
	while (!rvt_cm_get_event(channel, &event)) {
		struct rdma_cm_event what = *event;

		rvt_cm_ack_event(event);
		if (what.event == RDMA_CM_EVENT_CONNECT_REQUEST)
			admit(what.id, mr);
		else if (what.event != RDMA_CM_EVENT_ESTABLISHED)
			rvt_cm_destroy_ep(what.id);
	}
}

/* Into @p copy, which is one slot long. Asks again if the server was in the middle of a write. */
static void read_slot(struct rdma_cm_id *id, struct whereabouts where, size_t place,
		      struct ibv_mr *copy)
{
	const struct slot *slot = copy->addr;
	struct ibv_sge sge = {(uintptr_t)slot, sizeof(*slot), copy->lkey};
	struct ibv_send_wr *bad, wr = {.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_READ};

	wr.wr.rdma.remote_addr = where.address + place * sizeof(*slot);
	wr.wr.rdma.rkey = where.rkey;
	do {
		check(!rvt_post_send(id->qp, &wr, &bad), "post a read");
		await_completion(id->send_cq);
	} while (*slot->key && slot->checksum != checksum_of(slot));
}

static bool get(struct rvt_cm *cm, const char *host, const char *key)
{
	static struct slot slot;
	struct ibv_qp_init_attr attr = one_at_a_time();
	struct rdma_cm_id *id = create_endpoint(cm, host, SERVICE_PORT, 0, &attr);
	struct ibv_mr *copy = rvt_reg_mr(id->pd, &slot, sizeof(slot), IBV_ACCESS_LOCAL_WRITE);
	struct whereabouts where;
	size_t try = 0;

	check(copy && !rvt_cm_connect(id, NULL), "connect");
	memcpy(&where, id->event->param.conn.private_data, sizeof(where));
	do
		read_slot(id, where, place_of(key, try), copy);
	while (!ends_search(&slot, key) && ++try < SLOTS);
	rvt_cm_disconnect(id);
	return *slot.key && try < SLOTS && printf("%.88s\n", slot.value) > 0;
}

int main(int argc, char **argv)
{
	struct ibv_context *device;
	struct rvt_cm *cm;

	if (argc != 1 && argc != 3)
		errx(2, "usage: kv [HOST KEY]");
	cm = open_manager(&device);
	if (argc == 1)
		serve(cm, device);
	else if (!get(cm, argv[1], argv[2]))
		errx(1, "no such key");
	return 0;
}
