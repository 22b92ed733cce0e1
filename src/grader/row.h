/*
 * One student's result, as a line of grades.csv and as the record that is kept between runs.
 */
#ifndef GRADER_ROW_H
#define GRADER_ROW_H

#include <stdbool.h>
#include <stdio.h>

#include "util/util.h"

enum row_status {
    ROW_OK,
    ROW_RULES,
    ROW_CHECKER,
    ROW_FAILED,
    ROW_TIMEOUT,
    ROW_COMPILE_ERROR,
    ROW_EMPTY,
    ROW_NOT_C,
    ROW_TOO_LARGE,
    ROW_MISSING,
    /* These are for the instructor to settle, and have no grade. */
    ROW_AMBIGUOUS,
    ROW_NOT_A_FILE,
    ROW_GRADER_ERROR,
};

enum column {
    /* From the download. */
    COLUMN_STUDENT,
    COLUMN_ID,
    COLUMN_LATE,
    COLUMN_FILE,
    /* From grading. */
    COLUMN_STATUS,
    COLUMN_GRADE,
    COLUMN_CHECKPOINT,
    COLUMN_INDEX,
    COLUMN_UTILIZATION,
    COLUMN_SPEED,
    COLUMN_TRACES_PASSED,
    COLUMN_TRACES,
    COLUMN_CHECKER,
    COLUMN_PUBLIC_INDEX,
    COLUMN_GAP,
    COLUMN_CAUSES,
    COLUMN_DETAIL,
    /* From the download, too. */
    COLUMN_COPY_OF,
    COLUMN_COPY_SHARE,
    COLUMN_NOTE,
    COLUMN_REPORT,
    COLUMN_COUNT
};

/* Start with: struct row row = {0}; A cell is one line of printable UTF-8. */
struct row {
    char *cells[COLUMN_COUNT];
};

void row_set(struct row *row, enum column column, const char *format, ...) PRINTF_LIKE(3, 4);

/* NAN leaves the cell empty. */
void row_set_number(struct row *row, enum column column, double number, int decimals);
void row_set_status(struct row *row, enum row_status status);

/* For an empty cell: "" and NAN. */
const char *row_text(const struct row *row, enum column column);
double row_number(const struct row *row, enum column column);
bool row_has_status(const struct row *row, enum row_status status);

/* Copies the cells that come from grading. */
void row_take_result(struct row *row, const struct row *from);
void row_free(struct row *row);

void print_csv_heading(FILE *out);
void print_csv_row(FILE *out, const struct row *row);

/* A line for each cell, under its column's name, so that a release may add columns. */
void print_record(FILE *out, const struct row *row);

/* Takes `text` apart. Lines with other names are passed over. */
struct row parse_record(char *text);

#endif
