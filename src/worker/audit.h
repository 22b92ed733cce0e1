/*
 * The worker's side of the audit, and what it exchanges with driver/audit.c.
 */
#ifndef WORKER_AUDIT_H
#define WORKER_AUDIT_H

#include "worker/coverage.h"
#include "worker/worker.h"

enum audit_task {
    AUDIT_WATCH,     /* replay the trace on the instrumented build, and answer in a watch_answer */
    AUDIT_START,     /* call mm_init */
    AUDIT_SERVE,     /* serve the handover's requests, just as a timed pass would */
    AUDIT_HAND_OVER, /* save the heap and the globals */
    AUDIT_TAKE_OVER, /* load them, in place of mm_init */
};

enum bad_access { ACCESS_OWN, ACCESS_FOREIGN_LOAD, ACCESS_FOREIGN_STORE, ACCESS_PAYLOAD_STORE };

struct watch_report {
    uint32_t served;     /* fewer than all if it was stopped, or used up its allowance of work */
    uint32_t bad_access; /* what it was stopped for, and where */
    uintptr_t pc;
    uintptr_t malloc_pc;       /* of mm_malloc itself */
    uint64_t work[WORK_COUNT]; /* without cache misses or mispredictions */
};

/* In the scratch memory. */
struct watch_answer {
    struct watch_report report;
    struct coverage coverage;
};

/* In the scratch memory, which is all that passes from one process to the next. */
struct handover {
    uint32_t from, to; /* the requests to serve */
    uint64_t heap_bytes;
    uint64_t room_for_globals;
    unsigned char bytes[]; /* that room, and then the heap */
};

void perform_audit_task(struct session *session, uint64_t argument);

#endif
