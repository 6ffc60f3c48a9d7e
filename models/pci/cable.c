/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A shared-memory cable is a file with a byte ring each way. An end is a lock on one of its bytes,
 * so that a process which dies frees its end.
 */
#include "models/pci/cable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/if_tun.h>

#include "util/base.h"
#include "util/cancel.h"
#include "util/log.h"

#define RING_BYTES (1u << 20)
#define FRAME_HEADER offsetof(struct rvt_cable_frame, data)
#define CABLE_MAGIC 0x656c626163747672 /* "rvtcable" */
#define SETUP_BYTE 2		       /* locked while an end is plugged or unplugged */

struct cable_end {
	RVT_CACHE_ALIGNED _Atomic uint32_t plugged; /* odd while a model is here */
	RVT_CACHE_ALIGNED _Atomic uint32_t written; /* by the far end */
	RVT_CACHE_ALIGNED _Atomic uint32_t consumed;
	RVT_CACHE_ALIGNED uint8_t ring[RING_BYTES];
};

struct cable_file {
	uint64_t magic;
	struct cable_end end[2];
};

struct rvt_cable {
	int fd;
	unsigned int end;
	struct cable_file *file; /* NULL for a tap */
	char path[PATH_MAX];
};

static bool lock_byte(int fd, int command, short type, off_t byte)
{
	struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};

	return fcntl(fd, command, &lock) == 0;
}

static int plug_tap(struct rvt_cable *cable, const char *name)
{
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};

	if (!*name || strlen(name) >= IFNAMSIZ)
		return rvt_fail(EINVAL, "cable tap:%s: that is not an interface name", name);
	memcpy(request.ifr_name, name, strlen(name));
	cable->fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (cable->fd < 0 || ioctl(cable->fd, TUNSETIFF, &request))
		return rvt_fail(errno,
				"cannot plug into tap %s: %m. Run: ip tuntap add %s mode tap "
				"user $USER",
				name, name);
	return 0;
}

/* Leaves the set-up lock held. The last user may unlink the file while we wait for that lock. */
static int open_file(struct rvt_cable *cable, struct stat *status)
{
	do {
		if (cable->fd >= 0)
			close(cable->fd);
		cable->fd = open(cable->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
		if (cable->fd < 0 || !lock_byte(cable->fd, F_OFD_SETLKW, F_WRLCK, SETUP_BYTE) ||
		    fstat(cable->fd, status))
			return rvt_fail(errno, "cannot open the cable %s: %m", cable->path);
	} while (!status->st_nlink);
	return 0;
}

static int plug_file(struct rvt_cable *cable)
{
	uint64_t magic = CABLE_MAGIC;
	struct cable_end *near;
	struct stat status = {0};
	void *file;
	int error = open_file(cable, &status);

	if (error)
		return error;
	if (!S_ISREG(status.st_mode) ||
	    (status.st_size &&
	     (pread(cable->fd, &magic, sizeof(magic), 0) != sizeof(magic) || magic != CABLE_MAGIC)))
		return rvt_fail(EEXIST, "%s exists and is not a cable: name another", cable->path);
	while (!lock_byte(cable->fd, F_OFD_SETLK, F_WRLCK, cable->end))
		if (++cable->end == 2)
			return rvt_fail(EBUSY, "both ends of the cable %s are in use: name another",
					cable->path);
	if (ftruncate(cable->fd, sizeof(*cable->file)))
		return rvt_fail(errno, "cannot size the cable %s: %m", cable->path);
	file = mmap(NULL, sizeof(*cable->file), PROT_READ | PROT_WRITE, MAP_SHARED, cable->fd, 0);
	if (file == MAP_FAILED)
		return rvt_fail(errno, "cannot map the cable %s: %m", cable->path);
	cable->file = file;
	cable->file->magic = magic;

	if (lock_byte(cable->fd, F_OFD_SETLK, F_WRLCK, !cable->end)) { /* nobody there is alive */
		atomic_fetch_and(&cable->file->end[!cable->end].plugged, ~1u);
		lock_byte(cable->fd, F_OFD_SETLK, F_UNLCK, !cable->end);
	}
	near = &cable->file->end[cable->end];
	rvt_release(&near->consumed, rvt_acquire(&near->written));
	rvt_release(&near->plugged, (rvt_load(&near->plugged) + 2) | 1);
	lock_byte(cable->fd, F_OFD_SETLK, F_UNLCK, SETUP_BYTE);
	return 0;
}

struct rvt_cable *rvt_cable_plug(const char *name)
{
	struct rvt_cable *cable = calloc(1, sizeof(*cable));
	int error;

	if (!cable) {
		rvt_fail(ENOMEM, "no memory for a cable");
		return NULL;
	}
	cable->fd = -1;
	if (strchr(name, '/'))
		snprintf(cable->path, sizeof(cable->path), "%s", name);
	else
		snprintf(cable->path, sizeof(cable->path), "/dev/shm/rvt-cable-%u-%s", geteuid(),
			 name);
	error = strncmp(name, "tap:", 4) ? plug_file(cable) : plug_tap(cable, name + 4);
	if (!error)
		return cable;
	rvt_cable_unplug(cable);
	errno = error;
	return NULL;
}

void rvt_cable_unplug(struct rvt_cable *cable)
{
	if (cable->file) {
		lock_byte(cable->fd, F_OFD_SETLKW, F_WRLCK, SETUP_BYTE);
		atomic_fetch_and(&cable->file->end[cable->end].plugged, ~1u);
		if (lock_byte(cable->fd, F_OFD_SETLK, F_WRLCK, !cable->end))
			unlink(cable->path);
		munmap(cable->file, sizeof(*cable->file));
		/* A forked child may still share the descriptor, and with it the locks. */
		for (off_t byte = 0; byte <= SETUP_BYTE; byte++)
			lock_byte(cable->fd, F_OFD_SETLK, F_UNLCK, byte);
	}
	if (cable->fd >= 0)
		close(cable->fd);
	free(cable);
}

unsigned int rvt_cable_end(const struct rvt_cable *cable)
{
	return cable->end;
}

uint32_t rvt_cable_peer(const struct rvt_cable *cable)
{
	uint32_t plugged = cable->file ? rvt_acquire(&cable->file->end[!cable->end].plugged) : 1;

	return plugged & 1 ? plugged : 0;
}

static void ring_put(struct cable_end *end, uint32_t cursor, const void *data, size_t length)
{
	size_t at = cursor % RING_BYTES, first = RTE_MIN(length, RING_BYTES - at);

	if (!length)
		return;
	memcpy(end->ring + at, data, first);
	memcpy(end->ring, (const uint8_t *)data + first, length - first);
}

static void ring_get(const struct cable_end *end, uint32_t cursor, void *data, size_t length)
{
	size_t at = cursor % RING_BYTES, first = RTE_MIN(length, RING_BYTES - at);

	memcpy(data, end->ring + at, first);
	memcpy((uint8_t *)data + first, end->ring, length - first);
}

bool rvt_cable_send(struct rvt_cable *cable, uint32_t kind, const void *data, size_t length)
{
	uint32_t header[2] = {kind, length}, written;
	struct cable_end *far;

	if (length > RVT_CABLE_MAX_FRAME || !rvt_cable_peer(cable))
		return true;
	if (!cable->file) {
		RVT_NO_CANCEL();

		return kind != RVT_CABLE_PACKET || write(cable->fd, data, length) >= 0 ||
		       errno != EAGAIN;
	}
	far = &cable->file->end[!cable->end];
	written = rvt_load(&far->written);
	if (written - rvt_acquire(&far->consumed) + FRAME_HEADER + length > RING_BYTES)
		return false;
	ring_put(far, written, header, FRAME_HEADER);
	ring_put(far, written + FRAME_HEADER, data, length);
	rvt_release(&far->written, written + FRAME_HEADER + length);
	return true;
}

bool rvt_cable_receive(struct rvt_cable *cable, struct rvt_cable_frame *frame)
{
	uint32_t consumed, waiting;
	struct cable_end *near;

	if (!cable->file) {
		RVT_NO_CANCEL();
		ssize_t length = read(cable->fd, frame->data, sizeof(frame->data));

		frame->kind = RVT_CABLE_PACKET;
		frame->length = length;
		return length > 0 && length <= RVT_CABLE_MAX_FRAME;
	}
	near = &cable->file->end[cable->end];
	consumed = rvt_load(&near->consumed);
	waiting = rvt_acquire(&near->written) - consumed;
	if (!waiting)
		return false;
	ring_get(near, consumed, frame, FRAME_HEADER);
	if (frame->length > RVT_CABLE_MAX_FRAME || FRAME_HEADER + frame->length > waiting) {
		rvt_release(&near->consumed, consumed + waiting); /* the far end wrote nonsense */
		return false;
	}
	ring_get(near, consumed + FRAME_HEADER, frame->data, frame->length);
	rvt_release(&near->consumed, consumed + FRAME_HEADER + frame->length);
	return true;
}
