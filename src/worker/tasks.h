/*
 * The worker that runs the submission which is linked into this program.
 */
#ifndef WORKER_TASKS_H
#define WORKER_TASKS_H

#include "build/facts.h"
#include "replay/session.h"

extern const struct worker_code submission_code;

/* What was found when it was built. */
struct build_facts linked_facts(void);

#endif
