/*
 * An explanation as it is being written, and the phrases that it is made of.
 */
#ifndef EXPLAIN_STORY_H
#define EXPLAIN_STORY_H

#include "base/common.h"
#include "explain/source.h"
#include "explain/trial.h"

/* Only the bad act is told with all of its callers. Any other place gets this many links. */
enum { BRIEF_CHAIN = 3 };

struct story {
    struct source *source;
    const struct trial *trial;
    const struct sighting *sighting;
    const char *name; /* of the sighting's trace */
    char **text;      /* lines are added to it */
    int indent;
};

/* Starts a line. Everything else here adds to the last one. */
void say(const struct story *story, const char *format, ...) PRINTF_LIKE(2, 3);

/* "mm.c:141 in coalesce, called from mm_free at mm.c:203" */
void add_site(const struct story *story, uint32_t site);

/* "free(block 57) at perl.rep:212", or "mm_init" */
void add_request_name(const struct story *story, uint32_t request);

/* "heap+0x4f0", "free_lists+0x18" */
void add_word(const struct story *story, uintptr_t address);

/* "0x21 from heap+0x4f0" */
void add_load(const struct story *story, const struct access *load);

/* A line: "block 58: 24 bytes at heap+0x4f0, allocated at perl.rep:97" */
void tell_block(const struct story *story, uint32_t block, uintptr_t address);

/* Lines, one level in, on who last wrote the word at `address`. */
void tell_writer(const struct story *story, uintptr_t address, struct writer writer);

/* The same for a loaded word; and if it was copied there, on the word that it came from. */
void tell_history(const struct story *story, const struct access *load);

/* The same trace, as far as `request` and with no checker. The caller frees it. */
struct sighting *look_back(const struct story *story, uint32_t request, uintptr_t word);

/* The same story, one level in. */
struct story indented(const struct story *story);

#endif
