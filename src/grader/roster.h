/*
 * The class: a student for each owner in the download, with the one file that is to be graded.
 */
#ifndef GRADE_ROSTER_H
#define GRADE_ROSTER_H

#include "grader/claims.h"
#include "grader/row.h"

/* Tens of times the length of any real mm.c. */
#define SOURCE_LIMIT ((size_t)2 << 20)

struct student {
    struct identity *identity;
    struct claim *files; /* all that is theirs, the likeliest to be the submission first */
    size_t file_count;
    bool is_ambiguous; /* the first has a rival, with other contents */
    char *stem;        /* names the student's reports: safe, and no one else's */
    struct row row;
};

/* In name order. It refers to the claims. */
struct roster {
    struct student *students;
    size_t count;
};

/* Sorts the claims. */
struct roster roster_of(struct claims *claims);
void roster_free(struct roster *roster);

/* What kind of candidate a file is, from worst to best. */
enum rank { RANK_NOTHING, RANK_NOT_C, RANK_C, RANK_UNREADABLE_FOLDER, RANK_MM };
enum rank rank_of(const struct claim *claim);

#endif
