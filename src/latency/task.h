/*
 * The part of latency/ that runs in the worker.
 */
#ifndef LATENCY_TASK_H
#define LATENCY_TASK_H

#include "replay/session.h"

void perform_latency_task(struct session *session, uint64_t argument);

#endif
