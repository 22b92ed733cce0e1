/*
 * Measures speed: short samples of the allocator and of the C library, turn about on one core.
 * docs/measurement.md gives the method and its reasons.
 */
#ifndef ASSESS_TIMING_H
#define ASSESS_TIMING_H

#include "assess/run.h"
#include "score/result.h"

/* Times each trace that has passed. One that goes wrong when timed is marked as failed. */
void time_traces(struct run *run, struct result *result);

#endif
