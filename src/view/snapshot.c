#include "view/snapshot.h"

#include <stdlib.h>

#include "base/common.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const struct extent *from, struct extent *to, uint32_t count, int shift)
{
    uint32_t next[DIGITS + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        next[(from[i].offset >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (uint32_t i = 0; i < count; i++)
        to[next[(from[i].offset >> shift) % DIGITS]++] = from[i];
}

/* A radix sort, since every run does this for every trace, and qsort is several times slower. */
static void sort_by_offset(struct snapshot *snapshot)
{
    struct extent *spare = must_calloc(snapshot->count, sizeof *spare);
    for (int shift = 0; snapshot->heap_bytes >> shift != 0; shift += DIGIT_BITS) {
        struct extent *unsorted = snapshot->blocks;
        sort_by_digit(unsorted, spare, snapshot->count, shift);
        snapshot->blocks = spare;
        spare = unsorted;
    }
    free(spare);
}

static void note_extremes(struct snapshot *snapshot, struct extent block)
{
    if (snapshot->lowest.request == NO_BLOCK || block.offset < snapshot->lowest.offset)
        snapshot->lowest = block;
    if (end_of(block) >= end_of(snapshot->highest))
        snapshot->highest = block;
}

struct snapshot take_snapshot(const struct history *history, uint32_t moment, uint64_t heap_bytes)
{
    struct snapshot snapshot = {
        .blocks = must_resize(NULL, moment, sizeof *snapshot.blocks),
        .moment = moment,
        .lowest.request = NO_BLOCK,
        .highest.request = NO_BLOCK,
    };
    bool *is_gone = must_calloc(moment, sizeof *is_gone);

    /* Backwards, so that a block's end is known by the time that it is met. */
    for (uint32_t request = moment; request-- > 0;) {
        uint32_t origin = history->trace->requests[request].origin;
        if (origin != NO_BLOCK)
            is_gone[origin] = true;
        if (!is_placed(history, request))
            continue;
        struct extent block = extent_of(history, request);
        note_extremes(&snapshot, block);
        if (!is_gone[request])
            snapshot.blocks[snapshot.count++] = block;
    }
    free(is_gone);

    /* The size is a worker's claim, and the blocks are the evidence. */
    uint64_t reach = end_of(snapshot.highest);
    snapshot.heap_bytes = heap_bytes > reach ? heap_bytes : reach;
    sort_by_offset(&snapshot);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    free(snapshot->blocks);
    *snapshot = (struct snapshot){0};
}
