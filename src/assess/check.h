/*
 * Runs every trace's checked pass, several at once, each in a fresh worker.
 */
#ifndef ASSESS_CHECK_H
#define ASSESS_CHECK_H

#include "assess/run.h"
#include "score/result.h"

void check_traces(struct run *run, struct result *result);

#endif
