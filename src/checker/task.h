/*
 * The part of checker/ that runs in the worker, on the instrumented build, and what it exchanges
 * with the supervisor. A scene is a short trace that is paused in the middle.
 */
#ifndef CHECKER_TASK_H
#define CHECKER_TASK_H

#include "replay/session.h"

enum checker_task {
    CHECKER_SURVEY,   /* play the scene, and list the words that are live at the pause */
    CHECKER_REHEARSE, /* play it with `change` made at the pause, and say whether that did harm */
    CHECKER_ASK,      /* make `change` now, and call mm_checkheap */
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

enum { MOST_LIVE_WORDS = 1024 };

/* In the scratch memory. */
struct checker_exchange {
    /* Questions. */
    uint32_t pause; /* the number of requests before it */
    struct change change;
    uint64_t most_blocks; /* the basic blocks after which a task has hung */
    bool quiet;           /* discard what mm_checkheap prints */

    /* Answers. */
    uint64_t blocks;
    bool finished; /* without a wrong result, a wild access or a hang */
    uint32_t word_count;
    struct live_word words[MOST_LIVE_WORDS];
};

/* Far more than a scene needs, and small enough to keep a record of every byte. */
#define SCENE_HEAP_LIMIT ((size_t)16 << 20)

void perform_checker_task(struct session *session, uint64_t argument);

#endif
