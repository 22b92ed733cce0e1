/*
 * The words of one line of a trace. Each function takes a cursor that is at the start of a word or
 * at the line's end, and leaves it so. The common cases are inline: they decide the reader's speed.
 */
#ifndef TRACE_WORDS_H
#define TRACE_WORDS_H

#include "trace/lines.h"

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
