/*
 * The part of checker/ that runs in the worker.
 */
#ifndef CHECKER_TASK_H
#define CHECKER_TASK_H

#include "replay/session.h"

void perform_checker_task(struct session *session, uint64_t argument);

#endif
