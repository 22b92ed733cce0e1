/*
 * Sums up the call that went wrong, for a bug that no single access shows: a store that is
 * missing, or arithmetic that is off.
 */
#ifndef EXPLAIN_SUSPECTS_H
#define EXPLAIN_SUSPECTS_H

#include "explain/story.h"

/* The lines at or under which the sighting's last call stored anything, by function. */
void tell_stores(const struct story *story);

/* The functions of its last call that only compute, and so appear in no access. */
void tell_arithmetic(const struct story *story);

#endif
