/*
 * One more replay of a trace that has failed, or of a shorter one, on either build.
 */
#ifndef EXPLAIN_TRIAL_H
#define EXPLAIN_TRIAL_H

#include "assess/run.h"
#include "explain/evidence.h"

/* The way of replaying a trace that makes it fail, and how it then fails. */
struct trial {
    struct run *run;
    struct job job;
    uint32_t timed_passes; /* 0 for the checked pass */
    struct fault fault;
    int64_t deadline_ns; /* of effort_ns; past it, every replay ends in FAULT_TIMEOUT */
};

/* What the instrumented build did. Each number in it is in range. */
struct sighting {
    const struct trace *trace;
    struct fault fault;
    struct evidence evidence;
};

/* A clock of the CPU time spent, so that a busy machine explains as much as an idle one. */
int64_t effort_ns(const struct run *run);

/* On the plain build. A call counts as hung after `hang_ns`. */
struct fault replay_plainly(const struct trial *trial, const struct trace *trace, int64_t hang_ns);

/* The question that follows `trace` to its end; a hang is looked for from `request` on. */
struct question usual_question(const struct trial *trial, const struct trace *trace,
                               uint32_t request);

/* On the instrumented build, which must exist. The caller frees the result. */
struct sighting *replay_watched(const struct trial *trial, const struct trace *trace,
                                struct question question);

/* The most payload that is live at once during the first `count` requests. */
uint64_t peak_until(const struct trace *trace, uint32_t count);

/* Whether they are the same kind of failure, wherever in a trace. */
bool are_alike(const struct fault *a, const struct fault *b);

/* A hang or a stack overflow: a compiler may turn recursion into a loop in one build only. */
bool is_endless(const struct fault *fault);

#endif
