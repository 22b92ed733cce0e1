/*
 * How a text report should look.
 */
#ifndef REPORT_STYLE_H
#define REPORT_STYLE_H

#include <stdbool.h>
#include <stdio.h>

enum { VERBOSITY_SCORE, VERBOSITY_TABLE, VERBOSITY_DETAIL };

struct text_style {
    unsigned verbosity;
    bool colour;
    bool with_libc;
    bool with_checkpoint;       /* even when there is no grade */
    bool with_autograder_lines; /* the 2002 edition's correct:N and perfidx:N */
    bool tab_separated;
};

enum tint { TINT_NONE, TINT_STRONG, TINT_GOOD, TINT_BAD, TINT_NOTE };

/* Only on a terminal that can show it, and not under NO_COLOR. */
bool wants_colour(FILE *out);

/* As print_text, in colour if the style has it. */
void print_tinted(FILE *out, const struct text_style *style, enum tint tint, const char *text);

#endif
