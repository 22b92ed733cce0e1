/*
 * The grader's parts, in the order in which a submission meets them. main.c has the map.
 */
#ifndef GRADER_GRADER_H
#define GRADER_GRADER_H

#include "driver/result.h"
#include "grader/box.h"
#include "grader/course.h"
#include "grader/roster.h"
#include "grader/row.h"
#include "grader/upload.h"

/*
 * The output folder, which is ours alone and has one grader at a time:
 *
 *     grades.csv  summary.txt  reports/    for people
 *     private/                             the same reports with the hidden traces' details
 *     records/                             each student's result, and what it was a result of
 *     work/                                scratch; all else is made here, and moved when whole
 */

struct store {
    char *folder; /* absolute, as is the next */
    char *work;
    int lock;
};

/* Whether this run, or any other, has put its grades in `path`. */
bool is_store(const char *path);

/* Makes the folder if need be. Fatal if it holds anything else, or is in use. */
struct store store_open(const char *folder);
void store_close(struct store *store);

/* util's new_file, where a failure is fatal. */
struct new_file file_begin(const char *path);
void file_finish(struct new_file *file);

/* Moves `draft`, a file or a folder, to PART/NAME. If there is no draft, what was there goes. */
void store_publish(const struct store *store, const char *draft, const char *part,
                   const char *name);

/* `key` stands for all that the result depends on. */
void store_print_record(FILE *out, const char *key, const struct row *row);

/* False if there is no whole record by that name with that key. A NULL key matches any. */
bool store_recall(const struct store *store, const char *name, const char *key, struct row *row);

/*
 * Grades a roster, a job to a core. A student whose record is up to date is not graded again.
 */

/* Completes every row. `jobs` is 0 for one a core. Returns how many were graded anew. */
size_t grade_roster(const struct course *course, const struct store *store, struct roster *roster,
                    unsigned jobs);

/*
 * All that grading found out about one submission. The reports and the row are made from it.
 */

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

/*
 * Takes out of a result on the hidden suite what would give its traces away.
 */

/*
 * Leaves which traces failed, how, and at which line of mm.c. Sizes, addresses, request numbers
 * and all that the allocator printed go. `public` has the traces that the hidden ones stand for.
 */
void redact(struct result *result, const struct trace *public);

/*
 * A verdict as the student gets it: as text, as JSON, and in the form of a platform.
 */

/* `row` says who the student is, and has the verdict's status. */
void print_feedback(FILE *out, const struct verdict *verdict, const struct row *row);
void print_feedback_json(FILE *out, const struct verdict *verdict, const struct row *row);

/* What --single prints. */
void print_single(FILE *out, const struct verdict *verdict, const struct row *row,
                  enum single form);

/*
 * The class at a glance, and all that needs the instructor's attention.
 */

void print_class_summary(FILE *out, const struct roster *roster, const struct claims *claims);

/* Each file that has an owner but was not the one graded. It follows the summary. */
void print_passed_over(FILE *out, const struct roster *roster);

/*
 * The files that are about the whole class: grades.csv, summary.txt and earlier.csv.
 */

/*
 * grades.csv has the roster and no one else. The results of students whom an earlier run graded,
 * and this one was not given, go to earlier.csv. Returns how many those are.
 */
size_t write_class_files(const struct store *store, const struct roster *roster,
                         const struct claims *claims);

#endif
