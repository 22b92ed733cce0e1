/*
 * One sitting of timed samples: the allocator and the C library on one trace, each in a fresh
 * worker. What the allocator's worker claims is checked here, from outside.
 */
#ifndef ASSESS_SAMPLE_H
#define ASSESS_SAMPLE_H

#include "assess/run.h"
#include "replay/worker.h"
#include "score/result.h"

struct sitting {
    struct run *run;
    struct trace_result *result;
    struct worker *allocator, *libc;
    bool on_one_core;
    uint32_t batch;      /* passes in a sample */
    uint32_t passes;     /* of the allocator's, so far */
    uintptr_t *verified; /* the last layout that differed from the checked pass's; or NULL */
    uint64_t verified_heap_bytes;
    double least_ns;    /* for a pass, going by the first sample */
    double overhead_ns; /* what the last sample of the C library was charged beyond its passes */
};

/* `on_one_core` says that this process and its children cannot run at the same time. */
struct sitting sitting_open(struct run *run, struct trace_result *result, bool on_one_core);
void sitting_close(struct sitting *sitting);

/* Nanoseconds for one pass. Comes before each sample of the allocator. */
double sample_libc(struct sitting *sitting);

/* False if the run's time is up, or if the allocator failed, which is recorded in the result. */
bool sample_allocator(struct sitting *sitting, double *ns);

#endif
