/*
 * Text on its way to or from a person. File names and an allocator's output may hold any bytes:
 * print them through here, so that they stay text.
 */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/common.h"

/* The length of the printable UTF-8 character at `text`; 0 for a control or a malformed byte. */
size_t printable_length(const char *text);

/* Prints on one line, with anything unprintable as \xNN. Returns the columns used. */
int print_text(FILE *out, const char *text);

/* The columns that it would use. */
int text_columns(const char *text);

/* The same, but keeps tabs and line breaks, and starts each line with `indent`. */
void print_lines(FILE *out, const char *indent, const char *text);

/* The same, with a line break at the end. Prints nothing for NULL. */
void print_paragraph(FILE *out, const char *indent, const char *text);

/* `word` as one word of a shell command, quoted only if need be. The caller frees it. */
char *shell_word(const char *word);

/* Adds to the end of `*text`, which is NULL or was allocated. */
void append(char **text, const char *format, ...) PRINTF_LIKE(2, 3);

bool starts_with(const char *text, const char *start);
bool ends_with(const char *text, const char *end);

/* "" or "s" */
const char *plural(uint64_t count);

/* A whole decimal number; for a size, with K, M or G after it if wanted. False if it is not. */
bool parse_count(const char *text, uint64_t *count);
bool parse_size(const char *text, uint64_t *bytes);

/* Returned by value, so that it can be used in place: printf("%s", size_text(n).text). */
struct short_text {
    char text[32];
};

/* "512 B", "1.5 KiB", "50.0 MiB" */
struct short_text size_text(uint64_t bytes);

#endif
