/*
 * The allocator's own words in the heap at one moment, with the line of mm.c that wrote each.
 * They come from a replay of the instrumented build.
 */
#ifndef VIEW_WORDS_H
#define VIEW_WORDS_H

#include "view/snapshot.h"
#include "view/task.h"

#define NO_MARK UINT64_MAX

/* A stretch of the heap, and the offset of a word in it to point out, or NO_MARK. */
struct window {
    uint64_t from, to;
    uint64_t marked;
};

struct words {
    const char *problem; /* why there are none, or NULL */
    struct word_list list;
    struct places *places; /* for each run */
};

struct words find_words(struct run *run, const struct history *history,
                        const struct snapshot *snapshot, struct window window);
void words_free(struct words *words);

#endif
