/*
 * Says what is wrong with a word.
 */
#include "trace/words.h"

#include <string.h>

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
