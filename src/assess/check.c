#include "assess/check.h"

#include <stdlib.h>
#include <string.h>

#include "assess/audit.h"
#include "assess/failure.h"
#include "replay/growth.h"
#include "replay/worker.h"

/* A pass stops once at the peak, so that the heap can be measured there, and then runs to the end.
 */
struct attempt {
    struct trace_result *result;
    uint32_t stop;
    bool with_checker;
};

struct pool {
    struct run *run;
    struct worker **workers; /* NULL where a slot is free */
    struct attempt *attempts;
    size_t size;
    double work_done, work_in_all;
};

static bool fits(const struct trace *trace, uint64_t heap_limit)
{
    return trace->peak_bytes <= heap_limit && trace->peak_bytes <= UINT32_MAX;
}

static void begin(struct pool *pool, size_t slot, struct trace_result *result, bool with_checker)
{
    const struct trace *trace = result->trace;
    struct job job = {.level = pool->run->settings.level, .use_checker = with_checker};
    uint32_t stop = trace->count ? trace->peak_request + 1 : 0;

    if (pool->run->settings.pictured)
        ask_for_growth(&job, trace);
    pool->attempts[slot] = (struct attempt){result, stop, with_checker};
    pool->workers[slot] = worker_start(&pool->run->supervisor, trace, job);
    worker_begin(pool->workers[slot], TASK_CHECK, stop);
}

static bool is_audited(const struct run *run)
{
    return run->settings.graded && run->settings.level >= CHECK_PAYLOADS &&
           !run->supervisor.in_process;
}

/* Takes the pointers that are new since the last stop. What was taken then is not read again. */
static struct fault take_layout(const struct run *run, struct worker *worker,
                                const struct attempt *attempt)
{
    struct trace_result *result = attempt->result;
    const struct trace *trace = result->trace;
    bool at_peak = attempt->stop <= trace->peak_request + 1;
    uint32_t from = at_peak ? 0 : trace->peak_request + 1;

    result->layout = must_resize(result->layout, trace->count, sizeof *result->layout);
    memcpy(result->layout + from, worker->shared.pointers + from,
           (attempt->stop - from) * sizeof *result->layout);
    if (at_peak)
        result->peak_heap_bytes = worker->answer.heap_bytes;
    result->heap_bytes = worker->answer.heap_bytes > result->peak_heap_bytes
                             ? worker->answer.heap_bytes
                             : result->peak_heap_bytes;

    struct fault fault = {0};
    if (attempt->stop == trace->count)
        fault = verify_layout(trace, result->layout, result->heap_bytes);
    if (!fault.kind && is_audited(run))
        fault = audit_payloads(worker, trace, result->layout, attempt->stop);
    return fault;
}

static void conclude(const struct run *run, struct trace_result *result, struct fault fault)
{
    bool checker_failed = result->outcome == OUTCOME_FAILED;
    if (!fault.kind) {
        result->outcome = checker_failed ? OUTCOME_CHECKER_FAILED : OUTCOME_PASSED;
        return;
    }
    uint32_t objected_at = result->failure.line;
    record_failure(run, result, fault, 0);
    if (checker_failed && fault.kind != FAULT_TIMEOUT)
        append(&result->failure.message, " (mm_checkheap had failed first, at line %u)",
               objected_at);
}

/* The worker in `slot` has finished a task. */
static void advance(struct pool *pool, size_t slot)
{
    struct worker *worker = pool->workers[slot];
    struct attempt *attempt = &pool->attempts[slot];
    struct trace_result *result = attempt->result;
    struct fault fault =
        worker->fault.kind ? worker->fault : take_layout(pool->run, worker, attempt);

    if (!fault.kind && attempt->stop < result->trace->count) {
        attempt->stop = result->trace->count;
        worker_begin(worker, TASK_CHECK, attempt->stop);
        return;
    }
    if (!result->output)
        result->output = output_text(&worker->output);
    if (!fault.kind && pool->run->settings.pictured)
        result->growth = take_growth(worker, result->trace->count);
    result->checked_ns = worker_cpu_ns(worker);
    worker_stop(worker);
    pool->workers[slot] = NULL;

    conclude(pool->run, result, fault);
    if (fault.kind && fault.stage == STAGE_CHECKER && attempt->with_checker)
        begin(pool, slot, result, false);
    else
        pool->work_done += result->trace->count;
}

static void show_progress(const struct pool *pool)
{
    double done = pool->work_done;
    for (size_t slot = 0; slot < pool->size; slot++) {
        const struct worker *worker = pool->workers[slot];
        uint32_t request = worker ? worker->shared.box->progress.request : NO_BLOCK;
        if (worker && request < pool->attempts[slot].result->trace->count)
            done += request;
    }
    report_progress(pool->run, "checking", done / pool->work_in_all);
}

/* The first slot that holds `worker`, which may be NULL; or the pool's size. */
static size_t find_slot(const struct pool *pool, const struct worker *worker)
{
    size_t slot = 0;
    while (slot < pool->size && pool->workers[slot] != worker)
        slot++;
    return slot;
}

static size_t count_busy(const struct pool *pool)
{
    size_t busy = 0;
    for (size_t slot = 0; slot < pool->size; slot++)
        busy += pool->workers[slot] != NULL;
    return busy;
}

static void wait_until_at_most(struct pool *pool, size_t busy)
{
    while (count_busy(pool) > busy) {
        struct worker *finished = workers_wait(pool->workers, pool->size);
        if (finished)
            advance(pool, find_slot(pool, finished));
        show_progress(pool);
    }
}

void check_traces(struct run *run, struct result *result)
{
    struct pool pool = {.run = run, .size = run->settings.jobs, .work_in_all = 1};
    bool with_checker = run->facts->has_checker && run->settings.level >= CHECK_PAYLOADS;

    pool.workers = must_calloc(pool.size, sizeof(struct worker *));
    pool.attempts = must_calloc(pool.size, sizeof *pool.attempts);
    for (size_t i = 0; i < result->trace_count; i++)
        pool.work_in_all += result->traces[i].trace->count;

    for (size_t i = 0; i < result->trace_count; i++) {
        struct trace_result *trace = &result->traces[i];
        wait_until_at_most(&pool, pool.size - 1);
        if (fits(trace->trace, run->supervisor.heap_limit))
            begin(&pool, find_slot(&pool, NULL), trace, with_checker);
        else
            trace->outcome = OUTCOME_SKIPPED;
    }
    wait_until_at_most(&pool, 0);
    free(pool.workers);
    free(pool.attempts);
}
