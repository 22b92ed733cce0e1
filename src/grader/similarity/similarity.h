/*
 * Finds the pairs of files that have unusually much in common, for a person to read. It never
 * changes a grade.
 *
 *     outline.c   reduces a file to what a disguise leaves alone
 *     compare.c   leaves out what the handout and the class share, and weighs the rest
 *     page.c      shows each pair's matching passages
 */
#ifndef GRADER_SIMILARITY_H
#define GRADER_SIMILARITY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "grader/submissions/submissions.h"

/* One student's graded file. The strings are the caller's, and must outlive the result. */
struct compared_file {
    const char *name; /* as in grades.csv */
    const char *path; /* as the page should show it */
    const char *team; /* partners have the same; "" for none */
    const char *text;

    /* A hash of the addresses that it returned; 0 unless it passed every trace. */
    uint64_t behaviour;

    /* Filled in: the lab's own allocator that it is mostly made of, or NULL, and how much. */
    const char *copy_of;
    double copy_share;
};

struct similar_pair {
    const char *first, *second; /* a student's name, or a path under --against */
    double share;               /* of one file's uncommon code that is in the other, from 0 to 1 */
    bool has_same_addresses;
    double evidence; /* how much that is, with the rarest code counting most */
    size_t documents[2];
};

struct similarity {
    struct similar_pair *pairs; /* the likeliest first */
    size_t pair_count;
    struct corpus *corpus;
};

/* What to compare with, besides each other. */
struct comparison_settings {
    const char *home;       /* the lab's folder, for our allocators */
    struct strings handout; /* the text of each file that students may build on */
    struct strings against; /* folders and archives */
};

struct similarity find_similar(struct compared_file *files, size_t count,
                               struct comparison_settings settings);
void similarity_free(struct similarity *similarity);

/* One HTML file that needs no other. */
void print_similarity_page(FILE *out, const struct similarity *similarity);

#endif
