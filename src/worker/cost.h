/*
 * The worker's side of --cost: it replays a trace on the instrumented build, and counts.
 */
#ifndef WORKER_COST_H
#define WORKER_COST_H

#include <stdbool.h>
#include <stdint.h>

#include "util/util.h"
#include "worker/worker.h"

/*
 * A site is a call to a hook, known by its distance from the start of the instrumented code. No
 * call is shorter than SITE_BYTES. Any code past the last site is counted there.
 */
enum { SITE_BYTES = 4, SITE_COUNT = 1 << 16 };

/* In the scratch memory. */
struct tally {
    uint32_t requests; /* fewer than the trace has, if the allocator used up its allowance */
    uint64_t work[WORK_COUNT];
    uintptr_t code_start;
    uint32_t site_count;
    uint64_t site_costs[SITE_COUNT]; /* in COST_PARTS */
};

void perform_cost_task(struct session *session, uint64_t argument);

/*
 * The simulated processor: a cache and a branch predictor. It knows offsets in the heap and the
 * order in which basic blocks first ran, never an address, so nothing here depends on the link.
 */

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

/* Timed passes repeat, so a processor knows a short trace well. This one gets warm-ups. */
static inline uint32_t warm_ups_for(uint32_t requests)
{
    enum { WARM_UP_REQUESTS = 20000, MAX_WARM_UPS = 4 };
    uint32_t warm_ups = WARM_UP_REQUESTS / requests;
    return warm_ups < MAX_WARM_UPS ? warm_ups : MAX_WARM_UPS;
}

/* Whether the processor expected this basic block to come next. It learns either way. */
bool predicts(struct machine *machine, uint16_t block);

/*
 * What each kind of work costs, and what the C library's malloc costs on a trace. A cost of 1 is
 * about one cycle of the processor on which `make fit-cost` found these numbers.
 */

/* Costs are whole numbers of these parts, so that a sum is exact. */
enum { COST_PARTS = 1000 };

/* The plain build turns a memcpy of up to this many bytes, as in an accessor, into a move. */
enum { WIDEST_MOVE = 16 };

/* The driver's loop and its call, which a timed pass includes. */
enum { REQUEST_COST = 2000 };

static const uint32_t work_costs[WORK_COUNT] = {
    [WORK_BLOCKS] = 200,           [WORK_LOADS] = 560,       [WORK_STORES] = 200,
    [WORK_CALLS] = 4200,           [WORK_BYTES_COPIED] = 52, [WORK_CACHE_MISSES] = 8600,
    [WORK_MISPREDICTIONS] = 26400,
};

/* For one request, on average. It comes from the trace alone, which must not be empty. */
double libc_cost(const struct trace *trace);

#endif
