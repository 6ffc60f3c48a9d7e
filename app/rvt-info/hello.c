/* SPDX-License-Identifier: BSD-3-Clause */
#include "app/rvt-info/hello.h"

#include "util/clock.h"
#include "wire/sockaddr.h"

#include <errno.h>
#include <unistd.h>

#define MAGIC "\xffrvt-hello"
#define LONGEST 4200
#define INTERVAL_US 20000
#define SECOND UINT64_C(1000000000)

/* Once the peer has been heard, this is long enough for all else that will ever come. */
#define PATIENCE_NS (SECOND / 2)

struct hello {
	char magic[sizeof(MAGIC)];
	uint8_t arrived;
	__be16 source_port;
	union ibv_gid source, destination;
	uint8_t padding[LONGEST];
};

#define SMALL_SIZE offsetof(struct hello, padding)

/* The driver too sends from a port of its own, and with DF. */
static int open_sockets(int fd[2], struct hello *hello, uint16_t port)
{
	bool ipv4 = rvt_gid_is_ipv4(&hello->destination);
	struct sockaddr_storage storage;
	struct sockaddr *address = (struct sockaddr *)&storage;

	rvt_set_address(&storage, &hello->source, 0);
	for (int i = 0; i < 2; i++)
		fd[i] = socket(storage.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd[0] < 0 || fd[1] < 0 ||
	    setsockopt(fd[1], ipv4 ? SOL_IP : SOL_IPV6, ipv4 ? IP_MTU_DISCOVER : IPV6_MTU_DISCOVER,
		       &(int){IP_PMTUDISC_DO}, sizeof(int)) ||
	    bind(fd[1], address, sizeof(storage)))
		return errno;
	rvt_set_address(&storage, &hello->destination, port);
	if (connect(fd[1], address, sizeof(storage)) ||
	    getsockname(fd[1], address, &(socklen_t){sizeof(storage)}))
		return errno;
	hello->source_port = htons(rvt_port_of(address));
	rvt_set_address(&storage, &hello->source, port);
	return bind(fd[0], address, sizeof(storage)) ? errno : 0;
}

/* Returns its error, or else what ICMP has said of an earlier one. */
static int send_hello(int fd, const struct hello *hello, size_t size)
{
	int earlier = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &earlier, &(socklen_t){sizeof(earlier)});
	return send(fd, hello, size, 0) < 0 ? errno : earlier;
}

static bool receive_hello(int fd, const struct hello *own, struct hello_result *result)
{
	struct sockaddr_storage storage = {0};
	struct sockaddr *from = (struct sockaddr *)&storage;
	struct hello hello;
	ssize_t size = recvfrom(fd, &hello, sizeof(hello), 0, from, &(socklen_t){sizeof(storage)});
	union ibv_gid source = rvt_gid_of_sockaddr(from);

	if (size < (ssize_t)SMALL_SIZE || memcmp(hello.magic, MAGIC, sizeof(MAGIC)) != 0)
		return false;
	result->there |= hello.arrived;
	result->here |= size == SMALL_SIZE ? HELLO_SMALL : HELLO_LARGE;
	if (!rvt_gid_equal(&source, &hello.source) ||
	    rvt_port_of(from) != ntohs(hello.source_port) ||
	    !rvt_gid_equal(&hello.destination, &own->source))
		result->here |= HELLO_TRANSLATED;
	return true;
}

int hello_exchange(const union ibv_gid *own, const union ibv_gid *peer, uint16_t port,
		   unsigned int large_size, struct hello_result *result)
{
	struct hello hello = {.magic = MAGIC, .source = *own, .destination = *peer};
	uint64_t deadline = rvt_clock() + HELLO_WAIT_SECONDS * SECOND;
	int fd[2], error = open_sockets(fd, &hello, port);

	*result = (struct hello_result){0};
	for (; !error && rvt_clock() < deadline && result->error != EPERM; usleep(INTERVAL_US)) {
		while (rvt_clock() < deadline && receive_hello(fd[0], &hello, result))
			if (deadline > rvt_clock() + PATIENCE_NS)
				deadline = rvt_clock() + PATIENCE_NS;
		hello.arrived = result->here;
		result->error = send_hello(fd[1], &hello, SMALL_SIZE);
		send_hello(fd[1], &hello, large_size);
	}
	close(fd[0]);
	close(fd[1]);
	return error;
}
