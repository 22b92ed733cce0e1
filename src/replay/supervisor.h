/*
 * What all the workers of one run have in common: whose code they run, and under what limits.
 */
#ifndef REPLAY_SUPERVISOR_H
#define REPLAY_SUPERVISOR_H

#include <stdbool.h>
#include <stdint.h>

#include "replay/confine.h"
#include "replay/session.h"

struct supervisor {
    /* Where the submission is: in this program, or in a static one that is always confined. */
    const struct worker_code *code;
    const char *program;
    bool in_process; /* no workers at all, so that a debugger sees everything */
    enum confinement confinement;

    uint64_t heap_limit;
    int64_t deadline_ns;  /* on the monotonic clock; 0 for none */
    int64_t cpu_limit_ns; /* for all workers together; 0 for none */

    /* Kept up to date by the workers. */
    int64_t cpu_used_ns; /* by those that have stopped */
    bool has_hung[STAGE_COUNT];
};

#endif
