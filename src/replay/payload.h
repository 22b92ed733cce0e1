/*
 * The bytes that the checked pass keeps in each block. They repeat one random sequence, which each
 * block enters at its own phase, so filling and checking are memcpy and memcmp from the cache.
 */
#ifndef REPLAY_PAYLOAD_H
#define REPLAY_PAYLOAD_H

#include <stddef.h>
#include <stdint.h>

#define PAYLOAD_INTACT SIZE_MAX

/* The phase of a block that this request allocates afresh. realloc keeps the old block's. */
uint16_t payload_phase(uint32_t request);

/* Fills the block from offset `from` up to offset `to`. */
void payload_fill(unsigned char *block, uint16_t phase, size_t from, size_t to);

/* The offset of the first of `size` bytes that has changed, or PAYLOAD_INTACT. */
size_t payload_damage(const unsigned char *block, uint16_t phase, size_t size);

#endif
