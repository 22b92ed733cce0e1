#include "report/table.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

enum { MOST_COLUMNS = 16, GAP = 2 };

static void add_cell(struct table *table, char *text, bool starts_row)
{
    table->cells = make_room(table->cells, table->count, sizeof *table->cells);
    table->cells[table->count++] = (struct cell){text, TINT_NONE, starts_row};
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

void table_tint(struct table *table, enum tint tint)
{
    table->cells[table->count - 1].tint = tint;
}

static void measure_columns(const struct table *table, int widths[MOST_COLUMNS])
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
    int widths[MOST_COLUMNS] = {0}, owed = 0;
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
        print_tinted(out, style, row == 1 ? TINT_STRONG : cell->tint, cell->text);
        if (i + 1 == table->count || cell[1].starts_row)
            fputc('\n', out);
        free(cell->text);
    }
    free(table->cells);
    *table = (struct table){0};
}
