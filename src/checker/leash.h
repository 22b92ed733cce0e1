/*
 * Runs the instrumented build so that it cannot hang or, if asked, run wild. Work is counted and
 * not timed, so where it is stopped is the same on every run. Runs in the worker.
 */
#ifndef CHECKER_LEASH_H
#define CHECKER_LEASH_H

#include "inspect/hooks.h"
#include "replay/session.h"

struct leash {
    uint64_t most_blocks;
    struct observer observer; /* its basic_block is the leash's own */
    uint64_t blocks;          /* how many were run */
};

/* Stops an access that no sound heap leads to, before it can crash the worker or damage it. */
extern const struct observer wild_access_stopper;

/* What `act` returns, or false if it was stopped. */
bool run_on_leash(struct leash *leash, bool (*act)(struct session *), struct session *session);

#endif
