/*
 * Replays a trace that has failed, on either build.
 */
#include "analysis/diagnosis/diagnosis.h"

#include <stdlib.h>
#include <string.h>

#include "driver/supervise.h"
#include "util/util.h"

/* For a call that sleeps, or loops in the C library, where no basic block is counted. */
#define WATCHED_HANG_NS 200000000

/* Tools' time is not counted, so a share of the time on the wall keeps the clock moving. */
int64_t spent_ns(const struct run *run)
{
    enum { WALL_SHARE = 16 };
    return run->supervisor.cpu_used_ns + read_clock(CLOCK_THREAD_CPUTIME_ID) +
           now_ns() / WALL_SHARE;
}

uint64_t peak_until(const struct trace *trace, uint32_t count)
{
    uint64_t live = 0, peak = 0;
    for (const struct request *request = trace->requests; count-- > 0; request++) {
        live += request->size -
                (request->origin == NO_BLOCK ? 0 : trace->requests[request->origin].size);
        peak = live > peak ? live : peak;
    }
    return peak;
}

/* A heap that grows without end does so at the same line in a smaller one, and far sooner. */
static uint64_t limit_watched_heap(const struct replay *replay, const struct trace *trace)
{
    enum { TIMES_THE_PEAK = 16, MIN_BYTES = 4 << 20 };
    uint64_t limit = replay->run->supervisor.limits.heap_limit;
    uint64_t ample = TIMES_THE_PEAK * peak_until(trace, trace->count) + MIN_BYTES;
    bool is_gradual = replay->fault.detail > 0 && (uint64_t)replay->fault.detail < ample;
    return is_gradual && ample < limit ? ample : limit;
}

static struct worker *start(const struct replay *replay, const struct trace *trace, struct job job)
{
    struct supervisor *supervisor = &replay->run->supervisor;
    struct limits limits = limits_within(supervisor, replay->deadline_ns - spent_ns(replay->run));
    if (job.build != BUILD_PLAIN && replay->fault.kind == FAULT_OUT_OF_MEMORY)
        limits.heap_limit = limit_watched_heap(replay, trace);
    return worker_start_within(supervisor, limits, trace, job);
}

static struct fault time_once(struct worker *worker, const struct trace *trace)
{
    if (!worker_do(worker, TASK_RESTART, 0) || !worker_do(worker, TASK_TIME, 1))
        return worker->fault;
    uintptr_t *layout = must_calloc(trace->count, sizeof *layout);
    for (uint32_t i = 0; i < trace->count; i++)
        layout[i] = (uintptr_t)worker->shared.pointers[i];
    struct fault fault = verify_layout(trace, layout, worker->answer.heap_bytes);
    free(layout);
    return fault;
}

struct fault replay_plainly(const struct replay *replay, const struct trace *trace, int64_t hang_ns)
{
    struct worker *worker = start(replay, trace, replay->job);
    struct fault fault = {0};

    worker->hang_ns = hang_ns;
    if (replay->timed_passes == 0 && !worker_do(worker, TASK_CHECK, trace->count))
        fault = worker->fault;
    for (uint32_t pass = 0; pass < replay->timed_passes && !fault.kind; pass++)
        fault = time_once(worker, trace);
    worker_stop(worker);
    return fault;
}

struct replay_request usual_request(const struct replay *replay, const struct trace *trace,
                                    uint32_t request)
{
    uint32_t first = request == NO_BLOCK ? 0 : request;
    return (struct replay_request){
        .passes = replay->timed_passes ? replay->timed_passes : 1,
        .stop = trace->count,
        .loops_from = is_endless(&replay->fault) ? first : NO_BLOCK,
    };
}

static void limit_request(uint32_t *request, const struct trace *trace)
{
    if (*request >= trace->count)
        *request = NO_BLOCK;
}

static void limit_writer(struct writer *writer, const struct trace *trace)
{
    if (writer->request >= trace->count)
        writer->request = NO_BLOCK;
    if (writer->kind > WRITER_ALLOCATOR ||
        (writer->kind == WRITER_PAYLOAD && writer->request == NO_BLOCK))
        writer->kind = WRITER_NOTHING;
}

/* Sites are checked where they are looked up. */
static void limit_access_log(struct access_log *access_log, const struct trace *trace)
{
    for (size_t i = 0; i < ACCESSES_KEPT; i++) {
        limit_request(&access_log->accesses[i].request, trace);
        limit_writer(&access_log->accesses[i].writer, trace);
    }
    limit_request(&access_log->growth.request, trace);
    limit_request(&access_log->odd_growth.request, trace);
    limit_request(&access_log->first_bad_event.block, trace);
    limit_writer(&access_log->covered, trace);
    limit_writer(&access_log->at_fault, trace);
    limit_writer(&access_log->before_result, trace);
    limit_writer(&access_log->before_block, trace);

    struct first_bad_event *first_bad_event = &access_log->first_bad_event;
    bool is_store =
        first_bad_event->kind == EVENT_PAYLOAD_STORE || first_bad_event->kind == EVENT_STRAY_STORE;
    if (first_bad_event->kind > EVENT_QUIT || (is_store && access_log->access_count == 0) ||
        (first_bad_event->kind == EVENT_PAYLOAD_STORE && first_bad_event->block == NO_BLOCK))
        first_bad_event->kind = EVENT_NONE;
    if (access_log->stale_count > MAX_STALE_WORDS)
        access_log->stale_count = 0;
}

static void copy_access_log(struct access_log *copy, const struct access_log *shared)
{
    memcpy(copy, shared, offsetof(struct access_log, sites));
    copy->last_site %= MAX_SITES;
    memcpy(copy->sites, shared->sites, (copy->last_site + 1) * sizeof *copy->sites);
}

struct traced_run *replay_watched(const struct replay *replay, const struct trace *trace,
                                  struct replay_request replay_request)
{
    struct job job = replay->job;
    job.build = BUILD_INSTRUMENTED;
    job.scratch_bytes = sizeof(struct access_log);
    job.extra_memory = writers_memory(replay->run->supervisor.limits.heap_limit);

    struct worker *worker = start(replay, trace, job);
    struct access_log *shared = worker->shared.scratch;
    shared->replay_request = replay_request;
    worker->hang_ns = is_endless(&replay->fault) ? WATCHED_HANG_NS : INT64_MAX;
    worker_do(worker, TASK_EXPLAIN, 0);

    struct traced_run *traced_run = must_calloc(1, sizeof *traced_run);
    traced_run->trace = trace;
    traced_run->fault = worker->fault;
    copy_access_log(&traced_run->access_log, shared);
    worker_stop(worker);

    limit_access_log(&traced_run->access_log, trace);
    traced_run->access_log.replay_request = replay_request;
    if (traced_run->access_log.pass > replay_request.passes)
        traced_run->access_log.pass = replay_request.passes;
    if (traced_run->access_log.has_looped && traced_run->fault.kind == FAULT_EXIT)
        traced_run->fault.kind = FAULT_HANG;
    return traced_run;
}

bool is_endless(const struct fault *fault)
{
    return fault->kind == FAULT_HANG || fault->kind == FAULT_STACK_OVERFLOW;
}

bool are_alike(const struct fault *a, const struct fault *b)
{
    if ((a->stage == STAGE_CHECKER) != (b->stage == STAGE_CHECKER))
        return false;
    return a->kind == b->kind || (is_endless(a) && is_endless(b));
}
