/*
 * The lines and words of a trace file or a log.
 */
#ifndef TRACE_TEXT_H
#define TRACE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/util.h"

/*
 * Reads a text file a line at a time, in constant memory, however its lines end. It refuses what
 * is not text, and keeps the first complaint about the file, with the line that it concerns.
 */

#define MAX_LINE_BYTES 65536
#define MAX_LINES 1000000000

struct lines {
    FILE *in;
    const char *path;
    uint32_t number; /* of the last line given out */
    char *error;     /* NULL, or "path:line: cause", which the caller frees */

    char *buffer;
    char *next, *end;  /* the bytes not yet given out; a '\0' follows them */
    bool after_return; /* the last line ended with '\r', so a '\n' here belongs to it */
};

struct lines lines_start(FILE *in, const char *path);
void lines_finish(struct lines *lines);

/* The next line without its ending, valid until the next call. NULL at the end or on an error. */
char *next_line(struct lines *lines);

/* Sets the error, unless there is one, for the last line given out. Returns false. */
bool reject_line(struct lines *lines, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * The words of one line of a trace. Each function takes a cursor that is at the start of a word or
 * at the line's end, and leaves it so. The common cases are inline: they decide the reader's speed.
 */

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* A comment ends a line too. */
static inline bool at_end(const char *cursor)
{
    return *cursor == '\0' || *cursor == '#';
}

static inline bool ends_word(const char *cursor)
{
    return is_blank(*cursor) || at_end(cursor);
}

static inline const char *skip_blanks(const char *cursor)
{
    while (is_blank(*cursor))
        cursor++;
    return cursor;
}

/* Rejects the line with: BEFORE "the word" AFTER. Returns false. */
bool reject_word(struct lines *lines, const char *before, const char *word, const char *after);

/* Rejects the line with the reason why `word` will not do as `what`. Returns false. */
bool reject_number(struct lines *lines, const char *word, const char *what);

/* Reads a decimal number, or rejects the line. `what` names it for the message: "the size". */
static inline bool take_number(struct lines *lines, const char **cursor, const char *what,
                               uint64_t *number)
{
    const char *next = *cursor;
    uint64_t value = 0;
    bool overflow = false;
    for (; is_digit(*next); next++) {
        overflow |= __builtin_mul_overflow(value, 10, &value);
        overflow |= __builtin_add_overflow(value, *next - '0', &value);
    }
    *number = value;
    if (next == *cursor || overflow || !ends_word(next))
        return reject_number(lines, *cursor, what);
    *cursor = skip_blanks(next);
    return true;
}

#endif
