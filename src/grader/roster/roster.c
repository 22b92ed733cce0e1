/*
 * Reads a roster, and finds which platform's it is. To add a platform, add a row to `formats`.
 */
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "grader/roster/internal.h"

static const struct roster_format formats[] = {
    [CANVAS] = {"Canvas's gradebook",
                {"id", "section"},
                "canvas",
                "id",
                "* (+([0-9]))",
                .new_column = "%s"},
    [BRIGHTSPACE] = {"Brightspace's grades",
                     {"end?of?line?indicator", "*"},
                     .assignment = "* points grade*",
                     .maximum = "MaxPoints:",
                     .new_column = "%s Points Grade"},
    [BLACKBOARD] = {"Blackboard's grades",
                    {"username", "@(last access|availability|*[|]+([0-9]))"},
                    .assignment = "!(*total [[]*)[|]+([0-9])",
                    .maximum = "Total Pts:",
                    .new_column = "%s"},
    [MOODLE] = {"Moodle's worksheet",
                {"identifier", "last modified (grade)"},
                "moodle",
                "identifier",
                .assignment = "grade"},
    [CLASSROOM] = {"GitHub Classroom's roster",
                   {"identifier", "github_username"},
                   .assignment = "grade",
                   .new_column = "grade"},
    [PLAIN] = {"a list of students",
               {"*", "*"},
               .assignment = "@(grade|*malloc*)",
               .new_column = "grade"},
};

bool fits_pattern(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool is_format(const struct roster *roster, int format)
{
    return roster->format == &formats[format];
}

const char *heading_of(const struct roster *roster, size_t column)
{
    return roster->first_row > 0 ? csv_text(roster->csv.rows, column) : "";
}

size_t find_column(const struct roster *roster, const char *pattern)
{
    for (size_t column = 0; column < roster->csv.rows->count; column++)
        if (fits_pattern(heading_of(roster, column), pattern))
            return column;
    return NOBODY;
}

const char *cell_under(const struct roster *roster, size_t row, const char *pattern)
{
    return csv_text(&roster->csv.rows[row], find_column(roster, pattern));
}

/* ---- Moodle, whose headings are in the teacher's language ---- */

const char *number_at_end(const char *text)
{
    const char *start = text + strlen(text);
    while (start > text && isdigit((unsigned char)start[-1]))
        start--;
    return start;
}

/* Each row starts with the word for "Participant", and a number. */
static bool lists_participants(const struct csv *csv)
{
    const char *first = csv->count > 1 ? csv_text(&csv->rows[1], 0) : "";
    size_t word = (size_t)(number_at_end(first) - first);
    for (size_t row = 1; row < csv->count; row++) {
        const char *cell = csv_text(&csv->rows[row], 0);
        if (strncmp(cell, first, word) != 0 || number_at_end(cell) != cell + word || !cell[word])
            return false;
    }
    return word > 0;
}

size_t find_constant_column(const struct csv *csv)
{
    double number;
    for (size_t column = csv->rows->count; column-- > 2;) {
        const char *first = csv_text(&csv->rows[csv->count - 1], column);
        size_t row = 1;
        while (row < csv->count && strcmp(csv_text(&csv->rows[row], column), first) == 0)
            row++;
        if (row == csv->count && parse_decimal(first, &number) && number > 0)
            return column;
    }
    return NOBODY;
}

/* In any language, a later heading ends with the word for "grade" or "submission" in brackets. */
static bool is_translated_worksheet(const struct roster *roster)
{
    size_t maximum = find_constant_column(&roster->csv);
    size_t bracketed = find_column(roster, "*@([)]|\xef\xbc\x89)");
    return lists_participants(&roster->csv) && bracketed != NOBODY && maximum < bracketed;
}

/* ---- Which platform's it is ---- */

static bool has_marks(const struct roster *roster, int format)
{
    return find_column(roster, formats[format].marks[0]) != NOBODY &&
           find_column(roster, formats[format].marks[1]) != NOBODY &&
           (format != CANVAS || fits_pattern(heading_of(roster, 0), "@(student|lastname)"));
}

/* How many cells of a row could head a column that says who a student is. */
static size_t count_headings(const struct csv_row *row)
{
    size_t count = 0;
    for (const struct csv_cell *cell = row->cells; cell < row->cells + row->count; cell++)
        count += !strchr(cell->text, '@') &&
                 fits_pattern(cell->text, "@(" NAME_HEADINGS "|" LAST_NAME_HEADINGS
                                          "|" LOGIN_HEADINGS "|" NUMBER_HEADINGS ")");
    return count;
}

/* A title would be taken for the headings, and they for a student. */
static void check_headings_are_first(const struct csv *csv)
{
    enum { LONGEST_TITLE = 8 };
    for (size_t row = 1; row < csv->count && row <= LONGEST_TITLE; row++)
        if (count_headings(&csv->rows[row]) > count_headings(csv->rows))
            fatal("%s:%zu looks like the headings; remove the lines above it", csv->path,
                  csv->rows[row].line);
}

static void find_format(struct roster *roster)
{
    int format = 0;
    roster->first_row = 1;
    while (!has_marks(roster, format))
        format++;
    if (format == PLAIN && is_translated_worksheet(roster))
        format = MOODLE;
    roster->format = &formats[format];
    if (format == PLAIN)
        check_headings_are_first(&roster->csv);
    if (format == PLAIN && count_headings(roster->csv.rows) == 0)
        roster->first_row = 0;
}

/* Canvas has rows for the points possible, and for how each assignment's grades are posted. */
bool is_student_row(const struct roster *roster, size_t row)
{
    const char *first = csv_text(&roster->csv.rows[row], 0);
    return row >= roster->first_row &&
           (!is_format(roster, CANVAS) || *cell_under(roster, row, "id") ||
            (*first && !is_points_row(&roster->csv.rows[row])));
}

bool is_one_column(const struct roster *roster)
{
    return roster->first_row == 0 || roster->csv.rows->count == 1;
}

/* A stray separator would put a grade in the wrong column. */
static void check_widths(const struct roster *roster)
{
    const struct csv *csv = &roster->csv;
    for (size_t row = 1; row < csv->count && roster->first_row > 0; row++)
        for (size_t column = csv->rows->count; column < csv->rows[row].count; column++)
            if (*csv_text(&csv->rows[row], column) && csv->rows->count > 1)
                fatal("%s:%zu has more cells than the heading; a name with '%c' in it needs quotes",
                      csv->path, csv->rows[row].line, csv->separator);
}

/* ---- What gradebook.c must know of the platform ---- */

/* A new column goes last, but for Brightspace's, which must stay so. */
static size_t new_column_place(const struct roster *roster)
{
    size_t width = roster->csv.rows->count;
    for (size_t row = 0; row < roster->csv.count && is_one_column(roster); row++)
        width = roster->csv.rows[row].count > width ? roster->csv.rows[row].count : width;
    return is_format(roster, BRIGHTSPACE) ? find_column(roster, roster->format->marks[0]) : width;
}

static void describe_gradebook(struct roster *roster)
{
    roster->place = roster->column == NOBODY ? new_column_place(roster) : roster->column;
    roster->new_heading = roster->format->new_column;
    roster->stops_at_maximum = is_format(roster, MOODLE);
    /* Students write their names, and Moodle's "Online text". Its last column is the teacher's. */
    roster->first_staff_column = is_format(roster, CANVAS)   ? find_column(roster, "section")
                                 : is_format(roster, MOODLE) ? roster->csv.rows->count - 1
                                                             : NOBODY;
}

bool is_points_row(const struct csv_row *row)
{
    return fits_pattern(csv_text(row, 0), "points*possible");
}

struct roster roster_read(const struct grading_options *options, struct class *class)
{
    const char *given = kept_option(options, KEPT_ROSTER);
    char *path = given                        ? must_copy(given)
                 : options->kept[KEPT_ROSTER] ? NULL
                                              : course_file(options, "roster.csv");
    if (!path)
        return (struct roster){0};
    struct roster roster = {.csv = csv_read(path)};
    roster.records = must_calloc(roster.csv.count, sizeof(struct record *));
    find_format(&roster);
    check_widths(&roster);
    choose_column(&roster, options);
    choose_scale(&roster, options);
    describe_gradebook(&roster);
    match_students(&roster, class);
    free(path);
    return roster;
}

void roster_free(struct roster *roster)
{
    csv_free(&roster->csv);
    free(roster->records);
}

void print_roster_line(FILE *out, const struct roster *roster)
{
    if (roster->csv.count == 0)
        return;
    fputs("Roster: ", out);
    print_text(out, roster->csv.path);
    fprintf(out, ", read as %s. The grades are in ", roster->format->name);
    print_text(out, roster->column == NOBODY ? "a new column" : heading_of(roster, roster->column));
    if (roster->scale != 1)
        fprintf(out, ", scaled to %g points", roster->maximum);
    fputs(".\n", out);
}
