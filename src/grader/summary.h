/*
 * The class at a glance, and all that needs the instructor's attention.
 */
#ifndef GRADE_SUMMARY_H
#define GRADE_SUMMARY_H

#include "grader/roster.h"

void print_class_summary(FILE *out, const struct roster *roster, const struct claims *claims);

/* Each file that has an owner but was not the one graded. It follows the summary. */
void print_passed_over(FILE *out, const struct roster *roster);

#endif
