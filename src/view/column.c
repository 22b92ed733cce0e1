#include "view/column.h"

enum { DIGIT_BITS = 5, MORE = 1 << DIGIT_BITS };

static void write_number(FILE *out, uint64_t number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; number >= MORE; number >>= DIGIT_BITS)
        fputc_unlocked(digits[MORE + number % MORE], out);
    fputc_unlocked(digits[number], out);
}

static void write_repeats(struct column *column)
{
    if (column->repeats == 0)
        return;
    write_number(column->out, 0);
    write_number(column->out, column->repeats - 1);
    column->repeats = 0;
}

struct column column_open(struct json *json, const char *key)
{
    fprintf(json->out, "%s\"%s\": \"", json->after_value ? ", " : "", key);
    json->after_value = true;
    return (struct column){.out = json->out};
}

void column_add(struct column *column, uint64_t number)
{
    uint64_t last = column->last;
    if (number == last) {
        column->repeats++;
        return;
    }
    write_repeats(column);
    write_number(column->out, number > last ? 2 * (number - last) : 2 * (last - number) - 1);
    column->last = number;
}

void column_close(struct column *column)
{
    write_repeats(column);
    fputc('"', column->out);
}
