/*
 * The traces of a run. A trace that cannot be read is fatal.
 */
#ifndef ASSESS_SUITE_H
#define ASSESS_SUITE_H

#include "trace/trace.h"

/* Start with: struct suite suite = {0}; */
struct suite {
    struct trace *traces;
    size_t count;
};

void suite_add_file(struct suite *suite, const char *path);

/* Every *.rep, in name order. */
void suite_add_folder(struct suite *suite, const char *folder);

/* The traces in HOME/traces, less any that ask what this edition never promised. */
void suite_add_default(struct suite *suite, const char *home);

void suite_free(struct suite *suite);

#endif
