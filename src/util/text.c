/*
 * Prints, builds and parses text.
 */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "util/util.h"

/* Text is UTF-8 whatever the user's locale, which is often plain "C" where grading runs. */
static size_t decode(const char *text, int *columns)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);

    locale_t before = uselocale(utf8);
    wchar_t character = 0;
    size_t length = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){0});
    *columns = length <= 4 ? wcwidth(character) : -1;
    uselocale(before);
    return *columns < 0 ? 0 : length;
}

static size_t measure(const char *text, int *columns)
{
    *columns = 1;
    if ((unsigned char)*text < 0x80)
        return isprint((unsigned char)*text) ? 1 : 0;
    return decode(text, columns);
}

size_t printable_length(const char *text)
{
    int columns;
    return measure(text, &columns);
}

/* Prints the character at `*text`, moves past it and returns the columns used. */
static int print_character(FILE *out, const char **text)
{
    int columns;
    size_t length = measure(*text, &columns);
    if (length == 0)
        return fprintf(out, "\\x%02x", (unsigned char)*(*text)++);
    fwrite(*text, 1, length, out);
    *text += length;
    return columns;
}

int print_text(FILE *out, const char *text)
{
    int columns = 0;
    while (*text)
        columns += print_character(out, &text);
    return columns;
}

int text_columns(const char *text)
{
    int total = 0;
    while (*text) {
        int columns;
        size_t length = measure(text, &columns);
        total += length ? columns : (int)strlen("\\xNN");
        text += length ? length : 1;
    }
    return total;
}

void print_lines(FILE *out, const char *indent, const char *text)
{
    for (bool line_start = true; *text; line_start = text[-1] == '\n') {
        if (line_start)
            fputs(indent, out);
        if (*text == '\n' || *text == '\t')
            fputc(*text++, out);
        else
            print_character(out, &text);
    }
}

void print_paragraph(FILE *out, const char *indent, const char *text)
{
    if (!text)
        return;
    print_lines(out, indent, text);
    if (!ends_with(text, "\n"))
        fputc('\n', out);
}

void print_wrapped(FILE *out, const char *indent, const char *text, int columns)
{
    int used = 0;
    while (*(text += strspn(text, " \n"))) {
        char *word = must_format("%.*s", (int)strcspn(text, " \n"), text);
        if (used > 0 && used + 1 + text_columns(word) <= columns)
            used += fprintf(out, " ");
        else
            used = fprintf(out, "%s%s", used > 0 ? "\n" : "", indent) - (used > 0);
        used += print_text(out, word);
        text += strlen(word);
        free(word);
    }
    fputc('\n', out);
}

FILE *text_open(struct text_stream *text)
{
    if (!(text->stream = open_memstream(&text->text, &text->length)))
        fatal("out of memory");
    return text->stream;
}

char *text_close(struct text_stream *text)
{
    if (fclose(text->stream) != 0)
        fatal("out of memory");
    return text->text;
}

char *shell_word(const char *word)
{
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./,:@";
    if (*word && word[strspn(word, harmless)] == '\0')
        return must_copy(word);

    char *quoted = must_calloc(4 * strlen(word) + 3, 1);
    char *end = stpcpy(quoted, "'");
    for (; *word; word++) {
        if (*word == '\'')
            end = stpcpy(end, "'\\''");
        else
            *end++ = *word;
    }
    *end = '\'';
    return quoted;
}

void append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *more = must_vformat(format, arguments);
    va_end(arguments);

    char *joined = must_format("%s%s", *text ? *text : "", more);
    free(more);
    free(*text);
    *text = joined;
}

bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && strcmp(text + length - end_length, end) == 0;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Returns what follows the number, or NULL. strtoull alone would accept spaces and a sign. */
static const char *read_number(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? end : NULL;
}

bool parse_count(const char *text, uint64_t *count)
{
    const char *rest = read_number(text, count);
    return rest && *rest == '\0';
}

bool parse_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "KMG";
    const char *rest = read_number(text, bytes);
    if (!rest || *rest == '\0')
        return rest != NULL;

    const char *unit = strchr(units, toupper((unsigned char)*rest));
    if (!unit || rest[1] != '\0')
        return false;
    return !__builtin_mul_overflow(*bytes, (uint64_t)1 << (10 * (unit - units + 1)), bytes);
}

struct short_text size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct short_text result;
    double amount = (double)bytes;
    size_t unit = 0;

    for (; amount >= 1024; unit++)
        amount /= 1024;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, amount, units[unit]);
    return result;
}

bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
}

bool is_word(const char *text, const char *word)
{
    return starts_with(text, word) && !is_word_character(text[strlen(word)]);
}

const char *token_end(const char *text)
{
    const char *end = text + 1;
    if (*text == '"' || *text == '\'') {
        while (*end && *end != '\n' && *end != *text)
            end += end[0] == '\\' && end[1] ? 2 : 1;
        return end + (*end == *text);
    }
    while (is_word_character(*text) && is_word_character(*end))
        end++;
    return end;
}
