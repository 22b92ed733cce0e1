/*
 * What each kind of work costs, and what the C library's malloc costs on a trace. A cost of 1 is
 * about one cycle of the processor on which `make fit-cost` found these numbers.
 */
#ifndef COST_MODEL_H
#define COST_MODEL_H

#include "score/result.h"

/* Costs are whole numbers of these parts, so that a sum is exact. */
enum { COST_PARTS = 1000 };

/* The driver's loop and its call, which a timed pass includes. */
enum { REQUEST_COST = 2000 };

static const uint32_t work_costs[WORK_COUNT] = {
    [WORK_BLOCKS] = 200,           [WORK_LOADS] = 560,       [WORK_STORES] = 200,
    [WORK_CALLS] = 4200,           [WORK_BYTES_COPIED] = 52, [WORK_CACHE_MISSES] = 8600,
    [WORK_MISPREDICTIONS] = 26400,
};

/* For one request, on average. It comes from the trace alone, which must not be empty. */
double libc_cost(const struct trace *trace);

#endif
