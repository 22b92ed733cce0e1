/*
 * Timed passes: the bare requests, as fast as the allocator will serve them. Each pass leaves its
 * pointers in the mailbox, for the supervisor to verify.
 */
#ifndef REPLAY_TIMED_H
#define REPLAY_TIMED_H

#include "replay/session.h"

/* Reads a range, so that it is in the cache whatever else the machine has been doing. */
void warm(const void *start, size_t bytes);

/* Returns the heap to empty, outside the timed region. */
typedef void heap_emptier(struct session *session);

/* Empties the simulated heap. */
heap_emptier empty_simulated_heap;

/* Empties it too, and makes sure that no page of its first `bytes` will fault. */
void prepare_simulated_heap(struct session *session, uint64_t bytes);

/* The supervisor sees only the last pass's pointers, so those before it must be the same. */
enum pass_trust { PASSES_COMPARED, PASSES_TRUSTED };

/*
 * Times up to `passes` passes, of which the first finds the heap empty, and answers with their
 * number and total time. If they are compared, it stops after one that differs from the last.
 */
void time_passes(struct session *session, uint32_t passes, heap_emptier *empty_heap,
                 enum pass_trust trust);

#endif
