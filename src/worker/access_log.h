/*
 * The log of a watched replay: what the unoptimized build of mm.c did, event by event. The worker
 * writes each event to shared memory before it happens, so the log is whole however the worker
 * dies. The supervisor must range-check what it finds here.
 */
#ifndef WORKER_ACCESS_LOG_H
#define WORKER_ACCESS_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "worker/worker.h"

enum { MAX_SITES = 1 << 16, MAX_EVENTS = 1 << 20 };

/* What each byte of a local holds until it is set: gcc's pattern, and clang's. */
enum { UNSET_BYTE = 0xFE, CLANG_UNSET_BYTE = 0xAA };

/* A point in the code, with the calls that led to it. It is known by its index; 0 is none. */
struct site {
    uint32_t pc;
    uint32_t caller; /* another site, with a lower index */
};

enum event_kind {
    EVENT_CALL,   /* by the driver: `value` is the request, and `size` the stage */
    EVENT_RESULT, /* that call returned `address`; it is done if the driver accepted that */
    EVENT_STORE,
    EVENT_COPY, /* to `address`, from `value` */
    EVENT_FILL, /* with the byte `value` */
    EVENT_GROW, /* mem_sbrk(`value`), with the break at `address` */
    EVENT_QUIT, /* exit, abort or a failed assert */

    /* The rest are details, which a long log keeps only for its start and its end. */
    EVENT_LOAD,
    EVENT_ENTER, /* a function */
    EVENT_STEP,  /* a basic block */
    EVENT_LOCAL, /* since the function's last event, its stack slot at `address` became `value` */
    EVENT_KIND_COUNT
};

struct event {
    uint64_t value;
    uint64_t size;
    uintptr_t address;
    uint32_t serial; /* names the same event in another replay of the same trace */
    uint16_t site;
    uint8_t depth; /* of calls: 1 in the function that the driver called */
    uint8_t kind : 4;
    uint8_t is_done : 1;  /* a load or store that did not crash, so its value is known */
    uint8_t is_no_op : 1; /* a store of what was there already */

    /* The supervisor works these out. */
    uint8_t is_in_payload : 1; /* of a block that was in use */
    uint32_t writer;           /* the last event before this that wrote `address`; or 0 */
};

static inline bool is_detail(const struct event *event)
{
    return event->kind >= EVENT_LOAD;
}

/*
 * An experiment: one load is given a value with some bits flipped, to see what becomes of a later
 * event. Events are named by their serial numbers, and 0 is none.
 */
struct experiment {
    uint32_t load;
    uint64_t flipped;
    bool is_lasting; /* the word in memory stays changed */
    uint32_t observed;
};

struct watch_options {
    bool omits_details;
    bool stops_loops; /* a call that runs far too long, or nests far too deep, ends the worker */
    struct experiment experiment; /* if there is one, only the event that it observes is logged */
};

enum log_end { LOG_OPEN, LOG_FULL, LOG_LOOPED, LOG_RECURSED };

struct access_log {
    struct watch_options options;
    uint32_t stop; /* for WATCH_SERVE */

    uint32_t end;
    uint32_t site_count, event_count;
    struct site sites[MAX_SITES];
    struct event events[MAX_EVENTS];
};

enum watch_task {
    WATCH_SERVE,   /* call mm_init if need be, and go on until `stop` requests are done */
    WATCH_CHECK,   /* call mm_checkheap */
    WATCH_RESTART, /* empty the heap, and leave the allocator's globals as they are */
};

/* The job's scratch memory is a struct access_log, and `argument` an enum watch_task. */
void perform_explain_task(struct session *session, uint64_t argument);

#endif
