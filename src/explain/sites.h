/*
 * Numbers the points of the instrumented build, each with its callers. Runs in the worker.
 */
#ifndef EXPLAIN_SITES_H
#define EXPLAIN_SITES_H

#include "explain/evidence.h"

/* Call this whenever a function has been entered. Returns the site that called it. */
uint32_t enter_frame(struct evidence *evidence);

/* The site of `pc` in the function that is running; 0 if there are too many. */
uint32_t site_here(struct evidence *evidence, uintptr_t pc);

#endif
