/*
 * Chooses the roster's column for the grades, and scales them to its points.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "grader/roster/internal.h"

/* ---- Which column is the assignment's ---- */

static bool is_column_empty(const struct roster *roster, size_t column)
{
    for (size_t row = 0; row < roster->csv.count; row++)
        if (is_student_row(roster, row) && *csv_text(&roster->csv.rows[row], column))
            return false;
    return true;
}

struct column_choice {
    size_t *columns;
    size_t count;
};

/* Those whose headings fit `pattern`, and have `part` in them. */
static struct column_choice columns_with(const struct roster *roster, const char *pattern,
                                         const char *part)
{
    struct column_choice choice = {must_calloc(roster->csv.rows->count, sizeof(size_t)), 0};
    for (size_t column = 0; column < roster->csv.rows->count; column++)
        if (fits_pattern(heading_of(roster, column), pattern) &&
            strcasestr(heading_of(roster, column), part))
            choice.columns[choice.count++] = column;
    return choice;
}

static _Noreturn void ask_for_column(const struct roster *roster, const char *problem,
                                     struct column_choice choice)
{
    warning("%s %s. Give --column and part of the heading of one of these:", roster->csv.path,
            problem);
    for (size_t i = 0; i < choice.count; i++)
        print_paragraph(stderr, "  ", heading_of(roster, choice.columns[i]));
    exit(STATUS_FAULT);
}

/* "Lab 1" is the title of "Lab 1 (77)", though it is part of "Lab 10 (78)" too. */
static bool has_title(const char *heading, const char *title)
{
    return strncasecmp(heading, title, strlen(title)) == 0 &&
           fits_pattern(heading + strlen(title), "?( @([(]+([0-9])[)]|[[|]*|points grade*))");
}

static size_t named_column(const struct roster *roster, const char *pattern, const char *name)
{
    struct column_choice choice = columns_with(roster, pattern, name);
    size_t titled = 0, column = choice.columns[0];
    for (size_t i = 0; i < choice.count; i++)
        if (has_title(heading_of(roster, choice.columns[i]), name) && titled++ == 0)
            column = choice.columns[i];
    if (choice.count == 0)
        ask_for_column(roster, "has no such column", columns_with(roster, pattern, ""));
    if (choice.count > 1 && titled != 1)
        ask_for_column(roster, "has several such columns", choice);
    free(choice.columns);
    return column;
}

/* Unasked, we fill only a column that is clearly this deadline's, or the only one and empty. */
static size_t evident_column(const struct roster *roster, bool is_checkpoint)
{
    struct column_choice all = columns_with(roster, roster->format->assignment, "");
    struct column_choice ours = columns_with(roster, roster->format->assignment, "malloc");
    size_t column = all.count == 0 ? NOBODY : ours.count == 1 ? ours.columns[0] : all.columns[0];
    bool is_ours = ours.count == 1 &&
                   fits_pattern(heading_of(roster, column), "*checkpoint*") == is_checkpoint;
    bool is_only = all.count == 1 && (fits_pattern(heading_of(roster, column), "grade") ||
                                      is_column_empty(roster, column));
    if (all.count > 0 && !is_ours && !is_only)
        ask_for_column(roster, "does not show which column is for these grades",
                       ours.count > 1 ? ours : all);
    free(ours.columns);
    free(all.columns);
    return column;
}

void choose_column(struct roster *roster, const struct grading_options *options)
{
    const char *name = kept_option(options, KEPT_COLUMN);
    if (name)
        roster->column = named_column(
            roster,
            roster->format->id || roster->format->maximum ? roster->format->assignment : "*", name);
    else if (is_format(roster, MOODLE) && find_column(roster, "grade") == NOBODY)
        roster->column = find_constant_column(&roster->csv) - 1;
    else
        roster->column = evident_column(roster, options->checkpoint);
    if (is_format(roster, MOODLE) && roster->column >= roster->csv.rows->count)
        fatal("%s has no column Grade; download the grading worksheet again", roster->csv.path);
}

/* ---- How many points the column has ---- */

/* The caller frees it. */
static char *maximum_text(const struct roster *roster)
{
    const struct csv *csv = &roster->csv;
    const char *mark = roster->format->maximum, *text = "";
    if (mark && (text = strcasestr(heading_of(roster, roster->column), mark))) {
        text += strlen(mark) + strspn(text + strlen(mark), " ");
        return must_format("%.*s", (int)strspn(text, "0123456789.,"), text);
    }
    for (size_t row = 1; row < csv->count; row++) {
        if (is_format(roster, MOODLE))
            return must_copy(csv_text(&csv->rows[row], roster->column + 1));
        if (is_points_row(&csv->rows[row]))
            return must_copy(csv_text(&csv->rows[row], roster->column));
    }
    return must_copy("");
}

void choose_scale(struct roster *roster, const struct grading_options *options)
{
    const char *given = kept_option(options, KEPT_OUT_OF);
    char *text = maximum_text(roster);
    double full = full_marks(options);
    if (!is_format(roster, MOODLE) && fits_pattern(text, "[1-9][,.][0-9][0-9][0-9]?([,.]*)"))
        memmove(text + 1, text + 2, strlen(text + 1)); /* it separates thousands */
    bool has_maximum = parse_decimal(text, &roster->maximum) && roster->maximum > 0;
    if (is_format(roster, MOODLE) && !has_maximum)
        fatal("%s has no maximum grade; in Moodle, grade the assignment in points, not on a scale",
              roster->csv.path);
    if (given && (!parse_decimal(given, &full) || full <= 0))
        fatal("--out-of takes a number above 0, not '%s'", given);
    if (!given && has_maximum && roster->maximum > full)
        fatal(
            "in %s the assignment has %g points, and the lab gives %g. If you add the rest by "
            "hand, give --out-of %g. To scale the grades up, give --out-of %g",
            roster->csv.path, roster->maximum, full, roster->maximum, full);

    roster->maximum = has_maximum ? roster->maximum : NAN;
    roster->scale = has_maximum ? roster->maximum / full : 1;
    /* Moodle takes a point in every language, and a comma only in some. */
    roster->has_decimal_comma =
        strchr(text, ',') ||
        (roster->csv.separator == ';' && !strchr(text, '.') && !is_format(roster, MOODLE));
    free(text);
}
