/*
 * Turns code addresses into lines of mm.c, with addr2line. Runs in the supervisor.
 */
#ifndef INSPECT_PLACES_H
#define INSPECT_PLACES_H

#include <stddef.h>
#include <stdint.h>

#include "base/tool.h"

/* The program that holds the submission. */
struct binary {
    char *path;
    const char *jail; /* if set, the words that go before a tool that is to read it */
};

/* The start of a command that reads it. */
struct command binary_command(const struct binary *binary);

struct place {
    char *file; /* without its folder */
    unsigned line;
    char *function;
};

/* One address is several places when calls were inlined: innermost first. None if unknown. */
struct places {
    struct place *list;
    size_t count;
};

/*
 * The places of the call that returns to each of `pcs`; add 1 to the pc of a crash. One run of the
 * tool serves them all, so ask for many at once.
 */
struct places *find_places(const struct binary *binary, const uintptr_t *pcs, size_t count);
void free_places(struct places *places, size_t count);

/*
 * "mm.c:88 in set_next (from insert_free, line 102)": the innermost place is often a one-line
 * accessor, so its caller is named too. The caller frees it.
 */
char *describe_places(const struct places *places);

#endif
