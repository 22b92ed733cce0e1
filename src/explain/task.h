/*
 * The part of explain/ that runs in the worker.
 */
#ifndef EXPLAIN_TASK_H
#define EXPLAIN_TASK_H

#include "replay/session.h"

void perform_explain_task(struct session *session, uint64_t argument);

#endif
