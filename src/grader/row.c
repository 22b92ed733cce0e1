/*
 * The columns of grades.csv, and a row as CSV and as a record.
 */
#include "grader/row.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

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
};

static const char *const status_names[] = {
    [ROW_OK] = "ok",
    [ROW_RULES] = "rules",
    [ROW_CHECKER] = "checker",
    [ROW_FAILED] = "failed",
    [ROW_TIMEOUT] = "timeout",
    [ROW_COMPILE_ERROR] = "compile-error",
    [ROW_EMPTY] = "empty",
    [ROW_NOT_C] = "not-c",
    [ROW_TOO_LARGE] = "too-large",
    [ROW_MISSING] = "missing",
    [ROW_AMBIGUOUS] = "ambiguous",
    [ROW_NOT_A_FILE] = "not-a-file",
    [ROW_GRADER_ERROR] = "grader-error",
};

void row_set(struct row *row, enum column column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);

    size_t length;
    free(row->cells[column]);
    FILE *cell = open_memstream(&row->cells[column], &length);
    if (!cell || print_text(cell, text) < 0 || fclose(cell) != 0)
        fatal("out of memory");
    free(text);
}

void row_set_number(struct row *row, enum column column, double number, int decimals)
{
    if (isfinite(number))
        row_set(row, column, "%.*f", decimals, number);
}

void row_set_status(struct row *row, enum row_status status)
{
    row_set(row, COLUMN_STATUS, "%s", status_names[status]);
}

const char *row_text(const struct row *row, enum column column)
{
    return row->cells[column] ? row->cells[column] : "";
}

double row_number(const struct row *row, enum column column)
{
    return *row_text(row, column) ? strtod(row->cells[column], NULL) : NAN;
}

bool row_has_status(const struct row *row, enum row_status status)
{
    return strcmp(row_text(row, COLUMN_STATUS), status_names[status]) == 0;
}

void row_take_result(struct row *row, const struct row *from)
{
    for (int column = COLUMN_STATUS; column <= COLUMN_DETAIL; column++)
        row_set(row, column, "%s", row_text(from, column));
}

void row_free(struct row *row)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        free(row->cells[column]);
    *row = (struct row){0};
}

/*
 * A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes
 * first. Where the decimal mark is a comma it splits lines at semicolons instead.
 */
static void print_text_cell(FILE *out, const char *text)
{
    bool quoted = strpbrk(text, "\",;") != NULL;
    fputs(quoted ? "\"" : "", out);
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == ';') && strspn(at + strspn(at, " "), "=+-@") > 0)
            fputc('\'', out);
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(quoted ? "\"" : "", out);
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
            print_text_cell(out, row_text(row, column));
        end_cell(out, column);
    }
}

void print_record(FILE *out, const struct row *row)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        fprintf(out, "%s %s\n", columns[column].name, row_text(row, column));
}

struct row parse_record(char *text)
{
    struct row row = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *name = strsep(&line, " ");
        for (int column = 0; line && column < COLUMN_COUNT; column++)
            if (strcmp(name, columns[column].name) == 0)
                row_set(&row, column, "%s", line);
    }
    return row;
}
