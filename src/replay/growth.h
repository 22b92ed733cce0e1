/*
 * Has a checked pass note the heap's size after every request. Runs in the supervisor.
 */
#ifndef REPLAY_GROWTH_H
#define REPLAY_GROWTH_H

#include "replay/worker.h"

/* Before the worker starts. This takes the job's scratch memory. */
void ask_for_growth(struct job *job, const struct trace *trace);

/* The sizes after 0 to `served` requests: never falling, nor past the limit. The caller frees it.
 */
uint64_t *take_growth(const struct worker *worker, uint32_t served);

#endif
