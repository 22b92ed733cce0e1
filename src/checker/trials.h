/*
 * Chooses what mm_checkheap will be shown: corruptions that do harm and that a complete checker
 * can see, and sound controls.
 */
#ifndef CHECKER_TRIALS_H
#define CHECKER_TRIALS_H

#include "base/random.h"
#include "checker/set.h"

struct trial {
    struct set *set;
    const struct live_word *word; /* NULL for a control */
    struct change change;
    enum verdict verdict;
};

struct trials {
    struct trial *list;
    size_t count;
};

/* Adds none if the heap holds next to no metadata. */
void add_trials(struct trials *trials, struct set *set, struct random *random);

void shuffle_trials(struct trials *trials, struct random *random);

#endif
