/*
 * Checks where blocks are put: alignment, heap bounds and overlap. It keeps one bit for each
 * MM_ALIGNMENT bytes of heap, so a check costs the same however many blocks are live.
 */
#ifndef REPLAY_PLACEMENT_H
#define REPLAY_PLACEMENT_H

#include <stdbool.h>
#include <stdint.h>

#include "replay/fault.h"
#include "trace/trace.h"

struct placement {
    uint64_t *taken;
    size_t bytes;
};

/* For a heap of at most `heap_limit` bytes. */
struct placement placement_new(uint64_t heap_limit);
void placement_free(struct placement *placement);

/* Takes the block's bytes, or says what is wrong with it. NULL will do for a size of 0. */
enum fault_kind placement_claim(struct placement *placement, uintptr_t address, uint64_t size,
                                uint64_t heap_bytes);

/* Gives back a block that was claimed. */
void placement_release(struct placement *placement, uintptr_t address, uint64_t size);

static inline bool blocks_overlap(uintptr_t a, uint64_t a_size, uintptr_t b, uint64_t b_size)
{
    return a_size > 0 && b_size > 0 && a < b + b_size && b < a + a_size;
}

/* Checks a whole pass after the fact. `layout` holds what each request returned. */
struct fault verify_layout(const struct trace *trace, const uintptr_t *layout, uint64_t heap_bytes);

#endif
