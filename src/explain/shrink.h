/*
 * Shrinks a trace for as long as it goes on failing. It knows nothing of allocators.
 */
#ifndef EXPLAIN_SHRINK_H
#define EXPLAIN_SHRINK_H

#include "trace/trace.h"

struct judge {
    /* How many of the trace's first requests it takes to fail; 0 if it does not. */
    uint32_t (*requests_to_fail)(void *context, const struct trace *trace);
    bool (*has_time)(void *context);
    void *context;
};

/* The first `count` requests, with ids from 0 and lines from 1. The caller frees it. */
struct trace trace_prefix(const struct trace *trace, uint32_t count);

/* Replaces `trace`, which fails, by a valid one that does too. False if time ran out first. */
bool shrink(struct trace *trace, const struct judge *judge);

#endif
