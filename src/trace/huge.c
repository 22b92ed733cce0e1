/*
 * Traces whose sizes and offsets do not fit in 32 bits. They are built in, so that every course and
 * every bundle has them. None makes realloc copy more than a few bytes.
 */
#include <stdlib.h>

#include "trace/trace.h"
#include "util/util.h"

#define GIB ((uint64_t)1 << 30)

/* Each large size is small, or zero, once it is cut to 32 bits. */
static void write_blocks(struct builder *builder)
{
    static const uint64_t sizes[] = {4 * GIB + 64, 4 * GIB, 8 * GIB - 8, 16 * GIB + 1000};
    for (uint64_t i = 0; i < COUNT_OF(sizes); i++) {
        add_malloc(builder, 2 * i, sizes[i]);
        add_malloc(builder, 2 * i + 1, 24);
    }
    for (uint64_t i = 0; i < COUNT_OF(sizes); i++) {
        add_free(builder, 2 * i);
        add_malloc(builder, 2 * i, sizes[i] / 2 + 40);
        add_realloc(builder, 2 * i, 100);
        add_realloc(builder, 2 * i + 1, sizes[i]);
    }
    for (uint64_t id = 0; id < 2 * COUNT_OF(sizes); id++)
        add_free(builder, id);
}

/*
 * Every request fits in an int, but the heap passes 64 GiB, which is as far as a 32-bit count of
 * 16-byte units reaches. At the end its blocks merge into one.
 */
static void write_heap(struct builder *builder)
{
    enum { GROUPS = 80, GROUP = 4 };
    for (uint64_t id = 0; id < GROUPS * GROUP; id++)
        add_malloc(builder, id, id % GROUP == 0 ? GIB : 5000 + id);
    for (uint64_t id = 2; id < GROUPS * GROUP; id += GROUP)
        add_free(builder, id);
    for (uint64_t id = 2; id < GROUPS * GROUP; id += GROUP)
        add_malloc(builder, id, 4000);
    for (uint64_t id = 0; id < GROUPS * GROUP; id++)
        add_free(builder, id);
    for (uint64_t id = 0; id < GROUPS; id++)
        add_malloc(builder, id, GIB);
}

/* Sizes of every magnitude, freed at random. */
static void write_mix(struct builder *builder)
{
    enum { REQUESTS = 1500, IDS = 200 };
    struct random random = {0};
    while (builder->trace.count < REQUESTS) {
        uint64_t id = random_below(&random, IDS);
        uint64_t bound = MAX_HUGE_SIZE >> random_below(&random, 32);
        if (!add_free(builder, id))
            add_malloc(builder, id, 1 + random_below(&random, bound));
    }
}

void suite_add_huge(struct suite *suite)
{
    static const struct {
        const char *name;
        void (*write)(struct builder *builder);
    } traces[] = {
        {"huge-blocks.rep", write_blocks},
        {"huge-heap.rep", write_heap},
        {"huge-mix.rep", write_mix},
    };
    for (size_t i = 0; i < COUNT_OF(traces); i++) {
        struct builder builder = builder_start(traces[i].name, WEIGHT_NONE);
        traces[i].write(&builder);
        suite->traces = make_room(suite->traces, suite->count, sizeof *suite->traces);
        suite->traces[suite->count++] = builder_finish(&builder);
    }
}

/* Ordinary sizes stay as they are, and the order of any two sizes is kept. */
static uint64_t scale_size(uint64_t size, unsigned shift)
{
    enum { MAX_ORDINARY = 1 << 20 };
    return size <= MAX_ORDINARY ? size : MAX_ORDINARY + ((size - MAX_ORDINARY) >> shift);
}

static unsigned choose_shift(const struct trace *trace, uint64_t max_peak)
{
    unsigned shift = 0;
    while (trace->peak_bytes >> shift > max_peak)
        shift++;
    for (uint32_t i = 0; i < trace->count; i++)
        while (scale_size(trace->requests[i].size, shift) > MAX_HUGE_SIZE)
            shift++;
    return shift;
}

void trace_scale_to_fit(struct trace *trace, uint64_t max_peak)
{
    unsigned shift = choose_shift(trace, max_peak);
    if (shift == 0)
        return;
    struct builder builder = builder_start(trace->path, trace->weight);
    for (uint32_t i = 0; i < trace->count; i++) {
        struct request request = trace->requests[i];
        request.size = scale_size(request.size, shift);
        builder.line = request.line;
        add_request(&builder, &request);
    }
    trace_free(trace);
    *trace = builder_finish(&builder);
    trace->scale_shift = shift;
}
