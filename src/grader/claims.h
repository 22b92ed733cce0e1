/*
 * Works out whose each file of a download is.
 */
#ifndef GRADE_CLAIMS_H
#define GRADE_CLAIMS_H

#include "grader/names.h"
#include "grader/tree.h"

struct claim {
    struct identity owner; /* its `filename` is this file's */
    const struct entry *entry;
    unsigned depth; /* below the student's own folder */
};

/* Start with: struct claims claims = {0}; They refer to the trees. */
struct claims {
    struct claim *list;
    size_t count;
    const struct entry **unplaced; /* the files that are nobody's */
    size_t unplaced_count;
};

/* `input` is a class, or a part of one. */
void claim_class(struct claims *claims, const struct entry *input);

/* `input` is all one student's, whatever it holds. */
void claim_student(struct claims *claims, const struct entry *input);

void claims_free(struct claims *claims);

#endif
