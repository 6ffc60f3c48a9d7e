/* SPDX-License-Identifier: BSD-3-Clause */
#include "specs.h"

#include "util/log.h"

#include <errno.h>
#include <string.h>

static int add_spec(struct rvt_preload_specs *specs, const char *spec)
{
	char name[IBV_SYSFS_NAME_MAX];
	int error = rvt_check_spec(spec, name);

	if (error)
		return error;
	for (int i = 0; i < specs->count; i++)
		if (!strcmp(specs->name[i], name))
			return rvt_fail(EEXIST, "two devices are named %s: give '%s' a name=", name,
					spec);
	if (specs->count == RVT_PRELOAD_MAX_DEVICES)
		return rvt_fail(E2BIG, "cannot list '%s': name at most %d devices", spec,
				specs->count);
	specs->spec[specs->count] = spec;
	memcpy(specs->name[specs->count++], name, sizeof(name));
	return 0;
}

int rvt_preload_split(char *list, struct rvt_preload_specs *specs)
{
	int error = 0;
	char *rest;

	specs->count = 0;
	for (char *spec = strtok_r(list, ";", &rest); spec; spec = strtok_r(NULL, ";", &rest))
		error = add_spec(specs, spec) ?: error;
	return error;
}
