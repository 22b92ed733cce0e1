#include "assess/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "assess/failure.h"
#include "replay/reference.h"

/* A short trace is repeated until a sample has this many requests, for the clock to resolve it. */
enum { REQUESTS_PER_SAMPLE = 10000, MOST_PASSES_PER_SAMPLE = 200 };

/* But the heap is cleared between passes, and that must stay a small part of the sample. */
#define CLEARED_PER_SAMPLE ((uint64_t)1 << 20)

/* Generous bounds on an honest worker's untimed work, beyond what the reference shows. */
#define ALLOWANCE_NS 5000.0
#define CLEARING_NS_PER_BYTE 0.1

/*
 * An allocator could note its answers in its first pass and recite them in the rest. So in a full
 * test, warming up may explain only this much: one start-up cost, and then half the time.
 */
#define START_UP_NS 1e6
#define MOST_WARMING 2.0

/* Calling a function takes longer than this on any machine. */
#define LEAST_NS_PER_REQUEST 0.25

/* What the worker says that its passes took, and what the kernel says that the whole task did. */
struct reading {
    double claimed_ns, charged_ns;
    uint32_t passes;
};

static uint32_t choose_batch(const struct trace_result *result)
{
    uint64_t for_clock = REQUESTS_PER_SAMPLE / result->trace->count;
    uint64_t for_clearing = CLEARED_PER_SAMPLE / (result->heap_bytes + 1);
    uint64_t batch = for_clock < for_clearing ? for_clock : for_clearing;
    return batch < MOST_PASSES_PER_SAMPLE ? (uint32_t)batch + 1 : MOST_PASSES_PER_SAMPLE;
}

struct sitting sitting_open(struct run *run, struct trace_result *result, bool on_one_core)
{
    struct job job = {.unguarded = true};
    return (struct sitting){
        .run = run,
        .result = result,
        .libc = worker_start_trusted(&run->supervisor, &reference_code, result->trace, job),
        .allocator = worker_start(&run->supervisor, result->trace, job),
        .on_one_core = on_one_core,
        .batch = choose_batch(result),
        .verified_heap_bytes = result->heap_bytes,
    };
}

void sitting_close(struct sitting *sitting)
{
    worker_stop(sitting->allocator);
    worker_stop(sitting->libc);
    free(sitting->verified);
}

/* So that a worker cannot pass off the last sample's pointers as this one's. */
static void wipe_pointers(const struct sitting *sitting, struct worker *worker)
{
    memset(worker->shared.pointers, 0, sitting->result->trace->count * sizeof(void *));
}

/* Nearly always the pointers are the ones that were verified before, and comparing is enough. */
static struct fault verify_pass(struct sitting *sitting)
{
    struct trace_result *result = sitting->result;
    const struct worker *worker = sitting->allocator;
    size_t bytes = result->trace->count * sizeof *result->layout;
    uint64_t heap_bytes = worker->answer.heap_bytes;

    if (heap_bytes == sitting->verified_heap_bytes &&
        memcmp(worker->shared.pointers, sitting->verified ? sitting->verified : result->layout,
               bytes) == 0)
        return (struct fault){0};

    sitting->verified =
        memcpy(must_resize(sitting->verified, bytes, 1), worker->shared.pointers, bytes);
    sitting->verified_heap_bytes = heap_bytes;
    if (heap_bytes > result->heap_bytes)
        result->heap_bytes = heap_bytes;
    return verify_layout(result->trace, sitting->verified, heap_bytes);
}

static struct fault time_worker(struct sitting *sitting, struct worker *worker,
                                struct reading *reading)
{
    if (!worker_do(worker, TASK_PREPARE, sitting->result->heap_bytes))
        return worker->fault;
    wipe_pointers(sitting, worker);

    int64_t start = worker_cpu_ns(worker);
    if (!worker_do(worker, TASK_TIME, sitting->batch))
        return worker->fault;
    /* The pointers are read before the clock, in case the worker answered before it was done. */
    struct fault fault = worker == sitting->allocator ? verify_pass(sitting) : worker->fault;
    *reading = (struct reading){
        .claimed_ns = (double)worker->answer.timed_ns,
        .charged_ns = (double)(worker_cpu_ns(worker) - start),
        .passes = worker->answer.passes,
    };
    if (!fault.kind && (reading->passes == 0 || reading->passes > sitting->batch))
        fault = fault_of_kind(FAULT_TAMPERED);
    return fault;
}

/*
 * The worker's own clock is finer than ours, but a submission can reach it. So its claim stands
 * only within what the kernel charged: no more, which drops the time that other programs took,
 * and no less than the charge minus `allowance`.
 */
static double believe(const struct sitting *sitting, struct reading reading, double allowance)
{
    double ns = reading.claimed_ns;
    if (sitting->on_one_core && reading.charged_ns > 0)
        ns = fmin(ns, reading.charged_ns);
    ns = fmax(ns, reading.charged_ns - allowance) / reading.passes;
    return fmax(ns, LEAST_NS_PER_REQUEST * sitting->result->trace->count);
}

double sample_libc(struct sitting *sitting)
{
    struct reading reading = {0};
    struct fault fault = time_worker(sitting, sitting->libc, &reading);
    if (fault.kind)
        fatal("the C library's malloc %s on %s",
              describe_fault(sitting->run, sitting->result->trace, &fault), sitting->result->name);
    sitting->overhead_ns = fmax(reading.charged_ns - reading.claimed_ns, 0);
    return believe(sitting, reading, INFINITY);
}

static void record_timed_failure(struct sitting *sitting, struct fault fault)
{
    struct trace_result *result = sitting->result;
    uint32_t earlier = sitting->allocator->shared.box->answer.passes % sitting->batch;
    record_failure(sitting->run, result, fault, sitting->passes + earlier + 1);
    free(result->output);
    result->output = output_text(&sitting->allocator->output);
}

bool sample_allocator(struct sitting *sitting, double *ns)
{
    struct reading reading = {0};
    struct fault fault = time_worker(sitting, sitting->allocator, &reading);
    if (fault.kind && fault.kind != FAULT_TIMEOUT)
        record_timed_failure(sitting, fault);
    if (fault.kind)
        return false;

    double cleared = (double)sitting->result->heap_bytes * (reading.passes - 1);
    double allowance = ALLOWANCE_NS + 2 * sitting->overhead_ns + CLEARING_NS_PER_BYTE * cleared;
    *ns = fmax(believe(sitting, reading, allowance), sitting->least_ns);
    if (sitting->passes == 0 && sitting->run->settings.graded)
        sitting->least_ns = (*ns - START_UP_NS / reading.passes) / MOST_WARMING;
    sitting->passes += reading.passes;
    return true;
}
