/*
 * The part of view/ that runs in the worker.
 */
#ifndef VIEW_TASK_H
#define VIEW_TASK_H

#include "replay/session.h"

void perform_view_task(struct session *session, uint64_t argument);

#endif
