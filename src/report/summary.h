/*
 * The end of the text report: rules, contract, index and grade.
 */
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include "report/style.h"
#include "score/result.h"

void print_summary(FILE *out, const struct result *result, const struct text_style *style);

#endif
