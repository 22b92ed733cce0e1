/*
 * What a watched replay leaves in shared memory. The worker keeps it up to date before each event,
 * so it is whole however the worker dies. The supervisor must range-check what it finds here.
 */
#ifndef WORKER_ACCESS_LOG_RING_H
#define WORKER_ACCESS_LOG_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "worker/hooks.h"
#include "worker/worker.h"

enum { MAX_SITES = 1 << 16, ACCESSES_KEPT = 512, STEPS_KEPT = 16, MAX_STALE_WORDS = 64 };

/* A point in the code, with the calls that led to it. It is known by its index; 0 is none. */
struct site {
    uint32_t pc;
    uint16_t caller;               /* another site */
    uint8_t is_in_loop;            /* one that never ends */
    uint8_t stretch;               /* how many bytes of code from `pc` on always run with it */
    uint32_t calls;                /* how many of the driver's calls have reached it */
    uint32_t last_call, last_step; /* when it was last reached, by `calls` and `step_count` */
};

enum access_kind { ACCESS_LOAD, ACCESS_STORE, ACCESS_COPY_FROM, ACCESS_COPY_TO, ACCESS_FILL };

struct access {
    uintptr_t address;
    size_t size;
    uint64_t value;       /* of a load that is known; for ACCESS_COPY_TO, the source's address */
    struct writer writer; /* before this access */
    uint32_t site;
    uint32_t request;
    uint8_t stage;
    uint8_t kind;
    uint8_t is_known;       /* it starts in a global, or in or beside the heap */
    uint8_t is_beside_heap; /* readable, though not the allocator's */
};

enum event_kind {
    EVENT_NONE,
    EVENT_PAYLOAD_STORE,
    EVENT_STRAY_STORE,
    EVENT_LOOP,
    EVENT_RECURSION,
    EVENT_QUIT
};

/* The first bad event. Nothing is recorded after it, so a bad store is the last access. */
struct first_bad_event {
    uint32_t kind;
    uint32_t site;
    uintptr_t address; /* of a bad store's first bad byte */
    uint32_t block;    /* which it lies in */
    uintptr_t block_address;
};

struct growth {
    uint32_t site;
    uint32_t request;
    int64_t increment;
};

struct replay_request {
    uint32_t passes;     /* each starts with mm_init */
    uint32_t stop;       /* how many requests the last pass serves */
    uint32_t loops_from; /* from this request on, a call that runs too long is an endless loop */
    uint32_t checks;     /* how many of the last calls, mm_init included, the checker follows */
    uintptr_t word;      /* whose writer is wanted in `covered` */
};

struct access_log {
    struct replay_request replay_request;
    uint32_t pass;       /* from 1 */
    uint32_t has_looped; /* the worker ended itself, in an endless loop */
    struct first_bad_event first_bad_event;

    struct access accesses[ACCESSES_KEPT]; /* a ring */
    uint32_t steps[STEPS_KEPT];            /* a ring of the sites of the last call's basic blocks */
    uint32_t access_count, step_count;
    uint32_t calls;            /* of the allocator, by the driver */
    uint32_t earlier_accesses; /* how many were made before the last of those calls */

    struct growth growth;
    struct growth odd_growth; /* the last, after mm_init, by a size that is not aligned */

    struct writer covered; /* what the last payload over `question.word` replaced */

    /* After a wrong result: who wrote the fault's address, and a word just before each block. */
    struct writer at_fault, before_result, before_block;

    /* The words of globals that a later mm_init did not put back as the first one left them. */
    uintptr_t stale[MAX_STALE_WORDS];
    uint32_t stale_count;

    uint32_t last_site;
    struct site sites[MAX_SITES]; /* at the end, so that only those in use need be copied */
};

static inline bool is_store(const struct access *access)
{
    return access->kind != ACCESS_LOAD && access->kind != ACCESS_COPY_FROM;
}

/* The access `age` before the last one; NULL if it is no longer kept. */
static inline const struct access *recent_access(const struct access_log *access_log, uint32_t age)
{
    if (age >= ACCESSES_KEPT || age >= access_log->access_count)
        return NULL;
    return &access_log->accesses[(access_log->access_count - 1 - age) % ACCESSES_KEPT];
}

/* Likewise the site of a basic block, or 0. */
static inline uint32_t recent_step(const struct access_log *access_log, uint32_t age)
{
    if (age >= STEPS_KEPT || age >= access_log->step_count)
        return 0;
    return access_log->steps[(access_log->step_count - 1 - age) % STEPS_KEPT];
}

/*
 * The part of explain/ that runs in the worker: it answers the question in its scratch memory,
 * which is a struct access log.
 */

void perform_ring_task(struct session *session, uint64_t argument);

#endif
