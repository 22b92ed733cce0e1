/*
 * Grades a roster, a job to a core. A student whose record is up to date is not graded again.
 */
#ifndef GRADE_POOL_H
#define GRADE_POOL_H

#include "grader/course.h"
#include "grader/roster.h"
#include "grader/store.h"

/* Completes every row. `jobs` is 0 for one a core. Returns how many were graded anew. */
size_t grade_roster(const struct course *course, const struct store *store, struct roster *roster,
                    unsigned jobs);

#endif
