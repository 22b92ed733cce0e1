/*
 * Colours, aligned columns and the progress line.
 */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/report.h"
#include "util/util.h"

bool wants_colour(FILE *out)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(out)) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

void print_coloured(FILE *out, const struct text_style *style, enum colour colour, const char *text)
{
    static const char *const codes[] = {
        [COLOUR_STRONG] = "1", [COLOUR_GOOD] = "32", [COLOUR_BAD] = "1;31", [COLOUR_NOTE] = "33"};
    bool coloured = style->colour && colour != COLOUR_NONE;
    if (coloured)
        fprintf(out, "\033[%sm", codes[colour]);
    print_text(out, text);
    if (coloured)
        fputs("\033[0m", out);
}

enum { MAX_COLUMNS = 16, GAP = 2 };

static void add_cell(struct table *table, char *text, bool starts_row)
{
    table->cells = make_room(table->cells, table->count, sizeof *table->cells);
    table->cells[table->count++] = (struct cell){text, COLOUR_NONE, starts_row};
}

void table_row(struct table *table, const char *text)
{
    add_cell(table, must_copy(text), true);
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_cell(table, must_vformat(format, arguments), false);
    va_end(arguments);
}

void table_number(struct table *table, double number, int decimals, const char *unit)
{
    if (isfinite(number))
        table_cell(table, "%.*f%s", decimals, number, unit);
    else
        table_cell(table, "-");
}

void table_colour(struct table *table, enum colour colour)
{
    table->cells[table->count - 1].colour = colour;
}

static void measure_columns(const struct table *table, int widths[MAX_COLUMNS])
{
    for (size_t i = 0, column = 0; i < table->count; i++) {
        column = table->cells[i].starts_row ? 0 : column + 1;
        int width = text_columns(table->cells[i].text);
        if (width > widths[column])
            widths[column] = width;
    }
}

void table_print(FILE *out, struct table *table, const struct text_style *style)
{
    int widths[MAX_COLUMNS] = {0}, owed = 0;
    measure_columns(table, widths);

    for (size_t i = 0, row = 0, column = 0; i < table->count; i++) {
        struct cell *cell = &table->cells[i];
        column = cell->starts_row ? 0 : column + 1;
        row += cell->starts_row;
        int padding = widths[column] - text_columns(cell->text);

        if (column > 0 && style->tab_separated)
            fputc('\t', out);
        else if (column > 0)
            fprintf(out, "%*s", owed + GAP + padding, "");
        owed = column == 0 ? padding : 0;
        print_coloured(out, style, row == 1 ? COLOUR_STRONG : cell->colour, cell->text);
        if (i + 1 == table->count || cell[1].starts_row)
            fputc('\n', out);
        free(cell->text);
    }
    free(table->cells);
    *table = (struct table){0};
}

/* On a terminal the line is redrawn in place. In a log, each is a new line, so they are rare. */
#define QUIET_SECONDS 1.0
#define REDRAW_SECONDS 0.2
#define LOG_SECONDS 10.0

static struct {
    const char *activity;
    double activity_start;
    double due;
    bool on_terminal;
    bool drawn;
} line;

static void print_estimate(double elapsed, double done)
{
    if (elapsed < QUIET_SECONDS || done < 0.001)
        return;
    double left = elapsed * (1 - done) / done;
    if (left < 100)
        fprintf(stderr, ", about %.0f s left", ceil(left));
    else
        fprintf(stderr, ", about %.0f min left", left / 60);
}

void show_progress(const char *activity, double done)
{
    double now = seconds_of(now_ns());
    if (!line.activity) {
        line.on_terminal = isatty(STDERR_FILENO);
        line.due = now + (line.on_terminal ? QUIET_SECONDS : LOG_SECONDS / 2);
    }
    if (activity != line.activity) {
        line.activity = activity;
        line.activity_start = now;
    }
    if (now < line.due)
        return;

    clear_progress();
    fprintf(stderr, "%s: %.0f%%", activity, floor(100 * done));
    print_estimate(now - line.activity_start, done);
    if (!line.on_terminal)
        fputc('\n', stderr);
    line.drawn = line.on_terminal;
    line.due = now + (line.on_terminal ? REDRAW_SECONDS : LOG_SECONDS);
}

void clear_progress(void)
{
    if (line.drawn)
        fputs("\r\033[K", stderr);
    line.drawn = false;
}
