/*
 * The part of cost/ that runs in the worker.
 */
#ifndef COST_TASK_H
#define COST_TASK_H

#include "replay/session.h"

void perform_cost_task(struct session *session, uint64_t argument);

#endif
