/*
 * Speed without a clock: counts the work that the instrumented build does.
 */
#ifndef COST_COST_H
#define COST_COST_H

#include "assess/run.h"
#include "score/result.h"

/* Fills in each passing trace's `cost` and `cost_speed`, and `costly_lines`. */
void measure_cost(struct run *run, struct result *result);

#endif
