/*
 * What must hold of any input that a reader accepts. A breach aborts, which libFuzzer reports.
 */
#ifndef FUZZ_CHECK_H
#define FUZZ_CHECK_H

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "../programs/same_trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static inline FILE *open_bytes(const uint8_t *bytes, size_t length)
{
    FILE *in = fmemopen((void *)bytes, length, "rb");
    assert(in);
    return in;
}

/* There is a trace or else an error that names the file. Frees the messages. */
static inline void check_outcome(bool valid, const struct trace *trace,
                                 struct read_messages *messages)
{
    assert(valid == (trace->count > 0));
    assert(valid ? !messages->error : strncmp(messages->error, "input:", strlen("input:")) == 0);
    assert(!valid || survives_writing(trace, DIALECT_2017));
    free(messages->error);
    free(messages->warnings);
}

#endif
