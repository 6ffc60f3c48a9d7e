/* SPDX-License-Identifier: BSD-3-Clause */
/* Big-endian fields of up to 8 bytes, for the packets of the models. */
#ifndef RVT_MODELS_PCI_BYTES_H
#define RVT_MODELS_PCI_BYTES_H

#include <stdint.h>

static inline uint64_t get_be(const uint8_t *bytes, unsigned int size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | *bytes++;
	return value;
}

/** Returns the byte after the field. */
static inline uint8_t *put_be(uint8_t *bytes, unsigned int size, uint64_t value)
{
	while (size--)
		*bytes++ = value >> 8 * size;
	return bytes;
}

#endif
