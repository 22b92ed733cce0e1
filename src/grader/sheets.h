/*
 * The files that are about the whole class: grades.csv, summary.txt and earlier.csv.
 */
#ifndef GRADE_SHEETS_H
#define GRADE_SHEETS_H

#include "grader/roster.h"
#include "grader/store.h"

/*
 * grades.csv has the roster and no one else. The results of students whom an earlier run graded,
 * and this one was not given, go to earlier.csv. Returns how many those are.
 */
size_t publish_sheets(const struct store *store, const struct roster *roster,
                      const struct claims *claims);

#endif
