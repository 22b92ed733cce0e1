/*
 * What a synthetic program is written with. A workload has a budget of requests, and keeps back
 * enough of it to free what is live. Once the rest is spent, its calls do nothing, so a family need
 * not check after each one.
 */
#ifndef MMTRACE_WORKLOAD_H
#define MMTRACE_WORKLOAD_H

#include "mmtrace/sizes.h"
#include "trace/build.h"

/* Ids of live blocks, in no lasting order. Start with: struct pool pool = {0}; */
struct pool {
    uint32_t *ids;
    uint32_t count, room;
};

struct workload {
    struct builder builder;
    struct random random;
    struct sizes sizes;
    uint32_t budget;
    uint32_t lifetime; /* about how many allocations a block outlives */
    uint32_t next_id, live_blocks;
};

bool has_budget(const struct workload *work);

/* From 0 to `bound` - 1. C does not say which argument is computed first: draw once a statement. */
uint64_t roll(struct workload *work, uint64_t bound);
uint64_t any_size(struct workload *work);

/* Returns the new block's id. */
uint32_t allocate(struct workload *work, uint64_t size);
void resize(struct workload *work, uint32_t id, uint64_t size);
void release(struct workload *work, uint32_t id);

void allocate_into(struct workload *work, struct pool *pool, uint64_t size);

/* Frees blocks picked at random until only `kept` are left. */
void thin_out(struct workload *work, struct pool *pool, uint32_t kept);

/* Frees every block, and the pool's own memory. It can be used again. */
void drain(struct workload *work, struct pool *pool);

/* Frees what is still live, and ends the workload. */
struct trace workload_finish(struct workload *work);

#endif
