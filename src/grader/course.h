/*
 * All that is the same for every student: the tools, the traces and the seed.
 */
#ifndef GRADE_COURSE_H
#define GRADE_COURSE_H

#include "driver/driver.h"
#include "grader/digest.h"
#include "grader/options.h"

/* The files of the lab that a compiler may read, below `home`. Ends with NULL. */
extern const char *const public_headers[];

struct course {
    char *home;          /* the lab's folder */
    char *tools;         /* holds the programs and objects that build a submission */
    char *jail_options;  /* one a line, as make wrote them */
    char *build_options; /* likewise */
    struct suite public;
    struct suite hidden; /* empty without a seed */
    enum single single;
    char *failure_prefix;      /* see struct settings; NULL if a report is read beside its traces */
    struct digest fingerprint; /* of everything here that could change a result */
};

struct course course_open(const struct grading_options *options);
void course_close(struct course *course);

static inline bool is_seeded(const struct course *course)
{
    return course->hidden.count > 0;
}

#endif
