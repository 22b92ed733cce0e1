/*
 * Finds work that the instrumented build would hide from --cost: library calls, assembly, and code
 * that opts out of instrumentation or changes under it. None of these breaks a rule.
 */
#ifndef BUILD_UNCOUNTED_H
#define BUILD_UNCOUNTED_H

#include "build/facts.h"
#include "build/object.h"

/* Fills in `uncounted`. `object` is the plain build. */
void find_uncounted_work(const struct object *object, struct build_facts *facts);

#endif
