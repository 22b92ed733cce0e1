/*
 * Grades one student, from the file to the published reports. It runs in a process of its own, so
 * that a fault of the grader's costs one row and not the class.
 */
#ifndef GRADE_JOB_H
#define GRADE_JOB_H

#include "grader/course.h"
#include "grader/store.h"
#include "grader/upload.h"

/* Works in the current box. The record comes last: once it is there, so is all the rest. */
void grade_student(const struct course *course, const struct store *store, struct student *student,
                   const struct upload *upload, const char *key);

#endif
