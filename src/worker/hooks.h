/*
 * What a task needs to watch the instrumented build, and to find any build's globals.
 */
#ifndef WORKER_HOOKS_H
#define WORKER_HOOKS_H

#include <stddef.h>
#include <stdint.h>

#include "worker/worker.h"

/*
 * Lets a task watch the instrumented build of mm.c at work. Runs in the worker.
 * A `pc` is the address just after a call to a hook; util/symbols.h turns it into a line.
 */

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

    /* If set, it is told of printf and its kin, and nothing is printed. */
    void (*print)(uintptr_t pc);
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

/* Where the running build's code is, and its globals with and without an initial value. */
struct range instrumented_code(void);
struct range instrumented_data(void);
struct range instrumented_zeroed(void);

/*
 * The allocator's own variables, as opposed to the heap and the driver's memory.
 */

static inline bool is_within(struct range range, uintptr_t address, size_t size)
{
    return address >= range.start && address <= range.end && size <= range.end - address;
}

/* For a hook. `stack_top` is the frame of a function that is calling the allocator. */
static inline bool is_local_variable(uintptr_t address, size_t size, uintptr_t stack_top)
{
    return is_within((struct range){(uintptr_t)__builtin_frame_address(0), stack_top}, address,
                     size);
}

/* A local or a global one, or errno. */
bool is_own_variable(uintptr_t address, size_t size, uintptr_t stack_top);

/* Lets the state of rand and its kin be saved with the globals. Their sequence stays the same. */
void adopt_random_state(void);

/* The globals of the build that is running, as that many bytes. */
size_t globals_size(void);
void save_globals(void *to);
void load_globals(const void *from);

/*
 * Puts the globals back as a new process has them, whatever mm_init forgets. The first call must
 * come before any of the allocator has run.
 */
void reset_globals(struct session *session);

/* The same, and restarts the checked pass. */
void restart_as_new(struct session *session);

#endif
