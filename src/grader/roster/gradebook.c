/*
 * Writes gradebook.csv: the roster byte for byte, but with one column filled in.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "grader/grader.h"

static bool is_excused(const char *cell)
{
    return !strcasecmp(cell, "ex") || !strcasecmp(cell, "excused") || !strcasecmp(cell, "exempt");
}

/* Blackboard writes "Needs Grading" where there is no grade yet. */
static bool is_ungraded(const char *cell)
{
    return !*cell || strncasecmp(cell, "needs", strlen("needs")) == 0;
}

/* What the platform has stands if it excuses the student, or if we have no work to go by. */
static bool keeps_cell(const struct record *record, size_t row, const char *cell)
{
    bool is_overridden = !isnan(record->adjustment.grade);
    return record->roster_row != row || isnan(record->grade) ||
           (!is_overridden && is_excused(cell)) ||
           (!is_overridden && record->status == ROW_ABSENT && !is_ungraded(cell));
}

/* The caller frees it. */
static char *grade_cell(const struct roster *roster, struct record *record)
{
    double grade = record->grade * roster->scale;
    if (roster->stops_at_maximum && grade > roster->maximum) {
        add_note(record, "%g in the gradebook, since Moodle takes no more", roster->maximum);
        grade = roster->maximum;
    }
    struct short_text number = points_text(grade);
    const char *quote = roster->has_decimal_comma && roster->csv.separator == ',' ? "\"" : "";
    if (roster->has_decimal_comma)
        *strchr(number.text, '.') = ',';
    return must_format("%s%s%s", quote, number.text, quote);
}

/* For the assignment's column of `row`, as CSV; NULL to leave it as it is. The caller frees it. */
static char *new_cell(const struct roster *roster, size_t row,
                      const struct grading_options *options)
{
    const struct csv_row *cells = &roster->csv.rows[row];
    struct record *record = roster->records[row];
    if (record && !keeps_cell(record, row, csv_text(cells, roster->column)))
        return grade_cell(roster, record);
    if (roster->column != NOBODY)
        return NULL;
    if (row < roster->first_row)
        return must_format(roster->new_heading,
                           options->checkpoint ? "Malloc Checkpoint" : "Malloc Lab");
    return is_points_row(cells) ? must_format("%g", full_marks(options)) : must_copy("");
}

static bool needs_guard(const struct roster *roster, const char *text, size_t column)
{
    double number;
    return is_formula(text) && strcmp(text, "-") != 0 && !parse_decimal(text, &number) &&
           column < roster->first_staff_column;
}

/* From the row's first cell to its last, with `grade`, unless that is NULL, in its place. */
static void print_row(FILE *out, const struct roster *roster, const struct csv_row *row,
                      const char *grade)
{
    size_t place = roster->place;
    for (size_t column = 0; column < row->count || (grade && column <= place); column++) {
        bool is_place = grade && column == place;
        if (column > 0)
            fputc(roster->csv.separator, out);
        if (is_place)
            fputs(grade, out);
        if (column >= row->count || (is_place && roster->column != NOBODY))
            continue;
        if (is_place)
            fputc(roster->csv.separator, out);
        const struct csv_cell *cell = &row->cells[column];
        if (needs_guard(roster, cell->text, column))
            print_csv_cell(out, cell->text);
        else
            fwrite(roster->csv.text + cell->start, 1, cell->end - cell->start, out);
    }
}

void publish_gradebook(struct store *store, const struct roster *roster,
                       const struct grading_options *options)
{
    const struct csv *csv = &roster->csv;
    if (csv->count == 0)
        return;
    struct text_stream sheet;
    FILE *out = text_open(&sheet);
    size_t done = 0;
    for (size_t i = 0; i < csv->count; i++) {
        const struct csv_row *row = &csv->rows[i];
        char *grade = new_cell(roster, i, options);
        fwrite(csv->text + done, 1, row->cells[0].start - done, out);
        print_row(out, roster, row, grade);
        done = row->cells[row->count - 1].end;
        free(grade);
    }
    fputs(csv->text + done, out);
    text_close(&sheet);
    csv_encode(csv, &sheet.text, &sheet.length);
    publish(store, "gradebook.csv", sheet.text, sheet.length);
    free(sheet.text);
}
