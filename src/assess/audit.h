/*
 * Checks a worker's payloads from outside, for grading, where its own checks are not believed.
 */
#ifndef ASSESS_AUDIT_H
#define ASSESS_AUDIT_H

#include "replay/worker.h"

/*
 * Reads the blocks that are live after `done` requests out of the waiting worker, and returns the
 * first that is damaged. Finds nothing where the kernel will not let a parent read its child.
 */
struct fault audit_payloads(const struct worker *worker, const struct trace *trace,
                            const uintptr_t *layout, uint32_t done);

/* Whether the kernel does let us. */
bool can_audit(const struct worker *worker);

#endif
