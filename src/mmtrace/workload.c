/*
 * Allocation under a budget, and pools of blocks.
 */
#include "mmtrace/workload.h"

#include <stdlib.h>

#include "base/common.h"

bool has_budget(const struct workload *work)
{
    return work->builder.trace.count + work->live_blocks < work->budget;
}

uint64_t roll(struct workload *work, uint64_t bound)
{
    return random_below(&work->random, bound);
}

uint64_t any_size(struct workload *work)
{
    return draw_size(&work->sizes, &work->random);
}

uint32_t allocate(struct workload *work, uint64_t size)
{
    if (!has_budget(work))
        return NO_BLOCK;
    add_malloc(&work->builder, work->next_id, size);
    work->live_blocks++;
    return work->next_id++;
}

void resize(struct workload *work, uint32_t id, uint64_t size)
{
    if (has_budget(work))
        add_realloc(&work->builder, id, size);
}

void release(struct workload *work, uint32_t id)
{
    if (id != NO_BLOCK && work->builder.trace.count < work->budget && add_free(&work->builder, id))
        work->live_blocks--;
}

void allocate_into(struct workload *work, struct pool *pool, uint64_t size)
{
    if (!has_budget(work))
        return;
    if (pool->count == pool->room) {
        pool->room = 2 * pool->room + 1;
        pool->ids = must_resize(pool->ids, pool->room, sizeof *pool->ids);
    }
    pool->ids[pool->count++] = allocate(work, size);
}

void thin_out(struct workload *work, struct pool *pool, uint32_t kept)
{
    while (pool->count > kept) {
        uint32_t *victim = &pool->ids[roll(work, pool->count)];
        release(work, *victim);
        *victim = pool->ids[--pool->count];
    }
}

void drain(struct workload *work, struct pool *pool)
{
    thin_out(work, pool, 0);
    free(pool->ids);
    *pool = (struct pool){0};
}

struct trace workload_finish(struct workload *work)
{
    for (uint32_t id = 0; id < work->next_id; id++)
        release(work, id);
    return builder_finish(&work->builder);
}
