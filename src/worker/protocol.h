/*
 * All that a worker and its supervisor must agree on.
 */
#ifndef WORKER_PROTOCOL_H
#define WORKER_PROTOCOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "compile/builds.h"
#include "trace/trace.h"

/*
 * What went wrong in a replay, as bare facts. driver/failure.c puts them into words.
 */

enum fault_kind {
    FAULT_NONE,

    /* Wrong results, which the replay sees. */
    FAULT_INIT_FAILED,
    FAULT_NULL_RETURNED,    /* although mem_sbrk had refused nothing */
    FAULT_OUT_OF_MEMORY,    /* `detail` is the increment that mem_sbrk refused */
    FAULT_MISALIGNED,       /* `address` was returned */
    FAULT_OUTSIDE_HEAP,     /* likewise */
    FAULT_OVERLAP,          /* likewise, and overlaps `block` */
    FAULT_PAYLOAD_CHANGED,  /* the byte at `address`, in `block` */
    FAULT_REALLOC_LOST,     /* the byte at `address` is not the one that `block` had */
    FAULT_REALLOC_ZERO,     /* `address` was returned for a size of 0 */
    FAULT_STRAY_WRITE,      /* `address` is outside the heap */
    FAULT_CHECKER_OBJECTED, /* by returning false */
    FAULT_NO_MEMORY,        /* the system's fault, not the allocator's */

    /* Deaths, which the supervisor sees. */
    FAULT_CRASH, /* `detail` is the signal; for a bad access, at `address` */
    FAULT_STACK_OVERFLOW,
    FAULT_EXIT, /* `detail` is the status */
    FAULT_HANG, /* `detail` is the limit, in nanoseconds */
    FAULT_TIMEOUT,
    FAULT_NOT_SPARSE, /* it touched more than `detail` bytes of a sparse heap */
    FAULT_TAMPERED,   /* the worker's answers make no sense */

    FAULT_KIND_COUNT
};

/* Whose code was running. */
enum stage {
    STAGE_DRIVER,
    STAGE_CONSTRUCTOR,
    STAGE_INIT,
    STAGE_REQUEST,
    STAGE_CHECKER,
    STAGE_COUNT
};

/* An overrun lands just past the break, so that much is watched after every request. */
enum { WATCHED_PAST_BREAK = 32 };

#define UNKNOWN_ADDRESS UINTPTR_MAX

struct fault {
    uint32_t kind;
    uint32_t stage;
    uint32_t request; /* the one being served, or the last one served; NO_BLOCK before the first */
    uint32_t block;   /* another request, which made a block that is involved; or NO_BLOCK */
    uintptr_t address;
    uintptr_t block_address;
    uintptr_t pc; /* of a crash; otherwise 0 */
    uint64_t heap_bytes;
    int64_t detail;
};

/*
 * The memory that a supervisor shares with a worker:
 *
 *     | struct mailbox | steps (read-only in the worker) | pointers | scratch |
 *
 * The supervisor fills in a task and sends a byte down a socket; the worker sends one back when it
 * is done. A submission can write anything here, so the supervisor copies what it reads, and
 * checks the copy.
 */

/* Where a worker finds the socket and the shared memory. */
enum { CHANNEL_FD = 3, MAILBOX_FD = 4 };

/*
 * A request, small enough not to crowd the allocator out of the cache. Step `count` is a spare
 * one, of size 0, whose pointer is NULL: it is the origin of requests that have none.
 */
struct step {
    uint64_t size : 35;
    uint64_t origin : 27;
    uint64_t kind : 2;
};

_Static_assert(MAX_HUGE_SIZE >> 35 == 0 && MAX_REQUESTS >> 27 == 0, "a step holds any request");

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
    uint8_t build;          /* enum build_kind */
    bool unguarded;         /* no canary and no checks: for timing */
    bool notes_growth;      /* the scratch memory gets the heap's size after 0, 1, 2... requests */
    bool hides_trace;       /* the steps are all zero until show_steps */
    uint64_t scratch_bytes; /* shared memory for a task's own questions and answers */
    uint64_t extra_memory;  /* address space that the task needs beyond the heap */

    /* Filled in by worker_start. */
    uint32_t count;
    uint32_t peak_request;
    uint64_t heap_limit;
};

enum task {
    TASK_CHECK,   /* go on with the checked pass until `argument` requests are done */
    TASK_RESTART, /* empty the heap, so that the next TASK_CHECK starts over with mm_init */
    TASK_RECHECK, /* restart, and check `argument` requests and every payload that they leave */
    TASK_PREPARE, /* get ready to time a pass that needs `argument` bytes of heap */
    TASK_TIME,    /* time up to `argument` passes */
    TASK_CALL,    /* make a single call, of the kind that `argument` names */
    TASK_EXPLAIN, /* from here on, `argument` is for that task to define */
    TASK_AUDIT,
    TASK_CHECKER,
    TASK_COST,
    TASK_LATENCY,
};

enum call_kind {
    CALL_INIT,
    CALL_MALLOC,
    CALL_CALLOC,
    CALL_REALLOC,
    CALL_FREE,
    CALL_FILL,      /* the block, at SINGLE_CALL_PHASE */
    CALL_COPY,      /* the block, to just after the call in the scratch memory */
    CALL_SET_LIMIT, /* of the heap */
};

enum { SINGLE_CALL_PHASE = 0 };

/* In the scratch memory. Unlike a step, it holds any size. */
struct single_call {
    uintptr_t block;
    size_t count, size;
    uintptr_t result;
};

/* What --cost counts. */
enum work {
    WORK_BLOCKS,
    WORK_LOADS,
    WORK_STORES,
    WORK_CALLS,
    WORK_BYTES_COPIED,
    WORK_CACHE_MISSES,
    WORK_MISPREDICTIONS,
    WORK_COUNT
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
    uint32_t wrote_ahead;
};

struct mailbox {
    struct job job;
    uint32_t task;
    uint32_t is_done; /* or the byte that came back is the submission's, sent to skip the task */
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

/* Lets the worker see the requests from `from` up to `to`. */
void show_steps(struct step *steps, const struct trace *trace, uint32_t from, uint32_t to);

/* Shows it nothing but free(NULL), so that code which trusts its view of the future goes wrong. */
void show_false_steps(struct step *steps, const struct trace *trace);

/*
 * The bytes that the checked pass keeps in each block. They repeat one random sequence, which each
 * block enters at its own phase, so filling and checking are memcpy and memcmp from the cache.
 */

#define PAYLOAD_INTACT SIZE_MAX

/* The phase of a block that this request allocates afresh. realloc keeps the old block's. */
uint16_t payload_phase(uint32_t request);

/* Fills the block from offset `from` up to offset `to`. */
void payload_fill(unsigned char *block, uint16_t phase, size_t from, size_t to);

/* The offset of the first of `size` bytes that has changed, or PAYLOAD_INTACT. */
size_t payload_damage(const unsigned char *block, uint16_t phase, size_t size);

/*
 * Checks where blocks are put: alignment, heap bounds and overlap. It keeps one bit for each
 * MM_ALIGNMENT bytes of heap, so a check costs the same however many blocks are live. A sparse heap
 * is too large for that, and gets a search tree.
 */

struct placement {
    uint64_t *taken; /* NULL for a sparse heap */
    size_t bytes;
    void *tree;
};

/* For a heap of at most `heap_limit` bytes. */
struct placement placement_new(uint64_t heap_limit);
void placement_free(struct placement *placement);

/* Takes the block's bytes, or says what is wrong with it. NULL will do for a size of 0. */
enum fault_kind placement_claim(struct placement *placement, uintptr_t address, uint64_t size,
                                uint64_t heap_bytes);

/* Whether any of those bytes, which may be anywhere, share a bit with a claimed block. */
bool placement_overlaps(struct placement *placement, uintptr_t address, uint64_t size);

/* Gives back a block that was claimed. */
void placement_release(struct placement *placement, uintptr_t address, uint64_t size);

static inline bool blocks_overlap(uintptr_t a, uint64_t a_size, uintptr_t b, uint64_t b_size)
{
    return a_size > 0 && b_size > 0 && a < b + b_size && b < a + a_size;
}

/* Checks a whole pass after the fact. `layout` holds what each request returned. */
struct fault verify_layout(const struct trace *trace, const uintptr_t *layout, uint64_t heap_bytes);

#endif
