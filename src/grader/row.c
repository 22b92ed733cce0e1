/*
 * The columns of grades.csv, and the names of the statuses.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "grader/grader.h"

static const struct {
    const char *name;
    bool is_number;
} columns[COLUMN_COUNT] = {
    [COLUMN_STUDENT] = {"student", false},
    [COLUMN_ID] = {"id", false},
    [COLUMN_LATE] = {"late", false},
    [COLUMN_FILE] = {"file", false},
    [COLUMN_STATUS] = {"status", false},
    [COLUMN_GRADE] = {"grade", true},
    [COLUMN_CHECKPOINT] = {"checkpoint", true},
    [COLUMN_INDEX] = {"index", true},
    [COLUMN_UTILIZATION] = {"utilization", true},
    [COLUMN_SPEED] = {"speed", true},
    [COLUMN_TRACES_PASSED] = {"traces_passed", true},
    [COLUMN_TRACES] = {"traces", true},
    [COLUMN_CHECKER] = {"checker", true},
    [COLUMN_PUBLIC_INDEX] = {"public_index", true},
    [COLUMN_GAP] = {"gap", true},
    [COLUMN_CAUSES] = {"causes", false},
    [COLUMN_DETAIL] = {"detail", false},
    [COLUMN_COPY_OF] = {"copy_of", false},
    [COLUMN_COPY_SHARE] = {"copy_share", true},
    [COLUMN_NOTE] = {"note", false},
    [COLUMN_REPORT] = {"report", false},
    [COLUMN_EARNED] = {"earned", true},
    [COLUMN_DAYS_LATE] = {"days_late", true},
    [COLUMN_TEAM] = {"team", false},
};

static const char *const status_names[ROW_STATUS_COUNT] = {
    [ROW_OK] = "ok",
    [ROW_RULES] = "rules",
    [ROW_CHECKER] = "checker",
    [ROW_FAILED] = "failed",
    [ROW_TIMEOUT] = "timeout",
    [ROW_COMPILE_ERROR] = "compile-error",
    [ROW_STARTER] = "starter",
    [ROW_EMPTY] = "empty",
    [ROW_NOT_C] = "not-c",
    [ROW_TOO_LARGE] = "too-large",
    [ROW_MISSING] = "missing",
    [ROW_ABSENT] = "absent",
    [ROW_UNVERIFIED] = "unverified",
    [ROW_AMBIGUOUS] = "ambiguous",
    [ROW_NOT_A_FILE] = "not-a-file",
    [ROW_GRADER_ERROR] = "grader-error",
};

const char *status_name(enum row_status status)
{
    return status_names[status];
}

enum row_status status_named(const char *name)
{
    enum row_status status = 0;
    while (status < ROW_STATUS_COUNT && strcmp(name, status_names[status]) != 0)
        status++;
    return status;
}

struct short_text points_text(double points)
{
    struct short_text text = {""};
    if (isfinite(points))
        snprintf(text.text, sizeof text.text, "%.*f", llround(points * 100) % 10 ? 2 : 1, points);
    return text;
}

void row_set(struct row *row, enum column column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);

    struct text_stream cell;
    FILE *out = text_open(&cell);
    print_text(out, text);
    text_close(&cell);
    set_text(&row->cells[column], cell.text);
    free(text);
}

void row_set_number(struct row *row, enum column column, double number, int decimals)
{
    if (isfinite(number))
        row_set(row, column, "%.*f", decimals, number);
}

const char *row_text(const struct row *row, enum column column)
{
    return row->cells[column] ? row->cells[column] : "";
}

double row_number(const struct row *row, enum column column)
{
    return *row_text(row, column) ? strtod(row->cells[column], NULL) : NAN;
}

void row_free(struct row *row)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        free(row->cells[column]);
    *row = (struct row){0};
}

static void end_cell(FILE *out, int column)
{
    fputc(column + 1 < COLUMN_COUNT ? ',' : '\n', out);
}

void print_csv_heading(FILE *out)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        fputs(columns[column].name, out);
        end_cell(out, column);
    }
}

void print_csv_row(FILE *out, const struct row *row)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (columns[column].is_number)
            fputs(row_text(row, column), out);
        else
            print_csv_cell(out, row_text(row, column));
        end_cell(out, column);
    }
}

bool row_from_fields(struct row *row, const struct fields *fields)
{
    bool is_sound = true;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const char *text = fields_get(fields, columns[column].name);
        double number;
        row_set(row, column, "%s", text);
        if (columns[column].is_number && *text)
            is_sound &= !strchr(text, ',') && parse_decimal(text, &number);
    }
    enum row_status status = status_named(row_text(row, COLUMN_STATUS));
    return is_sound && status < ROW_STATUS_COUNT &&
           has_grade(status) == !isnan(row_number(row, COLUMN_GRADE));
}
