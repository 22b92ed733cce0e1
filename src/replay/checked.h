/*
 * The checked pass: replays the trace with data in every block, and stops at the first fault.
 * It can be taken a request at a time, which is how the instrumented build is watched.
 */
#ifndef REPLAY_CHECKED_H
#define REPLAY_CHECKED_H

#include "replay/session.h"

/*
 * Goes on until `stop` requests are done, calling mm_init first if need be, and making the final
 * checks if that is the whole trace. False after reporting a fault.
 *
 * While the allocator serves a free or a realloc, the old block is no longer in `live`.
 */
bool check_until(struct session *session, uint32_t stop);

/* Empties the heap and forgets every block, but leaves the allocator's globals as they are. */
void check_restart(struct session *session);

#endif
