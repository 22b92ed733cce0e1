/*
 * The worker that times the C library's malloc, by which speed is measured. It runs in a process
 * of its own, where no submission can slow it down.
 */
#ifndef REPLAY_REFERENCE_H
#define REPLAY_REFERENCE_H

#include "replay/session.h"

extern const struct worker_code reference_code;

/* What mm_init does for mm.c: forgets the blocks that the last pass left live. */
void free_survivors(struct session *session);

#endif
