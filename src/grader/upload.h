/*
 * A student's file, read once, so that what is graded is what was fingerprinted; or the reason why
 * there is nothing to compile.
 */
#ifndef GRADE_UPLOAD_H
#define GRADE_UPLOAD_H

#include "grader/roster.h"

struct upload {
    char *text; /* NULL if there is a problem */
    size_t length;
    enum row_status status;
    char *problem; /* a sentence */
};

struct upload upload_read(const struct student *student);
void upload_free(struct upload *upload);

#endif
