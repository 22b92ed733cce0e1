/*
 * What the worker and the supervisor exchange in the test of mm_checkheap. A workload is a short
 * trace that is paused in the middle, and a snapshot is the allocator's state at some request.
 */
#ifndef WORKER_CHECKER_H
#define WORKER_CHECKER_H

#include "worker/coverage.h"
#include "worker/worker.h"

enum checker_task {
    CHECKER_FIND_METADATA,  /* play the workload, and list the words that are live at the pause */
    CHECKER_TRY_CORRUPTION, /* play it with `change` made at the pause */
    CHECKER_SAVE,           /* serve the bare requests up to `pause`, and take a snapshot */
    CHECKER_ASK,            /* load the snapshot into `build`, and call its mm_checkheap */
};

/* A word of metadata: the allocator wrote it before the pause, and reads it afterwards. */
struct live_word {
    uintptr_t address;
    uintptr_t writer; /* the pc of the last store to it; 0 if none was seen */
    uint64_t value;
    uint64_t lone_bits; /* those that a request may change without changing any other word */
    uint32_t size;      /* at most 8 */
};

struct change {
    uintptr_t address;
    uint64_t value;
    uint32_t size; /* 0 for no change */
};

/* Where one of the allocator's variables is, in the running build and in a snapshot. */
struct variable_place {
    uintptr_t address;
    uint32_t offset, size;
};

enum { MAX_LIVE_WORDS = 1024, MAX_VARIABLES = 1024, MAX_OUTPUT_SITES = 128 };

/* In the scratch memory. */
struct checker_exchange {
    /* Questions. */
    uint32_t pause;      /* the number of requests before it */
    uint64_t max_blocks; /* the basic blocks after which a task has hung */
    struct change change;
    uint8_t build;
    int argument;
    bool prints; /* let mm_checkheap print and exit, in place of noting its sites */
    uint32_t variable_count;
    uint32_t heap_offset; /* in the snapshot, after the variables */
    uint64_t heap_bytes;

    /* Answers. */
    uint64_t blocks;
    uint64_t later_blocks; /* of those, how many ran after the pause */
    uint8_t finished;      /* without a wrong result, a wild access or a hang */
    uint8_t failed;        /* mm_checkheap returned failure, or was about to exit */
    uintptr_t exit_pc;     /* in the second case */
    uint32_t last_growth;  /* how many requests had been served when the heap last grew */
    uint32_t site_count;
    uint32_t word_count;

    uint64_t sites[MAX_OUTPUT_SITES]; /* one number for each call that printed or exited */
    struct variable_place variables[MAX_VARIABLES];
    struct live_word words[MAX_LIVE_WORDS];
    struct coverage coverage; /* of the last requests before the pause */
    unsigned char snapshot[];
};

/* Far more than a workload needs, and small enough to keep a record of every byte. */
#define WORKLOAD_HEAP_LIMIT ((size_t)16 << 20)

void perform_checker_task(struct session *session, uint64_t argument);

#endif
