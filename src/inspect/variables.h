/*
 * The instrumented build's own variables, as opposed to the heap and the driver's memory.
 * Runs in the worker.
 */
#ifndef INSPECT_VARIABLES_H
#define INSPECT_VARIABLES_H

#include "inspect/hooks.h"
#include "replay/session.h"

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

/* A local, global or thread-local one. */
bool is_own_variable(uintptr_t address, size_t size, uintptr_t stack_top);

/*
 * Restarts the checked pass with the globals as a new process has them, whatever mm_init forgets.
 * The first call must come before any of the allocator has run.
 */
void restart_as_new(struct session *session);

#endif
