/*
 * Estimates how much of the heap a payload of each size takes up, with its tags and its rounding,
 * from nothing but the addresses that the allocator returned.
 *
 * The distance from one payload to another that is live with it is at least the first one's
 * footprint, and is exactly that when they are neighbours. So the least distance seen is the
 * answer, once there is reason to think that it has no hole in it.
 */
#ifndef VIEW_FOOTPRINT_H
#define VIEW_FOOTPRINT_H

#include "mm.h"
#include "trace/id_map.h"
#include "view/snapshot.h"

struct footprints {
    struct size_facts *sizes;
    uint32_t count;
    struct id_map index; /* from a size to its place in `sizes`, plus 1 */
    uint64_t tag_bytes;  /* the least that was ever seen between two payloads */
    uint64_t prologue;   /* what the allocator keeps below every block, tables included */
    uint64_t least_hole; /* anything smaller is too small to be a free block */
};

struct footprints learn_footprints(const struct history *history, const struct snapshot *peak);
struct footprints learn_at_peak(const struct history *history); /* takes the snapshot itself */
void footprints_free(struct footprints *footprints);

/* At least aligned(size). */
uint64_t footprint_of(struct footprints *footprints, uint32_t size);

static inline uint64_t aligned(uint64_t bytes)
{
    return (bytes + MM_ALIGNMENT - 1) / MM_ALIGNMENT * MM_ALIGNMENT;
}

#endif
