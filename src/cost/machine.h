/*
 * The simulated processor: a cache and a branch predictor. It knows offsets in the heap and the
 * order in which basic blocks first ran, never an address, so nothing here depends on the link.
 */
#ifndef COST_MACHINE_H
#define COST_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/common.h"

/* Direct-mapped, 32 KiB. */
enum { LINE_BYTES = 64, CACHE_LINES = 512 };

enum { GUESS_BITS = 13, GUESSES = 1 << GUESS_BITS };

/* Which block follows a certain history of blocks. */
struct guess {
    uint16_t tag; /* of that history */
    uint16_t block : 15;
    uint16_t sure : 1;
};

/* Each block takes one bit of history, and each table of guesses looks this far back. */
static const unsigned history_lengths[] = {1, 16, 64};
enum { GUESS_TABLES = COUNT_OF(history_lengths) };

/* Start with all zeros. */
struct machine {
    uint32_t cache[CACHE_LINES]; /* the number of the line in each, plus one */
    uint64_t histories[GUESS_TABLES];
    struct guess guesses[GUESS_TABLES][GUESSES];
};

/* Brings that byte of the heap into the cache. True if it was there already. */
static inline bool fetch(struct machine *machine, uintptr_t offset)
{
    uint32_t line = (uint32_t)(offset / LINE_BYTES), *slot = &machine->cache[line % CACHE_LINES];
    bool cached = *slot == line + 1;
    *slot = line + 1;
    return cached;
}

/* Timed passes repeat, so a processor knows a short trace well. This one gets rehearsals. */
static inline uint32_t rehearsals_for(uint32_t requests)
{
    enum { REHEARSED_REQUESTS = 20000, MOST_REHEARSALS = 4 };
    uint32_t rehearsals = REHEARSED_REQUESTS / requests;
    return rehearsals < MOST_REHEARSALS ? rehearsals : MOST_REHEARSALS;
}

/* Whether the processor expected this basic block to come next. It learns either way. */
bool predicts(struct machine *machine, uint16_t block);

#endif
