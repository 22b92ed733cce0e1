/*
 * Turns ids into blocks, and keeps a trace's summary up to date as it grows.
 */
#include "trace/build.h"

#include <stdlib.h>
#include <string.h>

#include "base/common.h"

_Static_assert(MAX_REQUESTS < NO_BLOCK, "every request must be able to name a block");

struct builder builder_start(const char *path, enum weight weight)
{
    return (struct builder){.trace = {.path = must_copy(path), .weight = weight}};
}

static uint32_t block_in(uint32_t slot)
{
    return slot ? slot - 1 : NO_BLOCK;
}

uint32_t builder_block(struct builder *builder, uint64_t id)
{
    return block_in(*id_map_at(&builder->blocks, id));
}

/* A peak too great for 64 bits stays at the most that they hold, which no heap can reach. */
static void track_peak(struct builder *builder, uint32_t origin, uint64_t size)
{
    struct trace *trace = &builder->trace;
    if (origin != NO_BLOCK)
        builder->live_bytes -= trace->requests[origin].size;
    bool overflow = __builtin_add_overflow(builder->live_bytes, size, &builder->live_bytes);
    uint64_t live = overflow ? UINT64_MAX : builder->live_bytes;
    if (live > trace->peak_bytes) {
        trace->peak_bytes = live;
        trace->peak_request = trace->count;
    }
}

/* `slot` holds the id's block before the request, and is left holding the one after it. */
static inline void add(struct builder *builder, enum request_kind kind, uint64_t id, uint64_t size,
                       uint32_t *slot)
{
    struct trace *trace = &builder->trace;
    if (trace->count == MAX_REQUESTS)
        fatal("%s: a trace may have at most %d requests", trace->path, MAX_REQUESTS);

    struct request request = {
        .size = size,
        .id = id,
        .line = builder->line ? builder->line : trace->count + 1,
        .origin = block_in(*slot),
        .kind = kind,
    };
    track_peak(builder, request.origin, size);
    trace->has_corner_cases |= is_corner_case(&request);
    trace->requests = make_room(trace->requests, trace->count, sizeof request);
    /* Assigning would read the bit-fields first, and so fault a fresh page in twice. */
    memcpy(&trace->requests[trace->count++], &request, sizeof request);
    *slot = makes_block(&request) ? trace->count : 0;
}

bool add_malloc(struct builder *builder, uint64_t id, uint64_t size)
{
    uint32_t *slot = id_map_at(&builder->blocks, id);
    if (*slot)
        return false;
    add(builder, REQUEST_MALLOC, id, size, slot);
    return true;
}

void add_realloc(struct builder *builder, uint64_t id, uint64_t size)
{
    add(builder, REQUEST_REALLOC, id, size, id_map_at(&builder->blocks, id));
}

bool add_free(struct builder *builder, uint64_t id)
{
    uint32_t *slot = id_map_at(&builder->blocks, id);
    if (!*slot)
        return false;
    add(builder, REQUEST_FREE, id, 0, slot);
    return true;
}

void add_free_null(struct builder *builder)
{
    uint32_t no_block = 0;
    add(builder, REQUEST_FREE, 0, 0, &no_block);
}

bool add_request(struct builder *builder, const struct request *request)
{
    if (request->kind == REQUEST_MALLOC)
        return add_malloc(builder, request->id, request->size);
    if (request->kind == REQUEST_REALLOC)
        add_realloc(builder, request->id, request->size);
    else if (is_free_null(request))
        add_free_null(builder);
    else
        return add_free(builder, request->id);
    return true;
}

struct trace builder_finish(struct builder *builder)
{
    struct trace trace = builder->trace;
    id_map_free(&builder->blocks);
    *builder = (struct builder){0};
    return trace;
}

void trace_free(struct trace *trace)
{
    free(trace->path);
    free(trace->requests);
    *trace = (struct trace){0};
}
