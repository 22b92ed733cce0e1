/*
 * Times requests one by one.
 */
#ifndef LATENCY_LATENCY_H
#define LATENCY_LATENCY_H

#include "assess/run.h"
#include "score/result.h"

/* Fills in each passing trace's `latency`. */
void measure_latency(struct run *run, struct result *result);

#endif
