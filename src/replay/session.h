/*
 * A worker's state, and what every task needs to call the allocator and report on it.
 * Everything that takes a session runs in the worker, beside the submission.
 */
#ifndef REPLAY_SESSION_H
#define REPLAY_SESSION_H

#include "replay/allocator.h"
#include "replay/mailbox.h"
#include "replay/placement.h"

/* The checked pass's record of the block that a request made. */
struct block {
    uint32_t live_index; /* its place in `live`, while it is live */
    uint16_t phase;      /* of its payload */
};

struct session {
    struct job job;
    struct shared shared;
    struct allocator allocator;
    bool constructed;

    /* The checked pass. */
    bool started;  /* mm_init has been called */
    uint32_t done; /* requests served since */
    struct placement placement;
    struct block *blocks; /* by request */
    uint32_t *live;       /* the requests whose blocks are live, in no order */
    uint32_t live_count;
    int64_t checker_ns;

    /* Timed passes. */
    void **last_pointers;
    uint32_t passes;
};

/* One kind of worker. */
struct worker_code {
    void (*open)(struct session *session); /* sets `allocator`, and runs none of it */
    void (*perform)(struct session *session, enum task task, uint64_t argument);
};

/* Neither runs any of the submission's code, so a failure here is ours, and fatal. */
void session_open(struct session *session, int mailbox_fd, const struct worker_code *code);
void session_close(struct session *session);

/* Does the task in the mailbox. */
void session_perform(struct session *session, const struct worker_code *code);

/* Tells the supervisor whose code runs from now on, for which request. */
static inline void enter_stage(struct session *session, enum stage stage, uint32_t request)
{
    volatile struct progress *progress = &session->shared.box->progress;
    progress->stage = stage;
    progress->request = request;
    progress->calls++;
}

/* `old` is the block that the step frees or resizes. A free gives NULL. */
static inline void *call_allocator(const struct allocator *allocator, struct step step, void *old)
{
    if (step.kind == REQUEST_MALLOC)
        return allocator->malloc(step.size);
    if (step.kind == REQUEST_REALLOC)
        return allocator->realloc(old, step.size);
    allocator->free(old);
    return NULL;
}

/* Calls mm_init, after the constructors if they have not run. False after reporting a fault. */
bool start_allocator(struct session *session);

/* Calls mm_checkheap, with `request` the last one served. False after reporting a fault. */
bool call_checker(struct session *session, uint32_t request);

/* Reports a wrong result at the current stage and request. Returns false, for `return fail()`. */
bool report_fault(struct session *session, enum fault_kind kind, const void *address,
                  uint32_t block);

/* Looks for a write in `span` bytes past the break. False after reporting one. */
bool stayed_inside(struct session *session, size_t span);

#endif
