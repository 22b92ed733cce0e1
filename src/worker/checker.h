/*
 * The part of checker/ that runs in the worker, on the instrumented build, and what it exchanges
 * with the supervisor. A workload is a short trace that is paused in the middle.
 */
#ifndef WORKER_CHECKER_H
#define WORKER_CHECKER_H

#include "worker/hooks.h"
#include "worker/worker.h"

enum checker_task {
    CHECKER_FIND_METADATA,  /* play the workload, and list the words that are live at the pause */
    CHECKER_TRY_CORRUPTION, /* play it with `change` made at the pause, and say whether that did
                               harm */
    CHECKER_ASK,            /* make `change` now, and call mm_checkheap */
};

/* A word of metadata: the allocator wrote it before the pause, and reads it afterwards. */
struct live_word {
    uintptr_t address;
    uintptr_t writer; /* the pc of the last store to it */
    uint64_t value;
    uint64_t lone_bits; /* those that a request may change without changing any other word */
    uint32_t size;      /* at most 8 */
};

struct change {
    uintptr_t address;
    uint64_t flipped_bits;
    uint32_t size;
};

enum { MAX_LIVE_WORDS = 1024 };

/* In the scratch memory. */
struct checker_exchange {
    /* Questions. */
    uint32_t pause; /* the number of requests before it */
    struct change change;
    uint64_t max_blocks; /* the basic blocks after which a task has hung */
    bool quiet;          /* discard what mm_checkheap prints */

    /* Answers. */
    uint64_t blocks;
    bool finished; /* without a wrong result, a wild access or a hang */
    uint32_t word_count;
    struct live_word words[MAX_LIVE_WORDS];
};

/* Far more than a workload needs, and small enough to keep a record of every byte. */
#define WORKLOAD_HEAP_LIMIT ((size_t)16 << 20)

void perform_checker_task(struct session *session, uint64_t argument);

/*
 * Runs the instrumented build so that it cannot hang or, if asked, run wild. Work is counted and
 * not timed, so where it is stopped is the same on every run. Runs in the worker.
 */

struct step_limit {
    uint64_t max_blocks;
    struct observer observer; /* its basic_block is the step limit's own */
    uint64_t blocks;          /* how many were run */
};

/* Stops an access that no sound heap leads to, before it can crash the worker or damage it. */
extern const struct observer wild_access_stopper;

/* What `act` returns, or false if it was stopped. */
bool run_on_step_limit(struct step_limit *step_limit, bool (*act)(struct session *),
                       struct session *session);

/*
 * Learns which words are live metadata from what the allocator does, assuming nothing about its
 * layout. mm_checkheap is not called, so it has no say. Runs in the worker.
 */

/* Plays the whole workload, and answers with the words that are live at its pause. */
void find_metadata_workload(struct session *session, struct checker_exchange *exchange);

#endif
