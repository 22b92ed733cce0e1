/*
 * Counts the bytes that are in use in each of a row of equal stretches of the heap.
 */
#ifndef VIEW_BINS_H
#define VIEW_BINS_H

#include <stdint.h>

struct bins {
    int64_t *used;
    uint32_t count;
    uint64_t width; /* in bytes */
};

/* At most `most` of them, which together hold `heap_bytes`. */
struct bins bins_new(uint64_t heap_bytes, uint32_t most);
void bins_free(struct bins *bins);

/* `sign` is 1 to add those bytes, and -1 to take them away. Any past the last bin are ignored. */
void bins_cover(struct bins *bins, uint64_t start, uint64_t end, int sign);

#endif
