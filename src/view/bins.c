#include "view/bins.h"

#include <stdlib.h>

#include "base/common.h"
#include "view/footprint.h"

struct bins bins_new(uint64_t heap_bytes, uint32_t most)
{
    uint64_t width = aligned(heap_bytes > most ? (heap_bytes + most - 1) / most : 1);
    uint32_t count = (uint32_t)((heap_bytes + width - 1) / width);
    return (struct bins){must_calloc(count, sizeof(int64_t)), count, width};
}

void bins_free(struct bins *bins)
{
    free(bins->used);
}

void bins_cover(struct bins *bins, uint64_t start, uint64_t end, int sign)
{
    for (uint64_t bin = start / bins->width; start < end && bin < bins->count; bin++) {
        uint64_t stop = (bin + 1) * bins->width < end ? (bin + 1) * bins->width : end;
        bins->used[bin] += sign * (int64_t)(stop - start);
        start = stop;
    }
}
