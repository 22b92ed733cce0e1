/*
 * The part of cost/ that runs in the worker: it replays a trace on the instrumented build, and
 * counts.
 */
#ifndef COST_TASK_H
#define COST_TASK_H

#include "replay/session.h"
#include "score/result.h"

/*
 * A site is a call to a hook, known by its distance from the start of the instrumented code. No
 * call is shorter than SITE_BYTES. Any code past the last site is counted there.
 */
enum { SITE_BYTES = 4, SITE_COUNT = 1 << 16 };

/* In the scratch memory. */
struct tally {
    uint32_t requests; /* fewer than the trace has, if the allocator used up its allowance */
    bool trespassed;   /* it was about to write memory that is neither the heap nor its own */
    uint64_t work[WORK_COUNT];
    uintptr_t code_start;
    uint32_t site_count;
    uint64_t site_costs[SITE_COUNT]; /* in the units of model.h */
};

void perform_cost_task(struct session *session, uint64_t argument);

#endif
