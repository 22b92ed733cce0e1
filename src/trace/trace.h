/*
 * A trace in memory: requests that are known to be valid, whatever dialect they came in.
 *
 * A block is named by the index of the request that made it (a realloc makes a new one), so its
 * size, id and line are that request's, and a replay needs no table of ids.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum request_kind { REQUEST_MALLOC, REQUEST_REALLOC, REQUEST_FREE };

#define NO_BLOCK ((1u << 30) - 1)

struct request {
    uint64_t size;        /* 0 for a free */
    uint64_t id;          /* as the file has it; meaningless for free(NULL) */
    uint32_t line;        /* in the file, from 1 */
    uint32_t origin : 30; /* the block that is freed or resized; NO_BLOCK for malloc and NULL */
    uint32_t kind : 2;
};

/* Which scores a trace counts towards, numbered as in a header. It must pass in any case. */
enum weight { WEIGHT_NONE, WEIGHT_BOTH, WEIGHT_UTILIZATION, WEIGHT_SPEED };

/* In place of a weight, a 2002 header has a suggested heap size, which is at least this. */
#define LEAST_HEAP_HINT 100

struct trace {
    char *path; /* as it was given */
    enum weight weight;
    struct request *requests;
    uint32_t count;
    uint64_t peak_bytes;   /* the most payload that is live at once */
    uint32_t peak_request; /* the first request after which that much is live */
    bool has_corner_cases; /* free(NULL), realloc(NULL, n) or a size of 0 */
};

/* Whether a block is live after `request`: malloc(0) makes one, and realloc to 0 does not. */
static inline bool makes_block(const struct request *request)
{
    return request->kind == REQUEST_MALLOC || request->size > 0;
}

static inline bool is_free_null(const struct request *request)
{
    return request->kind == REQUEST_FREE && request->origin == NO_BLOCK;
}

static inline bool is_corner_case(const struct request *request)
{
    return (request->kind != REQUEST_MALLOC && request->origin == NO_BLOCK) ||
           (request->kind != REQUEST_FREE && request->size == 0);
}

void trace_free(struct trace *trace);

#endif
