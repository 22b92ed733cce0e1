/*
 * Advice, in three steps: small experiments find out how the allocator behaves, a model allocator
 * that behaves the same way shows what each change would save, and the formula prices that.
 */
#ifndef ANALYSIS_ADVICE_ADVICE_H
#define ANALYSIS_ADVICE_ADVICE_H

#include <stdbool.h>
#include <stdint.h>

#include "driver/driver.h"

/* The choices that decide an allocator's utilization. */
struct behaviour {
    bool reuses, splits, merges_forward, merges_backward;
    bool takes_newest_fit; /* and not the tightest */
    bool grows_by_shortfall, resizes_in_place, rounds_to_powers;
    uint64_t tag_bytes, min_block;
    uint64_t first_heap; /* after mm_init */
    uint64_t min_growth;
    double growth_factor; /* what it asks of mem_sbrk, over what it needs */
};

enum flaw {
    FLAW_NO_REUSE,
    FLAW_NO_SPLIT,
    FLAW_NO_MERGE,
    FLAW_NO_FORWARD_MERGE,
    FLAW_NO_BACKWARD_MERGE,
    FLAW_LOOSE_FIT,
    FLAW_OVERGROWTH,
    FLAW_LARGE_CHUNK,
    FLAW_NO_SHORTFALL,
    FLAW_REALLOC_MOVES,
    FLAW_ROUNDING,
    FLAW_LARGE_TAGS,
    FLAW_LARGE_MIN_BLOCK,
    /* These cost speed. */
    FLAW_SEARCHES_ALL_BLOCKS,
    FLAW_SEARCHES_ALL_SIZES,
    FLAW_SEARCHES_WHOLE_CLASS,
    FLAW_FREE_SEARCHES,
    FLAW_COUNT,
    FIRST_SPEED_FLAW = FLAW_SEARCHES_ALL_BLOCKS
};

/*
 * experiments.c
 */

struct observations {
    struct behaviour behaviour;
    struct observation {
        char *evidence;     /* a sentence; NULL if the flaw was not seen */
        struct trace trace; /* a few requests that show it */
    } flaws[FLAW_COUNT];
};

/* An experiment that fails, or that shows nothing either way, finds no flaw. */
void observe_space(struct run *run, bool with_realloc, struct observations *seen);
void observe_searches(struct run *run, struct observations *seen);

void observations_free(struct observations *seen);

/*
 * model.c
 */

/* An allocator with none of the flaws. Its tags are as small as the course allows. */
struct behaviour good_behaviour(void);

/* What an allocator that behaves so reaches on the first `count` requests, or on all if fewer. */
double model_utilization(const struct behaviour *behaviour, const struct trace *trace,
                         uint32_t count);

#endif
