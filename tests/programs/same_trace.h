/*
 * Comparing traces, for the property tests and the fuzzers.
 */
#ifndef TESTS_SAME_TRACE_H
#define TESTS_SAME_TRACE_H

#include <stdlib.h>

#include "trace/trace.h"
#include "util/util.h"

/* In all but line numbers and weight. */
static inline bool same_requests(const struct trace *one, const struct trace *other)
{
    if (one->count != other->count || one->peak_bytes != other->peak_bytes ||
        one->has_corner_cases != other->has_corner_cases)
        return false;
    for (uint32_t i = 0; i < one->count; i++) {
        const struct request *a = &one->requests[i], *b = &other->requests[i];
        if (a->kind != b->kind || a->size != b->size || a->id != b->id || a->origin != b->origin)
            return false;
    }
    return true;
}

/* Whether `text` reads as `trace`, with that weight and without a warning. */
static inline bool reads_as(char *text, size_t length, const struct trace *trace,
                            enum weight weight)
{
    FILE *in = fmemopen(text, length, "rb");
    if (!in)
        fatal_errno("cannot read from memory");
    struct trace read;
    struct read_messages messages;
    bool same = trace_read_stream(in, "copy", OBEY_COUNT, &read, &messages) && !messages.warnings &&
                read.weight == weight && same_requests(trace, &read);
    fclose(in);
    free(messages.error);
    free(messages.warnings);
    trace_free(&read);
    return same;
}

/* The caller frees it. */
static inline char *text_of(const struct trace *trace, enum dialect dialect, size_t *length)
{
    char *text;
    FILE *out = open_memstream(&text, length);
    if (!out)
        fatal_errno("cannot write to memory");
    trace_write(out, trace, dialect, "a comment\nf 0");
    fclose(out);
    return text;
}

static inline bool survives_writing(const struct trace *trace, enum dialect dialect)
{
    size_t length;
    char *text = text_of(trace, dialect, &length);
    bool keeps_weight = dialect == DIALECT_2015 || dialect == DIALECT_2017;
    bool same = reads_as(text, length, trace, keeps_weight ? trace->weight : WEIGHT_BOTH);
    free(text);
    return same;
}

#endif
