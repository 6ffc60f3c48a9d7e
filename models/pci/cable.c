/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A shared-memory cable is a file with a byte ring from each station to each other. Stations 0 and
 * 1 are models that have an end to themselves. The others share the end whose number is theirs
 * modulo 2. Each holds a write lock on the byte of its number, so that a process which dies frees
 * its station. One that shares an end also holds a read lock on that end's byte.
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
#define ENDS 2u
#define STATIONS (ENDS * (1 + RVT_CABLE_FUNCTIONS))
#define SETUP_BYTE STATIONS /* locked while a station is plugged or unplugged */

struct ring {
	RVT_CACHE_ALIGNED _Atomic uint32_t written;
	RVT_CACHE_ALIGNED _Atomic uint32_t consumed;
	RVT_CACHE_ALIGNED uint8_t data[RING_BYTES];
};

/* It is sparse: only the rings that carry frames take memory. */
struct cable_file {
	uint64_t magic;
	_Atomic uint32_t stations;	    /* none beyond these has been plugged */
	_Atomic uint32_t plugged[STATIONS]; /* odd while a model is there */
	_Atomic uint64_t address[STATIONS];
	struct ring ring[STATIONS][STATIONS]; /* to, from */
};

struct rvt_cable {
	int fd;
	unsigned int station, last_sender;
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

static int take_end(struct rvt_cable *cable)
{
	while (!lock_byte(cable->fd, F_OFD_SETLK, F_WRLCK, cable->station))
		if (++cable->station == ENDS)
			return rvt_fail(EBUSY, "both ends of the cable %s are in use: name another",
					cable->path);
	return 0;
}

static int share_end(struct rvt_cable *cable, unsigned int end)
{
	if (!lock_byte(cable->fd, F_OFD_SETLK, F_RDLCK, end))
		return rvt_fail(EBUSY,
				"a model has that end of the cable %s to itself: name the other "
				"card, or open this one first",
				cable->path);
	for (cable->station = ENDS + end; cable->station < STATIONS; cable->station += ENDS)
		if (lock_byte(cable->fd, F_OFD_SETLK, F_WRLCK, cable->station))
			return 0;
	return rvt_fail(EBUSY,
			"all %d functions of that card on the cable %s are in use: close one",
			RVT_CABLE_FUNCTIONS, cable->path);
}

static bool is_held_by_another(const struct rvt_cable *cable, unsigned int station)
{
	struct flock lock = {
		.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = station, .l_len = 1};

	return fcntl(cable->fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

static unsigned int count_stations(const struct cable_file *file)
{
	return RTE_MIN(rvt_load(&file->stations), STATIONS);
}

/* Clears what dead processes have left, and then lets the others send to this station. */
static void start_station(struct rvt_cable *cable)
{
	struct cable_file *file = cable->file;
	unsigned int own = cable->station;

	rvt_store(&file->stations, RTE_MAX(count_stations(file), own + 1));
	for (unsigned int station = 0; station < count_stations(file); station++) {
		struct ring *ring = &file->ring[own][station];

		if (!is_held_by_another(cable, station))
			atomic_fetch_and(&file->plugged[station], ~1u);
		rvt_release(&ring->consumed, rvt_acquire(&ring->written));
	}
	rvt_store(&file->address[own], 0);
	rvt_release(&file->plugged[own], (rvt_load(&file->plugged[own]) + 2) | 1);
}

static int plug_file(struct rvt_cable *cable, unsigned int card)
{
	uint64_t magic = CABLE_MAGIC;
	struct stat status = {0};
	void *file;
	int error = open_file(cable, &status);

	if (error)
		return error;
	if (!S_ISREG(status.st_mode) ||
	    (status.st_size &&
	     (pread(cable->fd, &magic, sizeof(magic), 0) != sizeof(magic) || magic != CABLE_MAGIC)))
		return rvt_fail(EEXIST, "%s exists and is not a cable: name another", cable->path);
	error = card ? share_end(cable, card - 1) : take_end(cable);
	if (error)
		return error;
	if (ftruncate(cable->fd, sizeof(*cable->file)))
		return rvt_fail(errno, "cannot size the cable %s: %m", cable->path);
	file = mmap(NULL, sizeof(*cable->file), PROT_READ | PROT_WRITE, MAP_SHARED, cable->fd, 0);
	if (file == MAP_FAILED)
		return rvt_fail(errno, "cannot map the cable %s: %m", cable->path);
	cable->file = file;
	cable->file->magic = magic;
	start_station(cable);
	lock_byte(cable->fd, F_OFD_SETLK, F_UNLCK, SETUP_BYTE);
	return 0;
}

struct rvt_cable *rvt_cable_share(const char *name, uint64_t card)
{
	bool is_tap = !strncmp(name, "tap:", 4);
	struct rvt_cable *cable;
	int error;

	if (card > ENDS || (card && is_tap)) {
		rvt_fail(EINVAL, "cable %s: card must be %s", name,
			 is_tap ? "0, since a tap serves one function"
				: "1 or 2, one for each end");
		return NULL;
	}
	cable = calloc(1, sizeof(*cable));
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
	error = is_tap ? plug_tap(cable, name + 4) : plug_file(cable, card);
	if (!error)
		return cable;
	rvt_cable_unplug(cable);
	errno = error;
	return NULL;
}

struct rvt_cable *rvt_cable_plug(const char *name)
{
	return rvt_cable_share(name, 0);
}

void rvt_cable_unplug(struct rvt_cable *cable)
{
	if (cable->file) {
		lock_byte(cable->fd, F_OFD_SETLKW, F_WRLCK, SETUP_BYTE);
		atomic_fetch_and(&cable->file->plugged[cable->station], ~1u);
		if (lock_byte(cable->fd, F_OFD_SETLK, F_WRLCK, 0) &&
		    lock_byte(cable->fd, F_OFD_SETLK, F_WRLCK, 1))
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
	return cable->station % ENDS;
}

unsigned int rvt_cable_station(const struct rvt_cable *cable)
{
	return cable->station;
}

uint32_t rvt_cable_peer(const struct rvt_cable *cable)
{
	uint32_t plugged =
		cable->file ? rvt_acquire(&cable->file->plugged[!rvt_cable_end(cable)]) : 1;

	return plugged & 1 ? plugged : 0;
}

static void ring_put(struct ring *ring, uint32_t cursor, const void *data, size_t length)
{
	size_t at = cursor % RING_BYTES, first = RTE_MIN(length, RING_BYTES - at);

	if (!length)
		return;
	memcpy(ring->data + at, data, first);
	memcpy(ring->data, (const uint8_t *)data + first, length - first);
}

static void ring_get(const struct ring *ring, uint32_t cursor, void *data, size_t length)
{
	size_t at = cursor % RING_BYTES, first = RTE_MIN(length, RING_BYTES - at);

	memcpy(data, ring->data + at, first);
	memcpy((uint8_t *)data + first, ring->data, length - first);
}

static bool enqueue(struct ring *ring, uint32_t kind, const void *data, size_t length)
{
	uint32_t header[2] = {kind, length}, written = rvt_load(&ring->written);

	if (written - rvt_acquire(&ring->consumed) + FRAME_HEADER + length > RING_BYTES)
		return false;
	ring_put(ring, written, header, FRAME_HEADER);
	ring_put(ring, written + FRAME_HEADER, data, length);
	rvt_release(&ring->written, written + FRAME_HEADER + length);
	return true;
}

static bool dequeue(struct ring *ring, struct rvt_cable_frame *frame)
{
	uint32_t consumed = rvt_load(&ring->consumed);
	uint32_t waiting = rvt_acquire(&ring->written) - consumed;

	if (!waiting)
		return false;
	ring_get(ring, consumed, frame, FRAME_HEADER);
	if (frame->length > RVT_CABLE_MAX_FRAME || FRAME_HEADER + frame->length > waiting) {
		rvt_release(&ring->consumed, consumed + waiting); /* the sender wrote nonsense */
		return false;
	}
	ring_get(ring, consumed + FRAME_HEADER, frame->data, frame->length);
	rvt_release(&ring->consumed, consumed + FRAME_HEADER + frame->length);
	return true;
}

bool rvt_cable_send(struct rvt_cable *cable, uint32_t kind, const void *data, size_t length)
{
	if (length > RVT_CABLE_MAX_FRAME || !rvt_cable_peer(cable))
		return true;
	if (!cable->file) {
		RVT_NO_CANCEL();

		return kind != RVT_CABLE_PACKET || write(cable->fd, data, length) >= 0 ||
		       errno != EAGAIN;
	}
	return enqueue(&cable->file->ring[!rvt_cable_end(cable)][cable->station], kind, data,
		       length);
}

void rvt_cable_set_address(struct rvt_cable *cable, uint64_t address)
{
	if (cable->file && rvt_load(&cable->file->address[cable->station]) != address)
		rvt_store(&cable->file->address[cable->station], address);
}

bool rvt_cable_deliver(struct rvt_cable *cable, unsigned int end, uint64_t address,
		       const struct rvt_cable_frame *frame)
{
	struct cable_file *file = cable->file;
	bool found = false;

	for (unsigned int to = ENDS + end; file && to < count_stations(file); to += ENDS) {
		if (to == cable->station || !(rvt_acquire(&file->plugged[to]) & 1) ||
		    (address != RVT_CABLE_EVERYONE && address != rvt_load(&file->address[to])))
			continue;
		enqueue(&file->ring[to][cable->station], RVT_CABLE_PACKET, frame->data,
			frame->length);
		found = true;
	}
	return found;
}

bool rvt_cable_receive(struct rvt_cable *cable, struct rvt_cable_frame *frame)
{
	if (!cable->file) {
		RVT_NO_CANCEL();
		ssize_t length = read(cable->fd, frame->data, sizeof(frame->data));

		frame->kind = RVT_CABLE_PACKET;
		frame->length = length;
		return length > 0 && length <= RVT_CABLE_MAX_FRAME;
	}
	for (unsigned int count = count_stations(cable->file), i = 0; i < count; i++) {
		if (++cable->last_sender >= count) /* the senders take turns */
			cable->last_sender = 0;
		if (dequeue(&cable->file->ring[cable->station][cable->last_sender], frame))
			return true;
	}
	return false;
}
