/*
 * Starts a worker process, under its limits.
 */
#ifndef REPLAY_LAUNCH_H
#define REPLAY_LAUNCH_H

#include <sys/types.h>

#include "replay/supervisor.h"

struct worker_files {
    int channel;
    int mailbox;
    int output;
};

/* `code` is the worker to be, or NULL for the supervisor's submission. -1, with errno, on failure.
 */
pid_t launch_worker(const struct supervisor *supervisor, const struct worker_code *code,
                    const struct job *job, struct worker_files files);

#endif
