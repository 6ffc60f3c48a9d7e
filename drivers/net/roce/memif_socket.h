/* SPDX-License-Identifier: BSD-3-Clause */
/* The socket on which the two ends of a memif wire meet: a file, or "@NAME" for none. */
#ifndef RVT_ROCE_MEMIF_SOCKET_H
#define RVT_ROCE_MEMIF_SOCKET_H

#include "drivers/net/roce/port.h"

struct rvt_memif_socket {
	int listener;	/* of the server; otherwise -1 */
	int connection; /* of a client that has found its server; otherwise -1 */
	int directory;	/* of the file, in case the program changes its own; or -1 */
};

/** Each returns a descriptor, or -1 with errno set. */
int rvt_memif_connect(const char *path);
int rvt_memif_listen(const char *path);

/** Connects if someone listens, and otherwise listens, as far as @p role allows. */
int rvt_memif_meet(struct rvt_memif_socket *socket, const char *path, enum rvt_memif_role role);

/** Closes it, and removes the server's file. Also follows a failed rvt_memif_meet(). */
void rvt_memif_part(struct rvt_memif_socket *socket, const char *path);

#endif
