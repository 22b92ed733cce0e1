/*
 * The parts of a replay that is watched for a diagnosis.
 */
#ifndef WORKER_WATCH_H
#define WORKER_WATCH_H

#include "worker/access_log_ring.h"
#include "worker/worker.h"

/*
 * Numbers the points of the instrumented build, each with its callers. Runs in the worker.
 */

/* Call this whenever a function has been entered. Returns the site that called it. */
uint32_t enter_frame(struct access_log *access_log);

/* The site of `pc` in the function that is running; 0 if there are too many. */
uint32_t site_here(struct access_log *access_log, uintptr_t pc);

/*
 * The instrumented build's globals: who wrote them, and which of them mm_init fails to reset.
 * Runs in the worker.
 */

struct globals {
    struct global_section {
        struct writers writers;
        unsigned char *at_start, *after_init; /* copies, from the first pass */
    } sections[2];
};

struct globals globals_new(void);

/* The section that holds all of those bytes, or NULL. */
struct global_section *find_section(struct globals *globals, uintptr_t address, size_t size);

/* Call this when mm_init is entered, and so after the constructors. */
void keep_starting_values(struct globals *globals);

/* Call this when mm_init has returned. */
void compare_globals(struct globals *globals, struct access_log *access_log);

/* Call this when mm_init reads a global, since it may not live to return. */
void check_if_stale(const struct global_section *section, uintptr_t address, size_t size,
                    struct access_log *access_log);

/*
 * Watches the instrumented build, and keeps the access log in the session's scratch memory.
 * Runs in the worker, once in its life.
 */

void watch_start(struct session *session);

/* The heap is empty again, and nothing has written anything since. */
void watch_new_pass(void);

/* Call these around each request, and around mm_init as NO_BLOCK. */
void watch_before(uint32_t request);
void watch_after(uint32_t request);

/* The driver has reported a wrong result. */
void watch_fault(const struct fault *fault);

#endif
