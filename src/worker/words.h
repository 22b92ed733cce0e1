/*
 * The part of view/ that runs in the worker: replays the instrumented build until `argument`
 * requests are served, then lists the words of the heap that the allocator was the last to write.
 */
#ifndef WORKER_WORDS_H
#define WORKER_WORDS_H

#include "worker/worker.h"

/* A word, or several in a row that hold the same value and were written together. */
struct word_run {
    uint64_t offset;
    uint64_t value;
    uint32_t width; /* 4 or 8 */
    uint32_t count;
    uint32_t pc;      /* of the store; 0 if the allocator made none */
    uint32_t request; /* during which; NO_BLOCK for mm_init */
};

enum { MAX_WORD_RUNS = 200 };

/* The job's scratch memory. Offsets are multiples of 4. */
struct word_list {
    uint64_t from, to; /* asked for */
    uint64_t marked;   /* listed whoever wrote it, if it is in that range */
    uint32_t count;
    uint32_t is_cut_short;
    struct word_run runs[MAX_WORD_RUNS];
};

void perform_view_task(struct session *session, uint64_t argument);

#endif
