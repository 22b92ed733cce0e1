/*
 * A result as Gradescope's results.json: a test for each trace and for each other part of the
 * grade, and a leaderboard.
 */
#ifndef GRADE_GRADESCOPE_H
#define GRADE_GRADESCOPE_H

#include <stdio.h>

#include "driver/result.h"

/* `result` is NULL if there was nothing to run. `report` is the text that explains it all.
 * A checkpoint has no tests, since they would add up to the grade. */
void print_gradescope(FILE *out, const struct result *result, const char *report, bool checkpoint);

#endif
