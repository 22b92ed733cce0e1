/*
 * Splits a trace file or a log into lines and words.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "trace/text.h"
#include "util/util.h"

/*
 * getline would take any amount of memory for a line that never ends, and fgets cannot tell a zero
 * byte from the end of a line. So lines are cut from a buffer of our own.
 */

enum { BUFFER_BYTES = 2 * MAX_LINE_BYTES };

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

bool reject_line(struct lines *lines, const char *format, ...)
{
    if (lines->error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *cause = must_vformat(format, arguments);
    va_end(arguments);

    if (lines->number)
        lines->error = must_format("%s:%" PRIu32 ": %s", lines->path, lines->number, cause);
    else
        lines->error = must_format("%s: %s", lines->path, cause);
    free(cause);
    return false;
}

/* Moves the unfinished line to the front, and reads more after it. False if there is no more. */
static bool refill(struct lines *lines)
{
    size_t kept = (size_t)(lines->end - lines->next);
    memmove(lines->buffer, lines->next, kept);
    size_t added = fread(lines->buffer + kept, 1, BUFFER_BYTES - kept, lines->in);
    lines->next = lines->buffer;
    lines->end = lines->buffer + kept + added;
    *lines->end = '\0';
    if (ferror(lines->in))
        return reject_line(lines, "cannot read it: %s", strerror(errno));
    return added > 0;
}

/* What a file that opens with these bytes is, if it is a kind that people mistake for text. */
static const char *disguise(const char *start)
{
    if (starts_with(start, "\xFF\xFE") || starts_with(start, "\xFE\xFF"))
        return "this file is UTF-16 text; save it as UTF-8";
    if (starts_with(start, "\x1F\x8B"))
        return "this file is compressed with gzip; unpack it with gunzip";
    if (starts_with(start, "PK\x03\x04"))
        return "this file is a zip archive or an office document, not plain text";
    return NULL;
}

struct lines lines_start(FILE *in, const char *path)
{
    char *buffer = must_resize(NULL, BUFFER_BYTES + 1, 1);
    struct lines lines = {.in = in, .path = path, .buffer = buffer, .next = buffer, .end = buffer};
    refill(&lines);
    if (starts_with(buffer, BYTE_ORDER_MARK))
        lines.next += strlen(BYTE_ORDER_MARK);
    if (disguise(buffer))
        reject_line(&lines, "%s", disguise(buffer));
    return lines;
}

void lines_finish(struct lines *lines)
{
    free(lines->buffer);
    lines->buffer = lines->next = lines->end = NULL;
}

/* Gets the whole of the next line into the buffer, and returns the byte that ends it. */
static char *find_ending(struct lines *lines)
{
    for (;;) {
        if (lines->after_return && lines->next < lines->end) {
            lines->next += *lines->next == '\n';
            lines->after_return = false;
        }
        char *ending = lines->next + strcspn(lines->next, "\r\n");
        if (ending < lines->end || ending - lines->next > MAX_LINE_BYTES)
            return ending;
        if (!refill(lines))
            return lines->end;
    }
}

char *next_line(struct lines *lines)
{
    if (lines->error)
        return NULL;
    char *ending = find_ending(lines);
    char *line = lines->next;
    if (line == lines->end)
        return NULL;

    if (++lines->number > MAX_LINES)
        reject_line(lines, "the file is over the limit of %d lines", MAX_LINES);
    if (ending - line > MAX_LINE_BYTES)
        reject_line(lines, "this line is over the limit of %d bytes", MAX_LINE_BYTES);
    if (*ending == '\0' && ending < lines->end)
        reject_line(lines, "a zero byte: this file is binary or UTF-16, not plain UTF-8 text");

    lines->after_return = *ending == '\r';
    lines->next = ending + (ending < lines->end);
    *ending = '\0';
    return lines->error ? NULL : line;
}

/*
 * Says what is wrong with a word.
 */

enum { LONGEST_QUOTE = 40 };

/* Outside ASCII a byte is shown as a number: a no-break space would look like a space. */
bool reject_word(struct lines *lines, const char *before, const char *word, const char *after)
{
    char quote[LONGEST_QUOTE + sizeof "\\xff"] = "";
    int length = 0;
    for (; !ends_word(word) && length < LONGEST_QUOTE; word++) {
        unsigned char byte = (unsigned char)*word;
        length += snprintf(quote + length, sizeof quote - (size_t)length,
                           byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    return reject_line(lines, "%s \"%s%s\"%s%s", before, quote, ends_word(word) ? "" : "...", after,
                       strstr(quote, "\\xc2\\xa0") ? " (\\xc2\\xa0 is a no-break space)" : "");
}

bool reject_number(struct lines *lines, const char *word, const char *what)
{
    if (at_end(word))
        return reject_line(lines, "%s is missing", what);

    const char *rest = word + strspn(word, "0123456789");
    const char *problem = " is not a number in plain decimal digits";
    if (word[0] == '-' && is_digit(word[1]))
        problem = " is negative";
    else if (rest[0] == '.' && is_digit(rest[1]))
        problem = " is fractional; write a whole number";
    else if (ends_word(rest))
        problem = " is too large: the limit is 2^64 - 1";
    return reject_word(lines, what, word, problem);
}
