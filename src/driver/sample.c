/*
 * Takes timed samples of the allocator and of the C library, and checks the worker's claims.
 */
#include "driver/timing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/driver.h"
#include "worker/worker.h"

/* A short trace is repeated until a sample has this many requests, for the clock to resolve it. */
enum { REQUESTS_PER_SAMPLE = 10000, MAX_PASSES_PER_SAMPLE = 200 };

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
#define MAX_WARMING 2.0

/* Calling a function takes longer than this on any machine. */
#define MIN_NS_PER_REQUEST 0.25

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
    return batch < MAX_PASSES_PER_SAMPLE ? (uint32_t)batch + 1 : MAX_PASSES_PER_SAMPLE;
}

struct timing_run timing_run_open(struct run *run, struct trace_result *result, bool on_one_core)
{
    struct job job = {.unguarded = true};
    return (struct timing_run){
        .run = run,
        .result = result,
        .libc = worker_start_trusted(&run->supervisor, &reference_code, result->trace, job),
        .allocator = worker_start(&run->supervisor, result->trace, job),
        .on_one_core = on_one_core,
        .batch = choose_batch(result),
        .verified_heap_bytes = result->heap_bytes,
    };
}

void timing_run_close(struct timing_run *timing_run)
{
    worker_stop(timing_run->allocator);
    worker_stop(timing_run->libc);
    free(timing_run->verified);
}

/* So that a worker cannot pass off the last sample's pointers as this one's. */
static void wipe_pointers(const struct timing_run *timing_run, struct worker *worker)
{
    memset(worker->shared.pointers, 0, timing_run->result->trace->count * sizeof(void *));
}

/* Nearly always the pointers are the ones that were verified before, and comparing is enough. */
static struct fault verify_pass(struct timing_run *timing_run)
{
    struct trace_result *result = timing_run->result;
    const struct worker *worker = timing_run->allocator;
    size_t bytes = result->trace->count * sizeof *result->layout;
    uint64_t heap_bytes = worker->answer.heap_bytes;

    if (heap_bytes == timing_run->verified_heap_bytes &&
        memcmp(worker->shared.pointers,
               timing_run->verified ? timing_run->verified : result->layout, bytes) == 0)
        return (struct fault){0};

    timing_run->verified =
        memcpy(must_resize(timing_run->verified, bytes, 1), worker->shared.pointers, bytes);
    timing_run->verified_heap_bytes = heap_bytes;
    if (heap_bytes > result->heap_bytes)
        result->heap_bytes = heap_bytes;
    return verify_layout(result->trace, timing_run->verified, heap_bytes);
}

static struct fault time_worker(struct timing_run *timing_run, struct worker *worker,
                                struct reading *reading)
{
    if (!worker_do(worker, TASK_PREPARE, timing_run->result->heap_bytes))
        return worker->fault;
    wipe_pointers(timing_run, worker);

    int64_t start = worker_cpu_ns(worker);
    if (!worker_do(worker, TASK_TIME, timing_run->batch))
        return worker->fault;
    /* The pointers are read before the clock, in case the worker answered before it was done. */
    struct fault fault = worker == timing_run->allocator ? verify_pass(timing_run) : worker->fault;
    *reading = (struct reading){
        .claimed_ns = (double)worker->answer.timed_ns,
        .charged_ns = (double)(worker_cpu_ns(worker) - start),
        .passes = worker->answer.passes,
    };
    if (!fault.kind && (reading->passes == 0 || reading->passes > timing_run->batch))
        fault = fault_of_kind(FAULT_TAMPERED);
    return fault;
}

/*
 * The worker's own clock is finer than ours, but a submission can reach it. So its claim stands
 * only within what the kernel charged: no more, which drops the time that other programs took,
 * and no less than the charge minus `allowance`.
 */
static double clamp_to_cpu_time(const struct timing_run *timing_run, struct reading reading,
                                double allowance)
{
    double ns = reading.claimed_ns;
    if (timing_run->on_one_core && reading.charged_ns > 0)
        ns = fmin(ns, reading.charged_ns);
    ns = fmax(ns, reading.charged_ns - allowance) / reading.passes;
    return fmax(ns, MIN_NS_PER_REQUEST * timing_run->result->trace->count);
}

double sample_libc(struct timing_run *timing_run)
{
    struct reading reading = {0};
    struct fault fault = time_worker(timing_run, timing_run->libc, &reading);
    if (fault.kind)
        fatal("the C library's malloc %s on %s",
              describe_fault(timing_run->run, timing_run->result->trace, &fault),
              timing_run->result->name);
    timing_run->overhead_ns = fmax(reading.charged_ns - reading.claimed_ns, 0);
    return clamp_to_cpu_time(timing_run, reading, INFINITY);
}

static void record_timed_failure(struct timing_run *timing_run, struct fault fault)
{
    struct trace_result *result = timing_run->result;
    uint32_t earlier = timing_run->allocator->shared.box->answer.passes % timing_run->batch;
    record_failure(timing_run->run, result, fault, timing_run->passes + earlier + 1);
    free(result->output);
    result->output = output_text(&timing_run->allocator->output);
}

bool sample_allocator(struct timing_run *timing_run, double *ns)
{
    struct reading reading = {0};
    struct fault fault = time_worker(timing_run, timing_run->allocator, &reading);
    if (fault.kind && fault.kind != FAULT_TIMEOUT)
        record_timed_failure(timing_run, fault);
    if (fault.kind)
        return false;

    double cleared = (double)timing_run->result->heap_bytes * (reading.passes - 1);
    double allowance = ALLOWANCE_NS + 2 * timing_run->overhead_ns + CLEARING_NS_PER_BYTE * cleared;
    *ns = fmax(clamp_to_cpu_time(timing_run, reading, allowance), timing_run->min_ns);
    if (timing_run->passes == 0 && timing_run->run->settings.graded)
        timing_run->min_ns = (*ns - START_UP_NS / reading.passes) / MAX_WARMING;
    timing_run->passes += reading.passes;
    return true;
}
