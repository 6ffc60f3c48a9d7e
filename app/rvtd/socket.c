/* SPDX-License-Identifier: BSD-3-Clause */
/* The socket file, whose permissions say who may be a client. */
#include "app/rvtd/rvtd.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int rvtd_clear_socket(const char *path)
{
	struct shm_name name;
	struct ucred holder;
	struct stat file;
	int fd;

	if (lstat(path, &file))
		return 0;
	if (!S_ISSOCK(file.st_mode))
		return rvt_fail(EEXIST, "cannot listen on %s: it exists and is no socket", path);
	rvt_shm_path_name(path, &name);
	fd = rvt_shm_call(&name, &holder);
	if (fd >= 0) {
		close(fd);
		return rvt_fail(EADDRINUSE,
				"process %d already serves %s. Stop it, or choose another --socket",
				holder.pid, path);
	}
	if (fd != -ECONNREFUSED)
		return rvt_fail(-fd, "cannot tell whether %s is in use: %s", path, strerror(-fd));
	return unlink(path) ? rvt_fail(errno, "cannot remove the stale socket %s: %m", path) : 0;
}

static int make_directory(const char *path)
{
	char copy[RVTD_TEXT_MAX];

	snprintf(copy, sizeof(copy), "%s", path);
	return mkdir(dirname(copy), 0755) && errno != EEXIST ? errno : 0;
}

/* Programs that opened shm before there was an rvtd look for one when they are called. */
static void call_devices(const char *path)
{
	char usual[RVTD_TEXT_MAX];

	rvt_shm_default_uplink(usual, sizeof(usual));
	for (uint16_t block = 1; !strcmp(path, usual) && shm_block_is_usable(block); block++)
		rvtd_is_vacant(block);
}

int rvtd_listen(struct rvtd *rvtd)
{
	const struct rvtd_config *config = rvtd->config;
	mode_t mask = umask(0);
	int error = make_directory(config->socket);
	struct shm_channel *listener;
	struct shm_name name;

	/* Nobody else can connect until the group is right. */
	umask(0177);
	rvt_shm_path_name(config->socket, &name);
	if (!error)
		error = rvt_shm_hub_listen(&rvtd->hub, &name, &listener);
	umask(mask);
	if (error)
		return rvt_fail(error, "cannot listen on %s: %s. Choose another --socket",
				config->socket, strerror(error));
	rvtd->listening = true;
	if (config->group != RVTD_NO_GROUP &&
	    (lchown(config->socket, -1, config->group) || chmod(config->socket, 0660)))
		return rvt_fail(errno,
				"cannot give %s to group %u: %m. rvtd must be a member of it",
				config->socket, config->group);
	error = rvtd_open_blocks(rvtd->block, config->socket);
	if (!error)
		call_devices(config->socket);
	return error;
}
