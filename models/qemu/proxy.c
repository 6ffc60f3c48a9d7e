/* SPDX-License-Identifier: BSD-3-Clause */
#include "models/qemu/proxy.h"

#include <inttypes.h>
#include <linux/pci_regs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum command {
	COMMAND_RAM_MAP,
	COMMAND_REPLY,
	COMMAND_CONFIG_WRITE,
	COMMAND_CONFIG_READ,
	COMMAND_BAR_WRITE,
	COMMAND_BAR_READ,
	COMMAND_INTX,
	COMMAND_RESET,
};

struct message {
	int32_t command;
	uint64_t size;
	union {
		uint64_t reply;
		struct ram_map map;
		struct {
			uint32_t offset, value, size;
		} config;
		struct {
			uint64_t address, value;
			uint32_t size;
		} bar;
	} body;

	/* Not on the wire. */
	int fd[MACHINE_REGIONS];
	unsigned int fd_count;
};

#define HEADER_SIZE offsetof(struct message, body)

static void *translate(struct rvt_model_host *host, uint64_t iova, size_t *length, bool write)
{
	struct proxy *proxy = container_of(host, struct proxy, host);

	return machine_translate(proxy->machine, proxy->devfn, iova, length, write);
}

static void interrupt(struct rvt_model_host *host, uint64_t address, uint32_t data)
{
	struct proxy *proxy = container_of(host, struct proxy, host);

	if (!machine_interrupt(proxy->machine, address, data))
		rvt_model_violation(proxy->model,
				    "the IOMMU refuses the interrupt message %#x at %#" PRIx64,
				    data, address);
}

bool proxy_create(struct proxy *proxy, const char *spec)
{
	char copy[1024], options[sizeof(copy)] = "", *rest = copy, *cable = NULL;
	const struct rvt_model_type *type;

	snprintf(copy, sizeof(copy), "%s", spec);
	type = rvt_model_find(strsep(&rest, ","));
	if (!type)
		return false;
	for (char *item, *end = options; (item = strsep(&rest, ","));) {
		if (!strncmp(item, "cable=", strlen("cable=")))
			cable = item + strlen("cable=");
		else
			end = stpcpy(stpcpy(end, item), ",");
	}
	proxy->host = (struct rvt_model_host){.translate = translate, .interrupt = interrupt};
	proxy->model = rvt_model_create(type, &proxy->host, options, cable);
	return proxy->model;
}

static bool receive(int fd, struct message *message)
{
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(message->fd))];
	struct iovec piece = {message, HEADER_SIZE};
	struct msghdr header = {.msg_iov = &piece,
				.msg_iovlen = 1,
				.msg_control = control,
				.msg_controllen = sizeof(control)};
	struct cmsghdr *rights;

	if (recvmsg(fd, &header, MSG_WAITALL) != HEADER_SIZE)
		return false;
	rights = CMSG_FIRSTHDR(&header);
	message->fd_count = rights ? (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
	if (rights)
		memcpy(message->fd, CMSG_DATA(rights), message->fd_count * sizeof(int));
	if (message->size > sizeof(message->body))
		return false;
	return !message->size ||
	       recv(fd, &message->body, message->size, MSG_WAITALL) == (ssize_t)message->size;
}

static bool reply(struct proxy *proxy, uint64_t value)
{
	struct message message = {.command = COMMAND_REPLY, .size = sizeof(value)};

	message.body.reply = value;
	return send(proxy->fd, &message, HEADER_SIZE + sizeof(value), MSG_NOSIGNAL) > 0;
}

/* QEMU gives a guest-physical address, not a BAR and an offset. */
static uint64_t access_bar(struct rvt_model *model, const struct message *message)
{
	for (unsigned int bar = 0; bar < RVT_MODEL_BARS; bar += 2) {
		uint64_t base, offset;

		memcpy(&base, &model->config[PCI_BASE_ADDRESS_0 + 4 * bar], sizeof(base));
		offset = message->body.bar.address - (base & PCI_BASE_ADDRESS_MEM_MASK);
		if (offset >= model->identity.bar_size[bar])
			continue;
		if (message->command == COMMAND_BAR_READ)
			return rvt_model_read(model, bar, offset, message->body.bar.size);
		rvt_model_write(model, bar, offset, message->body.bar.size,
				message->body.bar.value);
		return 0;
	}
	rvt_model_violation(model, "an access at %#" PRIx64 " is in no BAR",
			    message->body.bar.address);
	return UINT64_MAX;
}

static bool answer(struct proxy *proxy, const struct message *message)
{
	struct rvt_model *model = proxy->model;

	switch (message->command) {
	case COMMAND_RAM_MAP:
		if (machine_map_ram(proxy->machine, &message->body.map, message->fd,
				    message->fd_count))
			return true;
		rvt_log(RVT_LOG_ERROR, "cannot map the guest's RAM: %m");
		return false;
	case COMMAND_CONFIG_WRITE:
		proxy->machine->iommu_known = false;
		rvt_model_config_write(model, message->body.config.offset,
				       message->body.config.size, message->body.config.value);
		return reply(proxy, 0);
	case COMMAND_CONFIG_READ:
		return reply(proxy, rvt_model_config_read(model, message->body.config.offset,
							  message->body.config.size));
	case COMMAND_BAR_WRITE:
	case COMMAND_BAR_READ:
		return reply(proxy, access_bar(model, message));
	case COMMAND_INTX:
		return true;
	case COMMAND_RESET:
		rvt_model_reset(model, RVT_MODEL_POWER_ON);
		return reply(proxy, 0);
	default:
		rvt_log(RVT_LOG_ERROR, "QEMU sent the unknown proxy command %d: use QEMU 7.2",
			message->command);
		return false;
	}
}

bool proxy_serve(struct proxy *proxy)
{
	struct message message = {0};
	bool served = receive(proxy->fd, &message) && answer(proxy, &message);

	for (unsigned int i = 0; i < message.fd_count; i++)
		close(message.fd[i]);
	return served;
}
