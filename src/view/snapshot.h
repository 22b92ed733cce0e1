/*
 * The blocks that are live at one moment of a history, in address order.
 */
#ifndef VIEW_SNAPSHOT_H
#define VIEW_SNAPSHOT_H

#include "view/history.h"

struct extent {
    uint32_t offset, size; /* of the payload */
    uint32_t request;
};

struct snapshot {
    struct extent *blocks; /* they overlap only at a failure, or with a size of 0 */
    uint32_t count;
    uint32_t moment;
    uint64_t heap_bytes;

    /* Of all blocks so far, live or not. Their request is NO_BLOCK before there is one. */
    struct extent lowest, highest;
};

/* `heap_bytes` is the heap's size at that moment. */
struct snapshot take_snapshot(const struct history *history, uint32_t moment, uint64_t heap_bytes);
void snapshot_free(struct snapshot *snapshot);

static inline struct extent extent_of(const struct history *history, uint32_t request)
{
    return (struct extent){offset_of(history, request),
                           (uint32_t)history->trace->requests[request].size, request};
}

static inline uint64_t end_of(struct extent block)
{
    return (uint64_t)block.offset + block.size;
}

#endif
