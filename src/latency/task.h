/*
 * The part of latency/ that runs in the worker: a pass that reads the clock after every request.
 */
#ifndef LATENCY_TASK_H
#define LATENCY_TASK_H

#include "replay/session.h"

/* The first times are of no request at all, and show what reading the clock costs. */
enum { IDLE_TIMES = 256 };

/* A request's times in the passes that did not interrupt it. */
struct times {
    float least_ns, total_ns;
    uint32_t count;
};

/* Adds a pass to the scratch memory: those times, then the requests'. TASK_PREPARE comes first. */
void perform_latency_task(struct session *session, uint64_t argument);

#endif
