/*
 * Delta debugging: try to do without a stretch of the trace, first long stretches and then ever
 * shorter ones. There are three ways to do without one, and each undoes what stalls the others.
 */
#include "explain/shrink.h"

#include <stdlib.h>

#include "trace/build.h"
#include "trace/lineage.h"

enum cut_kind {
    CUT_LINEAGES, /* blocks go whole, so the heap is as tidy as it was */
    CUT_REQUESTS, /* frees and reallocs go too, and their blocks stay */
    CUT_AND_PAD,  /* one block takes the room of those that go */
    CUT_KIND_COUNT
};

struct cut {
    enum cut_kind kind;
    uint32_t start, end; /* lineages, or requests */
};

/* A guess at what an allocator adds to a block. A wrong one costs only a failed attempt. */
enum { BLOCK_OVERHEAD = 16 };

static uint32_t count_units(const struct trace *trace, enum cut_kind kind)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < trace->count; i++)
        count += kind == CUT_REQUESTS ||
                 (trace->requests[i].origin == NO_BLOCK && !is_free_null(&trace->requests[i]));
    return count;
}

static bool is_cut(struct cut cut, const struct lineages *lineages, uint32_t request)
{
    uint32_t unit = cut.kind == CUT_REQUESTS ? request : lineages->of_request[request];
    return unit >= cut.start && unit < cut.end;
}

static uint64_t room_of(struct cut cut, const struct trace *trace, const struct lineages *lineages)
{
    uint64_t bytes = 0;
    for (uint32_t i = cut.start; i < cut.end; i++)
        bytes += trace->requests[lineages->all[i].last].size + BLOCK_OVERHEAD;
    return bytes;
}

/* If its block has gone, a free goes too and a realloc becomes a malloc: no NULL is made up. */
static void add_survivor(struct builder *builder, struct request request, uint64_t id)
{
    request.id = id;
    if (request.origin == NO_BLOCK || builder_block(builder, id) != NO_BLOCK)
        add_request(builder, &request);
    else if (makes_block(&request))
        add_malloc(builder, id, request.size);
}

static struct trace apply(struct cut cut, const struct trace *trace)
{
    struct lineages lineages = find_lineages(trace);
    struct builder builder = builder_start(trace->path, WEIGHT_BOTH);
    for (uint32_t i = 0; i < trace->count; i++) {
        if (cut.kind == CUT_AND_PAD && i == lineages.all[cut.start].first)
            add_malloc(&builder, cut.start, room_of(cut, trace, &lineages));
        if (!is_cut(cut, &lineages, i))
            add_survivor(&builder, trace->requests[i], lineages.of_request[i]);
    }
    lineages_free(&lineages);
    return builder_finish(&builder);
}

struct trace trace_prefix(const struct trace *trace, uint32_t count)
{
    struct trace prefix = *trace;
    prefix.count = count;
    return apply((struct cut){CUT_REQUESTS, 0, 0}, &prefix);
}

static bool try_cut(struct cut cut, struct trace *trace, const struct judge *judge)
{
    struct trace candidate = apply(cut, trace);
    bool is_shorter = candidate.count > 0 && candidate.count < trace->count;
    uint32_t needed = is_shorter ? judge->requests_to_fail(judge->context, &candidate) : 0;
    if (needed > 0) {
        trace_free(trace);
        *trace = trace_prefix(&candidate, needed);
    }
    trace_free(&candidate);
    return needed > 0;
}

static bool has_time(const struct judge *judge)
{
    return judge->has_time(judge->context);
}

static void sweep(enum cut_kind kind, uint32_t length, struct trace *trace,
                  const struct judge *judge)
{
    for (uint32_t start = 0, units;
         start < (units = count_units(trace, kind)) && has_time(judge);) {
        struct cut cut = {kind, start, length < units - start ? start + length : units};
        if (!try_cut(cut, trace, judge))
            start += length;
    }
}

/* Returns early once the trace has halved: long cuts that failed before may work now. */
static void take_round(struct trace *trace, const struct judge *judge)
{
    uint32_t count = trace->count;
    for (uint32_t length = count; length > 1 && trace->count > count / 2;) {
        length = (length + 1) / 2;
        for (enum cut_kind kind = 0; kind < CUT_KIND_COUNT; kind++)
            sweep(kind, length, trace, judge);
    }
}

bool shrink(struct trace *trace, const struct judge *judge)
{
    for (uint32_t before = UINT32_MAX; trace->count < before && has_time(judge);) {
        before = trace->count;
        take_round(trace, judge);
    }
    return has_time(judge) || trace->count <= 1;
}
