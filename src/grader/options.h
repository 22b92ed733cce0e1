/*
 * grade.sh's command line.
 */
#ifndef GRADE_OPTIONS_H
#define GRADE_OPTIONS_H

#include <stddef.h>

/* What to print for a single submission, in place of a class's summary. */
enum single { SINGLE_NONE, SINGLE_TEXT, SINGLE_AUTOLAB, SINGLE_GRADESCOPE };

struct grading_options {
    const char *output;
    unsigned jobs;      /* 0 for one a core */
    char *seed;         /* allocated, or NULL */
    const char *traces; /* NULL for the default suite */
    enum single single;
    char **inputs;
    size_t input_count;
};

/* Exits after -h, and on bad usage. */
struct grading_options read_grading_options(int argc, char **argv);

#endif
