/*
 * The part of explain/ that runs in the worker: it answers the question in its scratch memory,
 * which is a struct evidence.
 */
#ifndef EXPLAIN_TASK_H
#define EXPLAIN_TASK_H

#include "replay/session.h"

void perform_explain_task(struct session *session, uint64_t argument);

#endif
