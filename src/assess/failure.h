/*
 * Puts a fault into a student's words.
 */
#ifndef ASSESS_FAILURE_H
#define ASSESS_FAILURE_H

#include "assess/run.h"
#include "base/text.h"
#include "score/result.h"

/* Marks the trace as failed, in place of any earlier failure. */
void record_failure(const struct run *run, struct trace_result *result, struct fault fault,
                    uint32_t timed_pass);

/* What happened, to follow the name of a call: "crashed: ...". The caller frees it. */
char *describe_fault(const struct run *run, const struct trace *trace, const struct fault *fault);

/* "malloc(24)", "free(block 57)", "realloc(block 3, 100)". The caller frees it. */
char *describe_request(const struct trace *trace, uint32_t index);

/* "heap+0x4f0", "NULL", or the number in hex if it is nowhere near the heap. */
struct short_text address_text(uintptr_t address);

#endif
