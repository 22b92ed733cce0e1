/*
 * Builds a submission in a box: a folder of its own, which is all that the jailed compiler can
 * write, and the working folder of the process that grades it.
 */
#ifndef GRADE_BOX_H
#define GRADE_BOX_H

#include "driver/driver.h"
#include "grader/course.h"

struct build {
    bool succeeded;
    char *messages; /* the compiler's, cut short if there are very many */
    struct build_info info;
};

/* Makes the folder, and goes into it. */
void box_enter(const struct course *course, const char *folder);

/* A failure here is the file's fault: one of the machine's is fatal. */
struct build box_build(const struct course *course, const char *text, size_t length);

/* How to run what was built here, as `mdriver -p` would. Refers to `info`. */
struct run box_run(const struct build_info *info);

/* Fatal, with the reason, unless a file that is known to be good builds and runs here now. */
void box_try_control(const struct course *course);

#endif
