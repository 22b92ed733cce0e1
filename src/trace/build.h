/*
 * Makes a trace one request at a time. Whatever reads, generates or shrinks a trace goes through
 * here, so that what an id means is decided in one place.
 */
#ifndef TRACE_BUILD_H
#define TRACE_BUILD_H

#include "trace/id_map.h"
#include "trace/trace.h"

#define MAX_REQUESTS 120000000

struct builder {
    struct trace trace;
    uint32_t line; /* for the next request; while it is 0, requests are numbered from 1 */
    uint64_t live_bytes;
    struct id_map blocks; /* the live block of each id, plus one */
};

struct builder builder_start(const char *path, enum weight weight);

/* The block that `id` names now, or NO_BLOCK. */
uint32_t builder_block(struct builder *builder, uint64_t id);

/*
 * Each adds one request; going past MAX_REQUESTS is fatal. False, with nothing added, for a malloc
 * of an id that is live or a free of one that is not. A realloc of an id that is not live is
 * realloc(NULL, size), and after a realloc to size 0 the id is not live.
 */
bool add_malloc(struct builder *builder, uint64_t id, uint64_t size);
void add_realloc(struct builder *builder, uint64_t id, uint64_t size);
bool add_free(struct builder *builder, uint64_t id);
void add_free_null(struct builder *builder);

/* Whichever of those makes a request like this one, which is from another trace. */
bool add_request(struct builder *builder, const struct request *request);

/* Ends the builder. The caller frees the trace. */
struct trace builder_finish(struct builder *builder);

#endif
