/*
 * The supervisor's handle on a process that runs an allocator. However that process ends, by a
 * wrong result, a signal, an exit or a call that never returns, the handle has the fault.
 * Trouble of the harness's own is fatal instead.
 */
#ifndef REPLAY_WORKER_H
#define REPLAY_WORKER_H

#include <sys/types.h>
#include <time.h>

#include "replay/output.h"
#include "replay/supervisor.h"

/* A fault that belongs to no request. */
static inline struct fault fault_of_kind(enum fault_kind kind)
{
    return (struct fault){.kind = kind, .request = NO_BLOCK, .block = NO_BLOCK};
}

struct worker {
    struct fault fault;   /* its fields are in range for the trace */
    struct answer answer; /* to the last task, as the worker claims it */
    struct output output; /* what the allocator has printed */
    struct shared shared; /* the worker can write anything here, at any time */
    int64_t hang_ns;      /* set this to replace config.h's limit on one call */

    /* The rest is for worker.c and lifetime.c. */
    struct supervisor *supervisor;
    const struct worker_code *code;
    bool trusted;
    struct job job;
    struct session *session; /* only when running in this process */
    pid_t pid;               /* 0 once it is gone */
    int channel;
    bool busy;
    clockid_t cpu_clock;
    int64_t cpu_ns;
    struct progress seen;
    int64_t seen_at_cpu_ns;
    int64_t idle_ns;
    int64_t next_look_ns;
};

/* Starts the submission on `trace`, whose peak must fit the heap limit. No task is under way. */
struct worker *worker_start(struct supervisor *supervisor, const struct trace *trace,
                            struct job job);

/* The same for a worker of our own, such as the reference. The run's time limits spare it. */
struct worker *worker_start_trusted(struct supervisor *supervisor, const struct worker_code *code,
                                    const struct trace *trace, struct job job);

/* Kills and frees it. */
void worker_stop(struct worker *worker);

/* Does one task. False if it ended in a fault; no more tasks can be given then. */
bool worker_do(struct worker *worker, enum task task, uint64_t argument);

/* Waits for the task under way. False if it ended in a fault. */
bool worker_finish(struct worker *worker);

/* Ends its process, and returns the wait status. */
int worker_kill(struct worker *worker);

/* For several at once: begin tasks, then wait. Entries may be NULL. */
void worker_begin(struct worker *worker, enum task task, uint64_t argument);

/* A worker whose task has just ended, or NULL after a moment in which none did. */
struct worker *workers_wait(struct worker *const *workers, size_t count);

/* The CPU time that the kernel has charged it. */
int64_t worker_cpu_ns(struct worker *worker);

/* How long until the run's time is up, on the stricter of its limits. */
int64_t time_left_ns(const struct supervisor *supervisor);

#endif
