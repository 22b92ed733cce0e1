/*
 * The memory that a supervisor shares with a worker:
 *
 *     | struct mailbox | steps (read-only in the worker) | pointers | scratch |
 *
 * The supervisor fills in a task and sends a byte down a socket; the worker sends one back when it
 * is done. A submission can write anything here, so the supervisor copies what it reads, and
 * checks the copy.
 */
#ifndef REPLAY_MAILBOX_H
#define REPLAY_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "replay/fault.h"
#include "trace/trace.h"

/* Where a worker finds the socket and the shared memory. */
enum { CHANNEL_FD = 3, MAILBOX_FD = 4 };

/*
 * A request, small enough not to crowd the allocator out of the cache. Step `count` is a spare
 * one, of size 0, whose pointer is NULL: it is the origin of requests that have none.
 */
struct step {
    uint32_t size;
    uint32_t origin : 30;
    uint32_t kind : 2;
};

enum check_level {
    CHECK_PLACEMENT, /* alignment, bounds and overlap */
    CHECK_PAYLOADS,  /* also every payload byte, and the checker at spaced points */
    CHECK_ALWAYS,    /* the checker and all payloads after every request */
};

/* Fixed for a worker's life. */
struct job {
    /* Chosen by whoever starts the worker. */
    uint32_t level;
    bool use_checker;
    bool inspected;         /* run the instrumented build */
    bool unguarded;         /* no canary and no checks: for timing */
    bool notes_growth;      /* the scratch memory gets the heap's size after 0, 1, 2... requests */
    uint64_t scratch_bytes; /* shared memory for a task's own questions and answers */
    uint64_t extra_memory;  /* address space that the task needs beyond the heap */

    /* Filled in by worker_start. */
    uint32_t count;
    uint32_t peak_request;
    uint64_t heap_limit;
};

enum task {
    TASK_CHECK,    /* go on with the checked pass until `argument` requests are done */
    TASK_RESTART,  /* empty the heap, so that the next TASK_CHECK starts over with mm_init */
    TASK_PREPARE,  /* get ready to time a pass that needs `argument` bytes of heap */
    TASK_TIME,     /* time up to `argument` passes */
    TASK_CONTRACT, /* run probe number `argument` */
    TASK_EXPLAIN,  /* the rest are defined by the folders of the same names */
    TASK_CHECKER,
    TASK_COST,
    TASK_LATENCY,
    TASK_VIEW,
};

struct progress {
    uint32_t stage;
    uint32_t request;
    uint32_t calls; /* tells one call from the next when the rest is the same */
};

struct answer {
    uint64_t heap_bytes;
    int64_t timed_ns;
    uint32_t passes;
};

struct mailbox {
    struct job job;
    uint32_t task;
    uint64_t argument;

    volatile struct progress progress;
    struct fault fault;
    struct answer answer;
};

/* One process's view of it all. */
struct shared {
    struct mailbox *box;
    struct step *steps;
    void **pointers; /* what each request returned */
    void *scratch;
    size_t bytes;
};

size_t shared_size(const struct job *job);

/* Fatal on failure. */
struct shared shared_map(int fd, const struct job *job);
void shared_unmap(struct shared *shared);

#endif
