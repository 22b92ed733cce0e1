/*
 * The instrumented build's globals: who wrote them, and which of them mm_init fails to reset.
 * Runs in the worker.
 */
#ifndef EXPLAIN_GLOBALS_H
#define EXPLAIN_GLOBALS_H

#include "explain/evidence.h"

struct globals {
    struct section {
        struct writers writers;
        unsigned char *at_start, *after_init; /* copies, from the first pass */
    } sections[2];
};

struct globals globals_new(void);

/* The section that holds all of those bytes, or NULL. */
struct section *find_section(struct globals *globals, uintptr_t address, size_t size);

/* Call this when mm_init is entered, and so after the constructors. */
void keep_starting_values(struct globals *globals);

/* Call this when mm_init has returned. */
void compare_globals(struct globals *globals, struct evidence *evidence);

/* Call this when mm_init reads a global, since it may not live to return. */
void check_if_stale(const struct section *section, uintptr_t address, size_t size,
                    struct evidence *evidence);

#endif
