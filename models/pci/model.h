/* SPDX-License-Identifier: BSD-3-Clause */
/**
 * @file
 * A card model as one PCI function.
 *
 * A card's directory fills a struct rvt_model_type. This directory gives it config space, MSI-X,
 * DMA, options and a cable. A *host* carries it: the PCI bus in the same process, the QEMU adapter,
 * or a test. The host serialises every call, so a model needs no lock, and it never blocks.
 */
#ifndef RVT_MODELS_PCI_MODEL_H
#define RVT_MODELS_PCI_MODEL_H

#include "models/pci/cable.h"
#include "util/base.h"
#include "util/log.h"

#define RVT_MODEL_CONFIG_SIZE 256 /* QEMU's proxy forwards no more */
#define RVT_MODEL_BARS 6
#define RVT_MODEL_PM_CAP 0x40
#define RVT_MODEL_EXPRESS_CAP 0x70
#define RVT_MODEL_MSIX_CAP 0xb0
#define RVT_MODEL_MAX_VECTORS 256

struct rvt_model;

/** A number that "name=value" sets. A table of them ends with a row that has no name. */
struct rvt_model_option {
	const char *name;
	size_t offset; /* of a uint64_t in model->priv */
	uint64_t fallback;
	const char *help;
};

/** What config space shows. Its capabilities are PM, PCI Express (with FLR) and MSI-X. */
struct rvt_model_identity {
	uint16_t vendor, device, subsystem_vendor, subsystem;
	uint32_t class_code; /* class, subclass, interface */
	uint8_t revision;
	uint8_t link_speed, link_width;	   /* 3 and 16 mean 8 GT/s x16 */
	uint64_t bar_size[RVT_MODEL_BARS]; /* 64-bit memory BARs, so only the even ones */
	uint16_t vectors;
	uint8_t msix_bar; /* the table and the pending bits there never reach read() or write() */
	uint32_t msix_table, msix_pending;
};

enum rvt_model_reset {
	RVT_MODEL_POWER_ON, /* after create(), and when a guest machine is reset */
	RVT_MODEL_FUNCTION_RESET,
};

/** What the host does about PCIe AtomicOps. */
enum rvt_model_atomics {
	RVT_MODEL_NO_ATOMICS,
	RVT_MODEL_ATOMICS_ROUTED,  /* a driver may enable them */
	RVT_MODEL_ATOMICS_ENABLED, /* as a hypervisor does, whose guest sees no root port */
};

/** A kind of card. The one in models/NAME is called rvt_NAME_model. */
struct rvt_model_type {
	const char *name; /* that of the driver which "pci=model" gives it to */
	struct rvt_model_identity identity;
	const struct rvt_model_option *options;
	size_t priv_size;
	bool single_function; /* so it shares its end of a cable with no other */

	/** Optional. Options are set and the cable is in. May change model->identity. */
	int (*create)(struct rvt_model *model);

	/** Optional. May record what the driver left behind as violations. */
	void (*destroy)(struct rvt_model *model);

	/** Config space and the MSI-X table have just been reset. */
	void (*reset)(struct rvt_model *model, enum rvt_model_reset kind);

	/** Optional. The bridge above resets the link. A function reset follows. */
	void (*bus_reset)(struct rvt_model *model);

	/** Optional. A word of config space beyond the first 256 bytes. No guest can reach those.
	 */
	uint32_t (*extended_read)(struct rvt_model *model, unsigned int offset);
	void (*extended_write)(struct rvt_model *model, unsigned int offset, uint32_t value);

	/** A BAR access of 1, 2, 4 or 8 bytes: aligned, in range, and with memory space enabled. */
	uint64_t (*read)(struct rvt_model *model, unsigned int bar, uint64_t offset,
			 unsigned int size);
	void (*write)(struct rvt_model *model, unsigned int bar, uint64_t offset, unsigned int size,
		      uint64_t value);

	/**
	 * Does a bounded amount of the card's own work, and returns 0 if there was none. Hosts call
	 * it very often, on a driver's poll path: keep it cheap when idle, and out of the kernel.
	 */
	unsigned int (*step)(struct rvt_model *model, uint64_t now);

	/** Optional. rvt_model_set() has changed options of a running model: faults, mostly. */
	void (*options_changed)(struct rvt_model *model);

	/** Optional. A file that stands in for /lib/firmware/@p name, from malloc(); or NULL. */
	void *(*firmware)(struct rvt_model *model, const char *name, size_t *size);
};

/** The machine round a model. */
struct rvt_model_host {
	/**
	 * The memory at @p iova, with *length cut to what is contiguous. NULL is a fault; with
	 * *length at 0, it means that the pages are mapped for DMA but have left the process.
	 */
	void *(*translate)(struct rvt_model_host *host, uint64_t iova, size_t *length, bool write);

	/** Optional. Delivers an MSI-X message. */
	void (*interrupt)(struct rvt_model_host *host, uint64_t address, uint32_t data);
};

struct rvt_model {
	const struct rvt_model_type *type;
	struct rvt_model_host *host;
	void *priv; /* priv_size bytes: zeroed, but for the options */
	struct rvt_model_identity identity;
	struct rvt_cable *cable; /* NULL if the card is alone; its port must still come up */
	uint64_t now;		 /* nanoseconds, as of the last step */

	/* Options that every model has. */
	uint64_t seed;	   /* "seed" */
	uint64_t loss_ppm; /* "loss_ppm": see rvt_model_loses() */
	uint64_t quiet;	   /* "quiet": violations are expected, so do not log them */
	uint64_t absent;   /* "absent": the card reads all ones, ignores writes and does no work */
	uint64_t atomics;  /* "atomics": an enum rvt_model_atomics */
	uint64_t card;	   /* "card": for rvt_cable_share() */
	uint64_t trace;	   /* "trace": a file descriptor for rvt_model_trace(), or 0 */
	uint64_t random;   /* state for rvt_random(), from the seed */

	/* For tests to read. */
	uint64_t bar_reads, bar_writes, config_reads;
	unsigned int violations;
	char first_violation[256];

	/* A model may read config space, and change read-only fields of it. */
	uint8_t config[RVT_MODEL_CONFIG_SIZE];
	uint8_t config_writable[RVT_MODEL_CONFIG_SIZE];
	uint32_t msix_table[RVT_MODEL_MAX_VECTORS][4];
	uint64_t msix_pending[RVT_MODEL_MAX_VECTORS / 64];
};

/** The models of this build, ending in NULL. The build generates this list. */
extern const struct rvt_model_type *const rvt_model_types[];

/* For models. */

/** Records and logs something that a driver must not do. Any of these fails a test. */
RVT_PRINTF(2) void rvt_model_violation(struct rvt_model *model, const char *format, ...);

/**
 * Adds a line to the trace, if there is one. Register accesses are traced already. A model adds
 * what they mean, such as a command, without the ids and addresses that differ from run to run.
 */
RVT_PRINTF(2) void rvt_model_trace(struct rvt_model *model, const char *format, ...);

/**
 * DMA. A fault, or bus mastering being off, is a violation; a failed read gives all ones. It also
 * fails on pages that the program has taken away, since no model can pin them as VFIO does.
 */
bool rvt_model_dma_read(struct rvt_model *model, uint64_t iova, void *data, size_t length);

/**
 * Writes become visible in the order of the calls, and an aligned one of 1, 2, 4 or 8 bytes all at
 * once. So a phase or valid field goes last, in a call of its own.
 */
bool rvt_model_dma_write(struct rvt_model *model, uint64_t iova, const void *data, size_t length);

/** One PCIe AtomicOp on the aligned word at @p iova, as rvt_try_atomic(). */
bool rvt_model_dma_atomic(struct rvt_model *model, uint64_t iova, bool add, uint64_t operand,
			  uint64_t *old);

/** Sends an MSI-X message, or leaves it pending while masked. Nothing, with MSI-X disabled. */
void rvt_model_interrupt(struct rvt_model *model, unsigned int vector);

bool rvt_model_is_bus_master(const struct rvt_model *model);

/** True @p ppm times in a million, by the seed. */
bool rvt_model_chance(struct rvt_model *model, uint64_t ppm);

/** Draws whether "loss_ppm" takes the packet that the model is about to send. */
bool rvt_model_loses(struct rvt_model *model);

/* For hosts. */

/** NULL, through rvt_fail(), if there is none. */
const struct rvt_model_type *rvt_model_find(const char *name);

/**
 * Powers a model on. @p options is "name=value,..." or, as a device spec must write it,
 * "name:value+...". @p cable is for rvt_cable_plug(). Either may be NULL or empty.
 * Returns NULL through rvt_fail().
 */
struct rvt_model *rvt_model_create(const struct rvt_model_type *type, struct rvt_model_host *host,
				   const char *options, const char *cable);

/** Returns the number of violations in its whole life. */
unsigned int rvt_model_destroy(struct rvt_model *model);

/** Changes options while it runs: all of them, or with an error none. A bare name means 1. */
int rvt_model_set(struct rvt_model *model, const char *options);

void rvt_model_reset(struct rvt_model *model, enum rvt_model_reset kind);
unsigned int rvt_model_step(struct rvt_model *model, uint64_t now);

uint32_t rvt_model_config_read(struct rvt_model *model, unsigned int offset, unsigned int size);
void rvt_model_config_write(struct rvt_model *model, unsigned int offset, unsigned int size,
			    uint32_t value);
uint64_t rvt_model_read(struct rvt_model *model, unsigned int bar, uint64_t offset,
			unsigned int size);
void rvt_model_write(struct rvt_model *model, unsigned int bar, uint64_t offset, unsigned int size,
		     uint64_t value);

/** Violations by every model that this process has had, but for quiet ones: for a harness. */
unsigned int rvt_model_violations(void);

#endif
