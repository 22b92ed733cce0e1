/*
 * All that is the same for every student: the options, the tools, the traces and the seed.
 */
#ifndef GRADER_COURSE_H
#define GRADER_COURSE_H

#include "driver/driver.h"
#include "grader/digest.h"
#include "grader/submissions/submissions.h"

/* What to print for a single submission, in place of a class's summary. */
enum single { SINGLE_NONE, SINGLE_TEXT, SINGLE_AUTOLAB, SINGLE_GRADESCOPE };

/* The options that a folder of grades remembers, so that a rerun cannot forget one. */
enum kept_option {
    KEPT_TRACES,
    KEPT_AGAINST, /* a path a line */
    KEPT_ROSTER,
    KEPT_ADJUST,
    KEPT_COLUMN,
    KEPT_OUT_OF,
    KEPT_DUE,
    KEPT_COUNT
};

struct grading_options {
    const char *output;
    const char *layout; /* NULL to decide by the names */
    char *course;       /* absolute, or NULL */
    char *seed;         /* or NULL */
    bool public;        /* asked for by name */
    bool checkpoint;
    unsigned jobs; /* 0 for one a core */
    enum single single;
    char *kept[KEPT_COUNT]; /* NULL if it was not given, and "" if it was given as "none" */
    char **inputs;
    size_t input_count;
};

/* Exits after -h and --version, and on bad usage. */
struct grading_options read_grading_options(int argc, char **argv);
void grading_options_free(struct grading_options *options);

/* As it is typed, without the dashes. */
const char *kept_option_name(enum kept_option option);

/* NULL if it is not in force. */
static inline const char *kept_option(const struct grading_options *options, enum kept_option which)
{
    return options->kept[which] && *options->kept[which] ? options->kept[which] : NULL;
}

/* The path of a file in the course's folder, or NULL if there is none. The caller frees it. */
char *course_file(const struct grading_options *options, const char *name);

/* The files of the lab that a compiler may read, below `home`. Ends with NULL. */
extern const char *const public_headers[];

struct course {
    const struct grading_options *options;
    char *home;          /* the lab's folder */
    char *tools;         /* holds the programs and objects that build a submission */
    char *jail_options;  /* one a line, as make wrote them */
    char *build_options; /* likewise */
    struct suite public;
    struct suite hidden;     /* empty without a seed */
    struct strings starters; /* a hash of the code of each allocator in the handout */
    char *failure_prefix;    /* see struct settings; NULL if a report is read beside its traces */

    /* Of everything that could change what is measured, and of nothing that only scores it. */
    struct digest fingerprint;
};

struct course course_open(const struct grading_options *options);
void course_close(struct course *course);

static inline bool is_seeded(const struct course *course)
{
    return course->hidden.count > 0;
}

/* Whether `text` is an allocator of the handout's, but for its comments, strings and layout. */
bool is_starter(const struct course *course, const char *text);

#endif
