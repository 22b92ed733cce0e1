/*
 * All that grading found out about one submission. The reports and the row are made from it.
 */
#ifndef GRADE_VERDICT_H
#define GRADE_VERDICT_H

#include "driver/result.h"
#include "grader/box.h"
#include "grader/upload.h"

struct verdict {
    enum row_status status;
    const char *problem; /* a sentence, if nothing could be run; otherwise NULL */
    struct build build;
    char *refused_calls; /* lines, if it failed and makes any that grading refuses; else NULL */
    struct result graded;
    bool is_hidden;       /* `graded` is of the hidden suite */
    bool has_public;      /* and the public one was run too */
    struct result public; /* only to show the gap, and failures that a student can reproduce */
};

/* Where, in the box, the short traces that reproduce failures are left. */
struct failure_folders {
    const char *public, *hidden;
};

/* Grades `upload` in the current box. Fatal on a fault of the grader's. */
void reach_verdict(struct verdict *verdict, const struct course *course,
                   const struct upload *upload, struct failure_folders folders);

/* The public index less the hidden one, or NAN. */
double gap_of(const struct verdict *verdict);

/* Fills in the cells that come from grading. */
void record_verdict(const struct verdict *verdict, struct row *row);

/* Whether a fault came before the worker had got as far as calling the allocator. */
bool failed_to_start(const struct result *result);

#endif
