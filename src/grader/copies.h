/*
 * Recognises a copy of one of our own allocators, whatever was done to its comments, its layout,
 * its names and the order of its functions.
 */
#ifndef GRADE_COPIES_H
#define GRADE_COPIES_H

#include <stdint.h>

#include "grader/row.h"

/* A hash of each run of tokens in a file: sorted, and each once. */
struct fingerprint {
    uint64_t *hashes;
    size_t count;
};

struct originals {
    struct original {
        char *name;
        struct fingerprint fingerprint;
    } * list;
    size_t count;
};

/* HOME/allocators and HOME/mm.c. None in a handout, where mm.c is the student's own. */
struct originals originals_read(const char *home);
void originals_free(struct originals *originals);

/* Fills in the row's columns on copying, if most of `text` or of an original is in the other. */
void flag_copy(const struct originals *originals, const char *text, struct row *row);

#endif
