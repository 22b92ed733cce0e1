/*
 * The whole assessment of one allocator, stage by stage. mdriver and the grader both call this,
 * so that they cannot disagree.
 */
#ifndef DRIVER_EVALUATE_H
#define DRIVER_EVALUATE_H

#include "assess/run.h"
#include "assess/suite.h"
#include "score/result.h"

/* The result refers to `suite` and to the run's facts. */
struct result evaluate(struct run *run, const struct suite *suite);

#endif
