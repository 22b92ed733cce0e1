/*
 * Which lines of mm.c ran in a sighting's last call, and how often in the calls before it.
 */
#ifndef EXPLAIN_COVERAGE_H
#define EXPLAIN_COVERAGE_H

#include "explain/source.h"

struct covered_line {
    struct place place;
    uint32_t earlier_calls;
    bool ran_last;
    uint32_t age; /* if so, how many basic blocks before that call's end */
};

enum { MOST_COVERED_LINES = 2048 };

struct coverage {
    struct covered_line lines[MOST_COVERED_LINES];
    size_t count;
};

/* The caller frees it. It is valid as long as the source. */
struct coverage *find_coverage(struct source *source, const struct evidence *evidence);

#endif
