/* SPDX-License-Identifier: BSD-3-Clause */
/* Device specs: "driver,key=value,...". Each key is declared once, in a table of options. */
#ifndef RVT_CORE_SPEC_H
#define RVT_CORE_SPEC_H

#include "rvt.h"

#define RVT_MAX_ENGINES 16
#define RVT_OPTION_TEXT_MAX 256

enum rvt_option_type {
	RVT_OPTION_TEXT,     /* char[RVT_OPTION_TEXT_MAX]; at most max characters, if max is set */
	RVT_OPTION_NUMBER,   /* uint64_t from min to max */
	RVT_OPTION_FRACTION, /* double from 0 to 1 */
	RVT_OPTION_CHOICE,   /* unsigned int: the index in choices */
	RVT_OPTION_CPUS,     /* struct rvt_cpu_list */
};

/** One key. A table of them ends with a row that has no name. */
struct rvt_option {
	const char *name;
	enum rvt_option_type type;
	size_t offset;	      /* of the value, which stays zero if nothing sets it */
	const char *fallback; /* the default, as a user would type it */
	const char *help;     /* completes "KEY= takes ..." */
	uint64_t min, max;
	const char *const *choices; /* ends in NULL */
};

/** "3", "2-5", "[2,4-5]" or "none". */
struct rvt_cpu_list {
	bool none;
	unsigned int count;
	int cpu[RVT_MAX_ENGINES];
};

/** The keys that every driver takes. */
struct rvt_settings {
	char name[RVT_OPTION_TEXT_MAX];
	char pcap[RVT_OPTION_TEXT_MAX]; /* the driver writes it: only it sees whole frames */
	unsigned int progress;		/* enum rvt_progress_mode */
	unsigned int single_thread;
	unsigned int congestion;
	unsigned int opfn; /* enum rvt_opfn_setting */
	struct rvt_cpu_list lcores;
	uint64_t engines;
	uint64_t mtu; /* the largest path MTU in bytes; 0 leaves it to the driver */
	uint64_t seed;
	double loss;
};

struct rvt_driver;

/** The listed driver that @p spec begins with. */
const struct rvt_driver *rvt_spec_driver(const char *spec);

/** Fills @p settings and the driver's options in @p priv. Both start zeroed. */
int rvt_spec_parse(const char *spec, const struct rvt_driver *driver, struct rvt_settings *settings,
		   void *priv);

#endif
