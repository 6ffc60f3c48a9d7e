/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Two of UCX's defaults do not suit rvt, so getenv() supplies others where the user has set none.
 * In the environment itself, they would draw a warning or an error from the versions without them.
 */
#include "shim.h"

#include <stdlib.h>
#include <unistd.h>

/* Not the next getenv(): allocators and sanitizers call this before dlsym() works. */
static char *find_variable(const char *name)
{
	size_t length = strlen(name);

	for (char **entry = environ; length && entry && *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

static bool protocols_are_on(void)
{
	const char *value = find_variable("UCX_PROTO_ENABLE");

	return !value || !(strchr("nN0", *value) || !strcasecmp(value, "off"));
}

/* They came in UCX 1.19, and need its newer protocols. */
static bool has_endpoint_fences(void)
{
	void *library = dlmopen(LM_ID_BASE, "libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
	void (*get_version)(unsigned int *, unsigned int *, unsigned int *);
	unsigned int major = 0, minor = 0, release;

	if (!library)
		return false;
	get_version = dlsym(library, "ucp_get_version");
	if (get_version)
		get_version(&major, &minor, &release);
	dlclose(library);
	return (major > 1 || minor >= 19) && protocols_are_on();
}

static char *default_of(const char *name)
{
	/* By default a peer needs a route in the kernel, which may know nothing of rvt's port. */
	if (!strcmp(name, "UCX_IB_ROCE_REACHABILITY_MODE"))
		return "all";
	/* The default fence reads with a key that only mlx5 has, which fails the QP. */
	if (!strcmp(name, "UCX_FENCE_MODE") && has_endpoint_fences())
		return "ep_based";
	return NULL;
}

char *getenv(const char *name)
{
	return find_variable(name) ?: default_of(name);
}
