/*
 * Says why a trace failed: the line of mm.c at fault, and a short trace that shows it.
 */
#ifndef EXPLAIN_EXPLAIN_H
#define EXPLAIN_EXPLAIN_H

#include "assess/run.h"
#include "score/result.h"

/* Fills in the explained part of each failure. */
void explain_failures(struct run *run, struct result *result);

#endif
