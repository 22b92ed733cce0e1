/*
 * Just enough of C's lexical rules to tell a name from the same letters inside a literal.
 */
#ifndef BASE_TOKEN_H
#define BASE_TOKEN_H

#include <stdbool.h>

/* Of a name or a number. Names may be UTF-8. */
bool is_word_character(char character);

/* The end of the word, literal or single character at `text`, which is not empty. */
const char *token_end(const char *text);

#endif
