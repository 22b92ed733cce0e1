/*
 * The output folder, which is ours alone and has one grader at a time:
 *
 *     grades.csv  summary.txt  reports/    for people
 *     private/                             the same reports with the hidden traces' details
 *     records/                             each student's result, and what it was a result of
 *     work/                                scratch; all else is made here, and moved when whole
 */
#ifndef GRADE_STORE_H
#define GRADE_STORE_H

#include "grader/row.h"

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

/* A file that is being written, at a path under work/. */
FILE *draft_open(const char *path);
void draft_close(FILE *draft);

/* Moves `draft`, a file or a folder, to PART/NAME. If there is no draft, what was there goes. */
void store_publish(const struct store *store, const char *draft, const char *part,
                   const char *name);

/* `key` stands for all that the result depends on. */
void store_print_record(FILE *out, const char *key, const struct row *row);

/* False if there is no whole record by that name with that key. A NULL key matches any. */
bool store_recall(const struct store *store, const char *name, const char *key, struct row *row);

#endif
