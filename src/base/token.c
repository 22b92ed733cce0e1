#include "base/token.h"

#include <ctype.h>

bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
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
