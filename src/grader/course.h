/*
 * All that is the same for every student: the options, the tools, the traces and the seed.
 */
#ifndef GRADER_COURSE_H
#define GRADER_COURSE_H

#include "driver/driver.h"
#include "grader/digest.h"

/* What to print for a single submission, in place of a class's summary. */
enum single { SINGLE_NONE, SINGLE_TEXT, SINGLE_AUTOLAB, SINGLE_GRADESCOPE };

struct grading_options {
    const char *output;
    unsigned jobs;      /* 0 for one a core */
    char *seed;         /* allocated, or NULL */
    const char *traces; /* NULL for the default suite */
    enum single single;
    char **inputs;
    size_t input_count;
};

/* Exits after -h, and on bad usage. */
struct grading_options read_grading_options(int argc, char **argv);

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
