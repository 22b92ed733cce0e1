/*
 * A table of text whose columns are as wide as they need to be: the first aligned left, the rest
 * right.
 */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include <stdio.h>

#include "base/common.h"
#include "report/style.h"

struct cell {
    char *text;
    enum tint tint;
    bool starts_row;
};

/* Start with: struct table table = {0}; */
struct table {
    struct cell *cells;
    size_t count;
};

/* Starts a row with its first cell. */
void table_row(struct table *table, const char *text);
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* With `decimals` places and `unit` after it; "-" for NAN. */
void table_number(struct table *table, double number, int decimals, const char *unit);

/* Colours the last cell. */
void table_tint(struct table *table, enum tint tint);

/* Prints it, its first row as the heading, and frees it. */
void table_print(FILE *out, struct table *table, const struct text_style *style);

#endif
