/*
 * A worker's life: do each task that the supervisor sends, until it hangs up.
 */
#ifndef REPLAY_SERVE_H
#define REPLAY_SERVE_H

#include "replay/session.h"

/* What a worker's stack may grow to, whatever the user's own limit. */
#define WORKER_STACK_BYTES ((size_t)8 << 20)

/* Expects CHANNEL_FD and MAILBOX_FD to be open. */
_Noreturn void serve_supervisor(const struct worker_code *code);

#endif
