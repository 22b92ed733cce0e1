/*
 * The synthetic families of traces.
 */
#include <stdlib.h>

#include "mmtrace/mmtrace.h"
#include "util/util.h"

/*
 * Allocation under a budget, and pools of blocks.
 */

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

/*
 * Each function is a small imaginary program. A change to one changes the default suite.
 */

static void fill(struct workload *work, struct pool *pool, uint32_t count)
{
    while (pool->count < count && has_budget(work))
        allocate_into(work, pool, any_size(work));
}

/* The size of a list node or a short string: what keeps the blocks that matter apart. */
static uint64_t small_size(struct workload *work)
{
    return 16 + 8 * roll(work, 5);
}

static void churn(struct workload *work)
{
    struct pool live = {0};
    while (has_budget(work)) {
        fill(work, &live, work->lifetime);
        thin_out(work, &live, work->lifetime - 1 - (uint32_t)roll(work, work->lifetime / 64 + 1));
    }
    drain(work, &live);
}

/* The survivors of each phase pin down the memory that the next one needs. */
static void phases(struct workload *work)
{
    struct pool live = {0};
    while (has_budget(work)) {
        fill(work, &live, work->lifetime);
        thin_out(work, &live, work->lifetime / 8);
    }
    drain(work, &live);
}

/* Each phase leaves holes that are mostly too small for the next, whose sizes are larger. */
static void drift(struct workload *work)
{
    enum { PHASES = 6 };
    struct pool live[PHASES] = {{0}};
    for (uint64_t phase = 0; phase < PHASES; phase++) {
        uint64_t scale = 1 + phase * phase;
        while (live[phase].count < work->lifetime / (phase + 1) + 1 && has_budget(work))
            allocate_into(work, &live[phase], any_size(work) * scale);
        thin_out(work, &live[phase], live[phase].count * 2 / 3);
    }
    for (int phase = 0; phase < PHASES; phase++)
        drain(work, &live[phase]);
}

static void queue(struct workload *work)
{
    uint32_t oldest = work->next_id;
    while (has_budget(work)) {
        allocate(work, any_size(work));
        if (work->live_blocks > work->lifetime)
            release(work, oldest++);
    }
}

/* The holes are of use only to an allocator that kept the small blocks out from between them. */
static void alternate(struct workload *work)
{
    struct pool small = {0}, large = {0};
    uint64_t size = any_size(work);
    for (uint32_t i = 0; i < work->lifetime && has_budget(work); i += 2) {
        allocate_into(work, &small, size / 8 + 1);
        allocate_into(work, &large, size);
    }
    uint32_t holes = large.count;
    drain(work, &large);
    for (uint32_t i = 0; i < holes; i++)
        allocate_into(work, &large, size + size / 8 + 1);
    drain(work, &small);
    drain(work, &large);
}

/* Each pass asks for blocks as large as two of the last pass's, which it frees in either order. */
static void coalesce(struct workload *work)
{
    uint64_t size = any_size(work);
    uint32_t first = work->next_id, count = 0;
    for (; count < work->lifetime && has_budget(work); count++)
        allocate(work, size);

    for (int pass = 0; pass < 3 && count > 1; pass++, count /= 2) {
        uint32_t merged = work->next_id;
        size *= 2;
        for (uint32_t i = 0; i + 1 < count; i += 2) {
            uint32_t order = (uint32_t)roll(work, 2);
            release(work, first + i + order);
            release(work, first + i + 1 - order);
            allocate(work, size);
        }
        if (count % 2)
            release(work, first + count - 1);
        first = merged;
    }
    for (uint32_t id = first; id < work->next_id; id++)
        release(work, id);
}

/*
 * The sizes are the steps by which the block grows. Whether a small block lands in its way at a bad
 * moment is luck, so it starts afresh often enough for luck to even out.
 */
static void grow(struct workload *work)
{
    enum { STEPS_PER_LIFETIME = 16 };
    struct pool small = {0};
    uint64_t size = any_size(work);
    uint32_t block = allocate(work, size);
    for (uint32_t step = 0; step < STEPS_PER_LIFETIME * work->lifetime && has_budget(work);
         step++) {
        size += any_size(work);
        resize(work, block, size);
        allocate_into(work, &small, small_size(work));
        thin_out(work, &small, work->lifetime);
    }
    release(work, block);
    drain(work, &small);
}

/* Each grows by half until it holds its drawn size, is trimmed to that, and later is dropped. */
static void vectors(struct workload *work)
{
    struct vector {
        uint32_t id;
        uint64_t room, goal;
    } *all = must_calloc(work->lifetime, sizeof *all);

    while (has_budget(work)) {
        struct vector *vector = &all[roll(work, work->lifetime)];
        if (vector->room == vector->goal) {
            if (vector->room)
                release(work, vector->id);
            vector->goal = any_size(work);
            vector->room = small_size(work);
            vector->id = allocate(work, vector->room);
        } else {
            vector->room = vector->room < vector->goal ? vector->room * 3 / 2 : vector->goal;
            resize(work, vector->id, vector->room);
        }
    }
    free(all);
}

/* A search that looks at every block of about the right size looks at all the holes, each time. */
static void misfit(struct workload *work)
{
    struct pool pins = {0}, holes = {0}, larger = {0};
    uint64_t size = any_size(work);
    for (uint32_t i = 0; i < work->lifetime && has_budget(work); i++)
        allocate_into(work, i % 2 ? &pins : &holes, size);
    uint32_t count = holes.count;
    drain(work, &holes);

    for (uint32_t i = 0; i < count; i++)
        allocate_into(work, &larger, size + 16);
    drain(work, &larger);
    drain(work, &pins);
}

static void corner_case(struct workload *work, struct pool *live)
{
    uint64_t which = roll(work, 4);
    if (which == 0)
        add_free_null(&work->builder);
    else if (which == 1)
        allocate_into(work, live, 0);
    else if (which == 2)
        add_realloc(&work->builder, work->next_id++, 0);
    else {
        /* Born of realloc, and ended by it. */
        uint32_t id = work->next_id++;
        add_realloc(&work->builder, id, any_size(work));
        work->live_blocks++;
        if (work->builder.trace.count < work->budget) {
            add_realloc(&work->builder, id, 0);
            work->live_blocks--;
        }
    }
}

static void corners(struct workload *work)
{
    struct pool live = {0};
    while (has_budget(work)) {
        corner_case(work, &live);
        allocate_into(work, &live, any_size(work));
        thin_out(work, &live, work->lifetime);
    }
    drain(work, &live);
}

static void huge(struct workload *work)
{
    struct pool small = {0};
    for (uint32_t i = 0; i < work->lifetime && has_budget(work); i++)
        allocate_into(work, &small, small_size(work));
    uint32_t block = allocate(work, any_size(work));
    allocate_into(work, &small, small_size(work));
    release(work, block);
    while (has_budget(work)) {
        allocate_into(work, &small, small_size(work));
        thin_out(work, &small, work->lifetime);
    }
    drain(work, &small);
}

const struct family families[] = {
    {"churn", churn, "a steady number of live blocks, freed in random order",
     "power:8-200,24,40,power:64-16K", 100000, 1000, WEIGHT_BOTH},
    {"phases", phases, "blocks pile up, then seven in eight are freed at random", "1-32K", 5000,
     300, WEIGHT_BOTH},
    {"drift", drift, "sizes grow from phase to phase, and leave the old holes useless", "24-72",
     20000, 4000, WEIGHT_BOTH},
    {"queue", queue, "blocks are freed in the order of their birth", "power:32-4K", 100000, 300,
     WEIGHT_BOTH},
    {"alternate", alternate, "small and large by turns; the large give way to slightly larger",
     "200-900", 12000, 2000, WEIGHT_BOTH},
    {"coalesce", coalesce, "neighbours are freed, and asked for again as one block", "100-1000",
     30000, 128, WEIGHT_BOTH},
    {"grow", grow, "one block grows by realloc, in steps of SIZES, among small ones", "16-160",
     15000, 16, WEIGHT_BOTH},
    {"vectors", vectors, "many blocks grow by realloc at once, and are trimmed", "power:100-8K",
     50000, 600, WEIGHT_BOTH},
    {"misfit", misfit, "a long free list of blocks that are just too small", "130-230", 12000, 2000,
     WEIGHT_BOTH},
    {"corners", corners, "free(NULL), realloc(NULL, n) and sizes of 0", "power:1-2K", 1000, 30,
     WEIGHT_NONE},
    {"huge", huge, "one very large block among small ones", "20M", 40, 4, WEIGHT_NONE},
    {0},
};
