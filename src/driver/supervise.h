/*
 * Starts workers, gives them tasks, and watches them.
 */
#ifndef DRIVER_SUPERVISE_H
#define DRIVER_SUPERVISE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>
#include <time.h>

#include "worker/worker.h"

/*
 * Limits what a worker may ask of the kernel, with seccomp. A refused call fails with EPERM.
 * The limits last for the life of the process, through exec.
 */

enum confinement {
    CONFINE_PROCESSES, /* may not start or signal processes; may keep a log file, say */
    CONFINE_FULLY,     /* may only compute, manage its memory, and use the files it has open */
};

/* False, with errno, if the kernel will not. */
bool confine(enum confinement confinement);

/*
 * Becomes `program`, fully confined from its first instruction. It must be linked statically,
 * since it cannot open a library. Returns, with errno, only on failure.
 */
void confine_and_exec(const char *program);

/*
 * What all the workers of one run have in common: whose code they run, and under what limits.
 */

struct limits {
    uint64_t heap_limit;
    int64_t deadline_ns;  /* on the monotonic clock; 0 for none */
    int64_t cpu_limit_ns; /* a worker is stopped when the supervisor's account reaches it; or 0 */
};

/* A run has one. Never copy it, or the copy's workers go uncounted. */
struct supervisor {
    /* Where the submission is: in this program, or in a static one that is always confined. */
    const struct worker_code *code;
    const char *program;
    bool in_process; /* no workers at all, so that a debugger sees everything */
    enum confinement confinement;
    struct limits limits; /* of a worker that is given no others */

    /* The account, which the workers keep up to date. */
    int64_t cpu_used_ns; /* by those that have stopped */
    bool has_hung[STAGE_COUNT];
};

/*
 * What an allocator prints. Repeated lines are folded, and of the rest the start and the end are
 * kept: the first lines show what it was doing, and the last ones why it stopped.
 */

enum { OUTPUT_KEPT = 1024 };

/* Far more than anyone reads. */
#define MAX_WHOLE_OUTPUT ((uint64_t)64 << 20)

struct output_piece {
    size_t length;
    char bytes[OUTPUT_KEPT];
};

struct output {
    int fd;         /* the pipe, which must not block; -1 once it has closed */
    uint64_t total; /* bytes read */
    FILE *whole;    /* if set, it all goes here instead, up to MAX_WHOLE_OUTPUT */

    struct output_piece line, last_line, head, tail;
    uint64_t repeats;  /* of the last line */
    uint64_t left_out; /* bytes between the head and the tail */
};

/* Reads what is waiting, but no more than a pipe holds, since the writer may never stop. */
void output_read(struct output *output);

/* NULL if nothing was printed. The caller frees it. */
char *output_text(const struct output *output);

/*
 * The supervisor's handle on a process that runs an allocator. However that process ends, by a
 * wrong result, a signal, an exit or a call that never returns, the handle has the fault.
 * Trouble of the harness's own is fatal instead.
 */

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
    bool gives_up_early;  /* or this, to lower it to what the heap's size could call for */

    /* The rest is for supervise.c and launch.c. */
    struct supervisor *supervisor;
    struct limits limits;
    const struct worker_code *code;
    bool trusted;
    struct job job;
    struct session *session; /* only when running in this process */
    pid_t pid;               /* 0 once it is gone */
    int mailbox, channel;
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

/* The same under other limits than the run's. */
struct worker *worker_start_within(struct supervisor *supervisor, struct limits limits,
                                   const struct trace *trace, struct job job);

/* The same for a worker of our own, such as the reference. The run's time limits spare it. */
struct worker *worker_start_trusted(struct supervisor *supervisor, const struct worker_code *code,
                                    const struct trace *trace, struct job job);

/*
 * Replaces its process with a new one. Of all that the old one wrote, only the scratch memory is
 * left. The job must hide the trace, and it is hidden again.
 */
void worker_renew(struct worker *worker);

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

/* How long until time is up, on the stricter of the two limits on it. */
int64_t time_left_ns(const struct supervisor *supervisor, struct limits limits);

/* The run's limits, but with at most `cpu_ns` more of CPU time. */
struct limits limits_within(const struct supervisor *supervisor, int64_t cpu_ns);

/*
 * Has a checked pass note the heap's size after every request. Runs in the supervisor.
 */

/* Before the worker starts. This takes the job's scratch memory. */
void ask_for_growth(struct job *job, const struct trace *trace);

/* The sizes after 0 to `served` requests: never falling, nor past the limit. The caller frees it.
 */
uint64_t *take_growth(const struct worker *worker, uint32_t served);

/* debugger.c. Under gdb, lldb or valgrind, a submission must run in the driver's own process. */
bool is_under_debugger(void);

/* Lets gdb see which line of `trace` a session in this process is serving. */
void debugger_follow(struct session *session, const struct trace *trace);

#endif
