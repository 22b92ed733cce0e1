/*
 * Watches the instrumented build, and keeps the evidence in the session's scratch memory.
 * Runs in the worker, once in its life.
 */
#ifndef EXPLAIN_WATCH_H
#define EXPLAIN_WATCH_H

#include "replay/session.h"

void watch_start(struct session *session);

/* The heap is empty again, and nothing has written anything since. */
void watch_new_pass(void);

/* Call these around each request, and around mm_init as NO_BLOCK. */
void watch_before(uint32_t request);
void watch_after(uint32_t request);

/* The driver has reported a wrong result. */
void watch_fault(const struct fault *fault);

#endif
