/* SPDX-License-Identifier: BSD-3-Clause */
/* The engine that authenticates firmware. A digest stands in for RSA: see files.c. */
#include "models/hfi/chip.h"

enum {
	RSA_IDLE,
	RSA_ACTIVE,
	RSA_DONE,
	RSA_FAILED
};

void rvt_hfim_digest(struct chip *chip, enum image target, uint32_t word)
{
	struct security *security = &chip->security;

	if (security->target != target)
		RULE(chip, security->preloaded == 16, "firmware arrives before its header");
	security->target = target;
	security->digest = rvt_hfim_mix(security->digest, &word, sizeof(word));
}

static bool signature_holds(struct chip *chip)
{
	uint64_t digest = chip->security.digest;

	digest = rvt_hfim_mix(digest, &CSR(chip, RSA_MODULUS), 256);
	digest = rvt_hfim_mix(digest, &CSR(chip, RSA_R2), 256);
	digest = rvt_hfim_mix(digest, &CSR(chip, RSA_MU), 8);
	for (unsigned int i = 0; i < 32; i++)
		if (CSR(chip, RSA_SIGNATURE + 8 * i) != rvt_hfim_signature_word(digest, i))
			return false;
	return chip->security.claimed == chip->security.target;
}

void rvt_hfim_security_written(struct chip *chip, uint32_t offset, uint64_t old)
{
	struct security *security = &chip->security;
	uint64_t value = CSR(chip, offset);

	if (offset == SHA_PRELOAD) {
		if (security->preloaded % 16 == 0)
			*security = (struct security){.status = security->status};
		if (++security->preloaded == 2)
			security->claimed = value >> 32;
		security->digest = rvt_hfim_mix(security->digest, &value, sizeof(value));
	} else if (value == 1) {
		security->status = RSA_IDLE;
	} else if (RULE(chip, value == 2 && old == 1, "the RSA engine is started without INIT")) {
		RULE(chip, security->target != IMAGE_8051 || CSR(chip, FW_CTRL) & 2,
		     "the 8051's firmware is authenticated before it is declared loaded");
		security->status = RSA_ACTIVE;
		security->delay = 2;
	}
}

void rvt_hfim_security_read(struct chip *chip, uint32_t offset)
{
	struct security *security = &chip->security;

	if (security->status == RSA_ACTIVE && !--security->delay) {
		security->status = signature_holds(chip) ? RSA_DONE : RSA_FAILED;
		if (security->status == RSA_DONE)
			security->authenticated = security->target;
		else
			rvt_hfim_error(chip, MISC_ERRORS, BIT(5), SOURCE_MISC_ERROR);
		chip->core.loaded |= security->authenticated == IMAGE_8051;
	}
	CSR(chip, offset) = (CSR(chip, offset) & 3) | security->status << 2;
}
