/*
 * What went wrong in a replay, as bare facts. assess/failure.c puts them into words.
 */
#ifndef REPLAY_FAULT_H
#define REPLAY_FAULT_H

#include <stdint.h>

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
    FAULT_TAMPERED, /* the worker's answers make no sense */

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

#endif
