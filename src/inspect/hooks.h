/*
 * Lets a task watch the instrumented build of mm.c at work. Runs in the worker.
 * A `pc` is the address just after a call to a hook; places.h turns it into a line.
 */
#ifndef INSPECT_HOOKS_H
#define INSPECT_HOOKS_H

#include <stddef.h>
#include <stdint.h>

/* Any of these may be NULL. Each is called just before the act. */
struct observer {
    /* Of any memory but the locals whose address is never taken. Bulk operations included. */
    void (*load)(uintptr_t address, size_t size, uintptr_t pc);
    void (*store)(uintptr_t address, size_t size, uintptr_t pc);

    /* If set, it is told of memcpy, memset and their kin instead. `from` is 0 for a fill. */
    void (*bulk)(uintptr_t to, uintptr_t from, size_t size, uintptr_t pc);

    void (*basic_block)(uintptr_t pc);
    void (*call)(uintptr_t pc); /* a function has been entered, and is on the call stack */

    void (*memlib_call)(uintptr_t pc);              /* any, before what it does */
    void (*grow)(intptr_t increment, uintptr_t pc); /* mem_sbrk */
    void (*quit)(uintptr_t pc);                     /* exit, abort or a failed assert */
};

/* Replaces the observer; NULL for none. */
void observe(const struct observer *observer);

/* The calls under way, outermost first, each as the pc in its caller. */
enum { CALLS_KEPT = 256 };
struct call_stack {
    size_t depth; /* may be more than are kept */
    uintptr_t callers[CALLS_KEPT];
};

/* Set its depth to 0 after leaving the allocator with longjmp. */
struct call_stack *call_stack(void);

struct range {
    uintptr_t start, end;
};

/* Where the instrumented build's code is, and its globals with and without an initial value. */
struct range inspected_code(void);
struct range inspected_data(void);
struct range inspected_zeroed(void);

#endif
