/*
 * The text report's tables, a row a trace. Each is followed by an empty line.
 */
#ifndef REPORT_TABLES_H
#define REPORT_TABLES_H

#include "report/style.h"
#include "score/result.h"

void print_trace_table(FILE *out, const struct result *result, const struct text_style *style);
void print_libc_table(FILE *out, const struct result *result, const struct text_style *style);

/* These print nothing if it was not measured. */
void print_split_table(FILE *out, const struct result *result, const struct text_style *style);
void print_latency_table(FILE *out, const struct result *result, const struct text_style *style);

#endif
