#include "explain/trial.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "replay/worker.h"

/* For a call that sleeps, or loops in the C library, where no basic block is counted. */
#define WATCHED_HANG_NS 200000000

/* Tools' time is not counted, so a share of the time on the wall keeps the clock moving. */
int64_t effort_ns(const struct run *run)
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
static uint64_t limit_watched_heap(const struct trial *trial, const struct trace *trace)
{
    enum { TIMES_THE_PEAK = 16, LEAST_BYTES = 4 << 20 };
    uint64_t limit = trial->run->supervisor.heap_limit;
    uint64_t ample = TIMES_THE_PEAK * peak_until(trace, trace->count) + LEAST_BYTES;
    bool is_gradual = trial->fault.detail > 0 && (uint64_t)trial->fault.detail < ample;
    return is_gradual && ample < limit ? ample : limit;
}

/* The worker keeps a pointer to `limits`, where the trial's deadline has its own copy. */
static struct worker *start(const struct trial *trial, struct supervisor *limits,
                            const struct trace *trace, struct job job)
{
    *limits = trial->run->supervisor;
    if (job.inspected && trial->fault.kind == FAULT_OUT_OF_MEMORY)
        limits->heap_limit = limit_watched_heap(trial, trace);
    int64_t left = trial->deadline_ns - effort_ns(trial->run);
    if (left < time_left_ns(limits))
        limits->cpu_limit_ns = limits->cpu_used_ns + (left > 0 ? left : 0);
    return worker_start(limits, trace, job);
}

static void stop(const struct trial *trial, const struct supervisor *limits, struct worker *worker)
{
    worker_stop(worker);
    trial->run->supervisor.cpu_used_ns = limits->cpu_used_ns;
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

struct fault replay_plainly(const struct trial *trial, const struct trace *trace, int64_t hang_ns)
{
    struct supervisor limits;
    struct worker *worker = start(trial, &limits, trace, trial->job);
    struct fault fault = {0};

    worker->hang_ns = hang_ns;
    if (trial->timed_passes == 0 && !worker_do(worker, TASK_CHECK, trace->count))
        fault = worker->fault;
    for (uint32_t pass = 0; pass < trial->timed_passes && !fault.kind; pass++)
        fault = time_once(worker, trace);
    stop(trial, &limits, worker);
    return fault;
}

struct question usual_question(const struct trial *trial, const struct trace *trace,
                               uint32_t request)
{
    uint32_t first = request == NO_BLOCK ? 0 : request;
    return (struct question){
        .passes = trial->timed_passes ? trial->timed_passes : 1,
        .stop = trace->count,
        .loops_from = is_endless(&trial->fault) ? first : NO_BLOCK,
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
static void limit_evidence(struct evidence *evidence, const struct trace *trace)
{
    for (size_t i = 0; i < ACCESSES_KEPT; i++) {
        limit_request(&evidence->accesses[i].request, trace);
        limit_writer(&evidence->accesses[i].writer, trace);
    }
    limit_request(&evidence->growth.request, trace);
    limit_request(&evidence->odd_growth.request, trace);
    limit_request(&evidence->act.block, trace);
    limit_writer(&evidence->covered, trace);
    limit_writer(&evidence->at_fault, trace);
    limit_writer(&evidence->before_result, trace);
    limit_writer(&evidence->before_block, trace);

    struct act *act = &evidence->act;
    bool is_store = act->kind == ACT_PAYLOAD_STORE || act->kind == ACT_STRAY_STORE;
    if (act->kind > ACT_QUIT || (is_store && evidence->access_count == 0) ||
        (act->kind == ACT_PAYLOAD_STORE && act->block == NO_BLOCK))
        act->kind = ACT_NONE;
    if (evidence->stale_count > MOST_STALE_WORDS)
        evidence->stale_count = 0;
}

static void copy_evidence(struct evidence *copy, const struct evidence *shared)
{
    memcpy(copy, shared, offsetof(struct evidence, sites));
    copy->last_site %= MOST_SITES;
    memcpy(copy->sites, shared->sites, (copy->last_site + 1) * sizeof *copy->sites);
}

struct sighting *replay_watched(const struct trial *trial, const struct trace *trace,
                                struct question question)
{
    struct job job = trial->job;
    job.inspected = true;
    job.scratch_bytes = sizeof(struct evidence);
    job.extra_memory = writers_memory(trial->run->supervisor.heap_limit);

    struct supervisor limits;
    struct worker *worker = start(trial, &limits, trace, job);
    struct evidence *shared = worker->shared.scratch;
    shared->question = question;
    worker->hang_ns = is_endless(&trial->fault) ? WATCHED_HANG_NS : INT64_MAX;
    worker_do(worker, TASK_EXPLAIN, 0);

    struct sighting *sighting = must_calloc(1, sizeof *sighting);
    sighting->trace = trace;
    sighting->fault = worker->fault;
    copy_evidence(&sighting->evidence, shared);
    stop(trial, &limits, worker);

    limit_evidence(&sighting->evidence, trace);
    sighting->evidence.question = question;
    if (sighting->evidence.pass > question.passes)
        sighting->evidence.pass = question.passes;
    if (sighting->evidence.has_looped && sighting->fault.kind == FAULT_EXIT)
        sighting->fault.kind = FAULT_HANG;
    return sighting;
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
