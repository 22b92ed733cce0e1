/*
 * Distributions of sizes. They use whole numbers only, so that every platform draws the same.
 */
#ifndef MMTRACE_SIZES_H
#define MMTRACE_SIZES_H

#include <stddef.h>

#include "base/random.h"

enum { MAX_SIZE_TERMS = 32 };

/* One term is picked, each as likely as the next, and then a size from it. */
struct sizes {
    struct size_term {
        enum { SHAPE_UNIFORM, SHAPE_POWER } shape;
        uint64_t least, most;
    } terms[MAX_SIZE_TERMS];
    size_t count;
};

/* From terms such as "24,1-100,power:64-8K". Anything else is fatal. */
struct sizes parse_sizes(const char *text);

uint64_t draw_size(const struct sizes *sizes, struct random *random);

#endif
