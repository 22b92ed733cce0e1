/*
 * A result as text, as JSON and as the line that Autolab reads.
 */
#ifndef DRIVER_REPORT_H
#define DRIVER_REPORT_H

#include <stdbool.h>
#include <stdio.h>

#include "driver/result.h"
#include "util/util.h"

/*
 * How a text report should look.
 */

enum { VERBOSITY_SCORE, VERBOSITY_TABLE, VERBOSITY_DETAIL };

struct text_style {
    unsigned verbosity;
    bool colour;
    bool with_libc;
    bool with_checkpoint;       /* even when there is no grade */
    bool with_autograder_lines; /* the 2002 edition's correct:N and perfidx:N */
    bool tab_separated;
    bool is_part_of_suite; /* traces were named, so the index is not the real one */
    bool without_scores;   /* leaves out what print_scores prints */
};

enum { REPORT_COLUMNS = 80 };

/* Quotes as much of the first line of `text` as fits those rows. Returns the next line. */
const char *print_cut_line(FILE *out, const char *start, const char *text, int rows);

enum colour { COLOUR_NONE, COLOUR_STRONG, COLOUR_GOOD, COLOUR_BAD, COLOUR_NOTE };

/* Only on a terminal that can show it, and not under NO_COLOR. */
bool wants_colour(FILE *out);

/* As print_text, in colour if the style has it. */
void print_coloured(FILE *out, const struct text_style *style, enum colour colour,
                    const char *text);

/*
 * A table of text whose columns are as wide as they need to be: the first aligned left, the rest
 * right.
 */

struct cell {
    char *text;
    enum colour colour;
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
void table_colour(struct table *table, enum colour colour);

/* Prints it, its first row as the heading, and frees it. */
void table_print(FILE *out, struct table *table, const struct text_style *style);

/*
 * The text report's tables, a row a trace. Each is followed by an empty line.
 */

void print_trace_table(FILE *out, const struct result *result, const struct text_style *style);
void print_libc_table(FILE *out, const struct result *result, const struct text_style *style);

/* These print nothing if it was not measured. */
void print_split_table(FILE *out, const struct result *result, const struct text_style *style);
void print_latency_table(FILE *out, const struct result *result, const struct text_style *style);

/*
 * A result as a person reads it: tables, what went wrong, and the score.
 */

void print_report(FILE *out, const struct result *result, const struct text_style *style);

/* Whether the report of a failing run that is not graded leaves out the traces' figures. */
bool fails_without_table(size_t trace_count, const struct text_style *style);

/* One trace's part of it: the failure, explained. */
void print_failure(FILE *out, const struct trace_result *trace, const struct text_style *style);

/* The same, without what the allocator printed. */
void print_cause_of(FILE *out, const struct trace_result *trace, const struct text_style *style);

/*
 * The end of the text report: rules, contract, index and grade.
 */

void print_summary(FILE *out, const struct result *result, const struct text_style *style);

/* Of a full test's summary, just what a change of policy would change. */
void print_scores(FILE *out, const struct scores *scores, const struct text_style *style);

/*
 * The line from which Autolab takes a grade. It must be the last that is printed.
 */

/* The scoreboard is the grade, thousands of requests a second, and utilization in percent. */
void print_autolab_line(FILE *out, const struct scores *scores);

/*
 * A result as JSON. docs/driver.md lists the fields.
 */

/* One whole document. */
void print_json(FILE *out, const struct result *result);

/* Its fields alone, into an object that the caller has opened. */
void write_result_fields(struct json *json, const struct result *result);

/* The same in two parts: those that a change of policy changes, and the rest. */
void write_score_fields(struct json *json, const struct scores *scores,
                        const struct build_info *info);
void write_finding_fields(struct json *json, const struct result *result);

/*
 * One line on standard error that shows how far a long run has got. Short runs never see it.
 */

/* `activity` must be a constant; `done` goes from 0 to 1. Cheap enough to call all the time. */
void show_progress(const char *activity, double done);

/* Call before printing anything else. */
void clear_progress(void);

#endif
