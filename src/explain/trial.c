#include "explain/trial.h"

#include <stdlib.h>

#include "base/clock.h"
#include "replay/worker.h"

/* For a call that sleeps, or loops in the C library, where no basic block is counted. */
#define WATCHED_HANG_NS 400000000

/* The worker keeps a pointer to `limits`, where the trial's deadline has its own copy. */
static struct worker *start(const struct trial *trial, struct supervisor *limits,
                            const struct trace *trace, struct job job)
{
    *limits = trial->run->supervisor;
    if (!limits->deadline_ns || trial->deadline_ns < limits->deadline_ns)
        limits->deadline_ns = trial->deadline_ns;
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
    worker->hang_ns = WATCHED_HANG_NS;
    worker_do(worker, TASK_EXPLAIN, 0);

    struct sighting *sighting = must_calloc(1, sizeof *sighting);
    sighting->trace = trace;
    sighting->fault = worker->fault;
    sighting->evidence = *shared;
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
