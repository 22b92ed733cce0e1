/*
 * A verdict as the student gets it: as text, as JSON, and in the form of a platform.
 */
#ifndef GRADE_FEEDBACK_H
#define GRADE_FEEDBACK_H

#include "grader/verdict.h"

/* `row` says who the student is, and has the verdict's status. */
void print_feedback(FILE *out, const struct verdict *verdict, const struct row *row);
void print_feedback_json(FILE *out, const struct verdict *verdict, const struct row *row);

/* What --single prints. */
void print_single(FILE *out, const struct verdict *verdict, const struct row *row,
                  enum single form);

#endif
