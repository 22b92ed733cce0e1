/*
 * A result as a person reads it: tables, what went wrong, and the score.
 */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include "report/style.h"
#include "score/result.h"

void print_report(FILE *out, const struct result *result, const struct text_style *style);

/* One trace's part of it: the failure, explained. */
void print_failure(FILE *out, const struct trace_result *trace, const struct text_style *style);

#endif
