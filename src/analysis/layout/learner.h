/*
 * What learn.c, which finds an allocator's tags, shares with learn_lists.c.
 */
#ifndef ANALYSIS_LAYOUT_LEARNER_H
#define ANALYSIS_LAYOUT_LEARNER_H

#include "analysis/layout/recording.h"

enum { PROBE_TRACES = 2, FIRST_FREE = 10 /* of the first trace */ };

/* How far from the payload a link may lie, and from the break the last block may end. */
enum { LINK_REACH = 32, END_REACH = 64 };

/* The bits of a tag that are looked at for flags. */
enum { FLAG_BITS = 32 };

/* A tally of guesses, each of which is a struct of at most this size with no padding left unset. */
struct votes {
    struct vote {
        uint64_t guess[4];
        unsigned count;
    } * all;
    size_t count;
};

struct learner {
    struct heap_layout layout;
    struct trace traces[PROBE_TRACES];
    struct recording recordings[PROBE_TRACES];
    struct votes votes;
    struct source source;

    unsigned results;
    unsigned with_footer[2], blocks[2];        /* free, and in use */
    unsigned after[2], with_bit[2][FLAG_BITS]; /* by whether the block before is in use */
    unsigned walks, ends_set;
    struct link_use {
        unsigned set[MAX_LINKS], returned[MAX_LINKS], to_self[MAX_LINKS];
        unsigned searched[MAX_LINKS], from_root[MAX_LINKS];
        int named;
    } use;
    unsigned listed, open_ends;
    uint64_t odd_end; /* a link's value that can only mean "none" */
};

/*
 * The end of a call, just before the driver fills what it returned. A call that never returns
 * counts only if it is the first, when there is nothing better to go by.
 */
struct moment {
    const struct image *image;
    const struct call *call;
    const struct request *request; /* NULL for mm_init */
    uintptr_t result;
    const struct decoded_heap *heap;
};

static inline uint64_t width_of(const struct image *image, struct heap_word word)
{
    return word.is_set ? image->recording->events[word.writer].size : 0;
}

void vote(struct votes *votes, struct vote vote);

/* A tie goes to the guess that came first. With no votes, the count is 0. */
struct vote winner(const struct votes *votes);

/* Shows `look` every moment, as far as the layout is known. Returns the guess that wins. */
struct vote hold_vote(struct learner *learner, void (*look)(struct learner *, struct moment));

/* Once the tags are known. */
void learn_free_lists(struct learner *learner);

#endif
