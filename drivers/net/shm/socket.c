/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/net/shm/socket.h"
#include "util/cancel.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define VERSION 0x72760004 /* changes with messages, rings, or what a peer is counted on for */
#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

union attachment {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

struct shm_name rvt_shm_lease_name(enum shm_lease lease, uint64_t id)
{
	static const char *const kinds[] = {
		[SHM_LEASE_BLOCK] = "qpn",
		[SHM_LEASE_SERVICE] = "service",
		[SHM_LEASE_MULTICAST] = "multicast",
	};
	struct shm_name name = {.address.sun_family = AF_UNIX};
	int length = snprintf(name.address.sun_path + 1, sizeof(name.address.sun_path) - 1,
			      "rvt-shm/%s/%" PRIx64, kinds[lease], id);

	name.length = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	return name;
}

bool rvt_shm_path_name(const char *path, struct shm_name *name)
{
	size_t length = strlen(path);

	*name = (struct shm_name){.address.sun_family = AF_UNIX, .length = sizeof(name->address)};
	if (length >= sizeof(name->address.sun_path))
		return false;
	memcpy(name->address.sun_path, path, length);
	return true;
}

void rvt_shm_default_uplink(char *path, size_t size)
{
	struct stat network;

	if (stat("/proc/thread-self/ns/net", &network))
		network.st_ino = 0;
	snprintf(path, size, "/run/rvt/rvtd-%ju.sock", (uintmax_t)network.st_ino);
}

static int give_up(int fd)
{
	int error = errno;

	close(fd);
	return -error;
}

static int identify(int fd, struct ucred *peer)
{
	socklen_t size = sizeof(*peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) ? give_up(fd) : fd;
}

int rvt_shm_listen(const struct shm_name *name)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);

	if (fd < 0)
		return -errno;
	if (bind(fd, (const struct sockaddr *)&name->address, name->length) ||
	    listen(fd, SOMAXCONN))
		return give_up(fd);
	return fd;
}

int rvt_shm_call(const struct shm_name *name, struct ucred *holder)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);

	if (fd < 0)
		return -errno;
	if (connect(fd, (const struct sockaddr *)&name->address, name->length))
		return give_up(fd);
	return identify(fd, holder);
}

int rvt_shm_answer(int listener, struct ucred *caller)
{
	int fd = accept4(listener, NULL, NULL, SOCKET_FLAGS);

	return fd < 0 ? -errno : identify(fd, caller);
}

int rvt_shm_tell(int fd, struct shm_message *message, int attached)
{
	RVT_NO_CANCEL();
	struct iovec part = {message, sizeof(*message)};
	struct msghdr envelope = {.msg_iov = &part, .msg_iovlen = 1};
	union attachment attachment = {0};

	message->version = VERSION;
	if (attached >= 0) {
		envelope.msg_control = &attachment;
		envelope.msg_controllen = sizeof(attachment);
		attachment.header.cmsg_level = SOL_SOCKET;
		attachment.header.cmsg_type = SCM_RIGHTS;
		attachment.header.cmsg_len = CMSG_LEN(sizeof(attached));
		memcpy(CMSG_DATA(&attachment.header), &attached, sizeof(attached));
	}
	return sendmsg(fd, &envelope, MSG_NOSIGNAL) < 0 ? errno : 0;
}

bool rvt_shm_has_message(int fd)
{
	return recv(fd, &(char){0}, 1, MSG_PEEK) > 0;
}

int rvt_shm_hear(int fd, struct shm_message *message, int *attached)
{
	struct iovec part = {message, sizeof(*message)};
	union attachment attachment;
	struct msghdr envelope = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &attachment,
		.msg_controllen = CMSG_LEN(sizeof(int)), /* the kernel closes any more than one */
	};
	ssize_t length = recvmsg(fd, &envelope, MSG_CMSG_CLOEXEC);

	/* A reset is reported once, ahead of what the peer said before it went. */
	if (length < 0 && errno == ECONNRESET)
		length = recvmsg(fd, &envelope, MSG_CMSG_CLOEXEC);
	*attached = -1;
	if (length < 0)
		return errno;
	if (CMSG_FIRSTHDR(&envelope) && attachment.header.cmsg_type == SCM_RIGHTS)
		memcpy(attached, CMSG_DATA(&attachment.header), sizeof(*attached));
	if (!length)
		return EPIPE;
	return length == sizeof(*message) && message->version == VERSION ? 0 : EPROTO;
}
