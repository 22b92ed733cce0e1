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

/* Generous bounds on what an honest worker does around repeated passes. */
#define UNTIMED_NS 5000.0
#define UNTIMED_NS_PER_PASS 300.0
#define CLEARING_NS_PER_BYTE 0.1

/* Calling a function takes longer than this on any machine. */
#define MIN_NS_PER_REQUEST 0.25

struct reading {
    double task_ns;    /* the whole task, by the kernel's clocks */
    double claimed_ns; /* its passes alone, as the worker has it */
    uint32_t passes;
};

static uint64_t cleared_bytes(const struct run *run, const struct trace_result *result)
{
    return result->heap_bytes + run->info->static_bytes;
}

static uint32_t choose_batch(const struct run *run, const struct trace_result *result)
{
    uint64_t for_clock = REQUESTS_PER_SAMPLE / result->trace->count;
    uint64_t for_clearing = CLEARED_PER_SAMPLE / (cleared_bytes(run, result) + 1);
    uint64_t batch = for_clock < for_clearing ? for_clock : for_clearing;
    return batch < MAX_PASSES_PER_SAMPLE ? (uint32_t)batch + 1 : MAX_PASSES_PER_SAMPLE;
}

struct timing_run timing_run_open(struct run *run, struct trace_result *result, bool by_cpu_time)
{
    struct job job = {.unguarded = true};
    bool repeats = is_too_short_to_time(result->trace);
    return (struct timing_run){
        .run = run,
        .result = result,
        .libc = worker_start_trusted(&run->supervisor, &reference_code, result->trace, job),
        .by_cpu_time = by_cpu_time,
        .repeats = repeats,
        .batch = repeats ? choose_batch(run, result) : 1,
        .idle_ns = INFINITY,
    };
}

void timing_run_close(struct timing_run *timing_run)
{
    if (timing_run->allocator)
        worker_stop(timing_run->allocator);
    worker_stop(timing_run->libc);
}

/* Nearly always the pointers are ones that were verified before, and comparing is enough. */
static struct fault verify_pass(struct timing_run *timing_run)
{
    struct trace_result *result = timing_run->result;
    const struct worker *worker = timing_run->allocator;
    size_t bytes = result->trace->count * sizeof *result->layout;
    uint64_t heap_bytes = worker->answer.heap_bytes;

    if (heap_bytes > result->heap_bytes)
        result->heap_bytes = heap_bytes;
    if (memcmp(worker->shared.pointers, timed_layout(result), bytes) == 0)
        return (struct fault){0};

    result->varies |= result->speed.passes + timing_run->passes > 0;
    result->bare_layout =
        memcpy(must_resize(result->bare_layout, bytes, 1), worker->shared.pointers, bytes);
    return verify_layout(result->trace, result->bare_layout, heap_bytes);
}

/*
 * The worker sees the trace only once its clock is running. CPU time leaves out what other programs
 * took, but it is up to date only while the worker is off its core, and some kernels count it in
 * ticks. Elapsed time stands in then.
 */
static struct fault time_task(struct timing_run *timing_run, struct worker *worker, uint32_t passes,
                              struct reading *reading)
{
    const struct step *steps = timing_run->libc->shared.steps;
    size_t bytes = timing_run->result->trace->count * sizeof *steps;
    int64_t cpu_start = worker_cpu_ns(worker);

    if (worker == timing_run->allocator)
        memcpy(worker->shared.steps, steps, bytes);
    else if (passes > 0)
        warm(steps, bytes);
    int64_t start = now_ns();
    if (!worker_do(worker, TASK_TIME, passes))
        return worker->fault;
    int64_t elapsed = now_ns() - start;

    /* The pointers are read before the clock, in case the worker answered before it was done. */
    struct fault fault = worker == timing_run->allocator ? verify_pass(timing_run) : worker->fault;
    int64_t charged = worker_cpu_ns(worker) - cpu_start;
    *reading = (struct reading){
        .task_ns = (double)(timing_run->by_cpu_time && charged > 0 ? charged : elapsed),
        .claimed_ns = (double)worker->answer.timed_ns,
        .passes = worker->answer.passes,
    };
    if (!fault.kind && passes > 0 && (reading->passes == 0 || reading->passes > passes))
        fault = fault_of_kind(FAULT_TAMPERED);
    return fault;
}

/* The pointers are wiped, so that the worker cannot pass off old ones as new. */
static struct fault take_reading(struct timing_run *timing_run, struct worker *worker,
                                 struct reading *reading)
{
    if (!worker_do(worker, TASK_PREPARE, timing_run->result->heap_bytes))
        return worker->fault;
    memset(worker->shared.pointers, 0, timing_run->result->trace->count * sizeof(void *));
    return time_task(timing_run, worker, timing_run->batch, reading);
}

/*
 * A submission can reach its worker's clock. So that is used only to leave out the work between
 * repeated passes, or the delays that elapsed time includes, and for no more than `untimed_ns`.
 */
static double ns_per_pass(const struct timing_run *timing_run, struct reading reading,
                          double untimed_ns)
{
    double ns = reading.task_ns - timing_run->idle_ns;
    if (timing_run->repeats || !timing_run->by_cpu_time)
        ns = fmin(reading.task_ns, fmax(reading.claimed_ns, ns - untimed_ns));
    return fmax(ns / reading.passes, MIN_NS_PER_REQUEST * timing_run->result->trace->count);
}

double sample_libc(struct timing_run *timing_run)
{
    struct reading reading = {0}, idle = {0};
    struct fault fault = take_reading(timing_run, timing_run->libc, &reading);
    if (!fault.kind)
        fault = time_task(timing_run, timing_run->libc, 0, &idle);
    if (fault.kind)
        fatal("the C library's malloc %s on %s",
              describe_fault(timing_run->run, timing_run->result->trace, &fault),
              timing_run->result->name);
    timing_run->idle_ns = fmin(timing_run->idle_ns, idle.task_ns);
    if (!timing_run->by_cpu_time)
        timing_run->delay_ns = fmax(timing_run->delay_ns, reading.task_ns - reading.claimed_ns);
    return ns_per_pass(timing_run, reading, INFINITY);
}

static void record_timed_failure(struct timing_run *timing_run, struct fault fault)
{
    struct trace_result *result = timing_run->result;
    record_failure(timing_run->run, result, fault, 1);
    free(result->output);
    result->output = output_text(&timing_run->allocator->output);
}

/*
 * Its process lives for one sample, so it remembers no other and cannot slow the C library's. A
 * short trace keeps its process, or the cost of starting cold would swamp it.
 */
static struct fault read_allocator(struct timing_run *timing_run, struct reading *reading)
{
    struct job job = {.unguarded = true, .hides_trace = true};
    if (!timing_run->allocator)
        timing_run->allocator =
            worker_start(&timing_run->run->supervisor, timing_run->result->trace, job);
    else if (!timing_run->repeats)
        worker_renew(timing_run->allocator);
    /* A pass that is repeated may be found in the same call at every look. */
    timing_run->allocator->gives_up_early = gives_up_early(timing_run->run) && !timing_run->repeats;

    struct fault fault = take_reading(timing_run, timing_run->allocator, reading);
    if (!timing_run->repeats && timing_run->allocator->pid)
        worker_kill(timing_run->allocator);
    return fault;
}

bool sample_allocator(struct timing_run *timing_run, double *ns)
{
    struct reading reading = {0};
    struct fault fault = read_allocator(timing_run, &reading);
    if (fault.kind && fault.kind != FAULT_TIMEOUT)
        record_timed_failure(timing_run, fault);
    if (fault.kind)
        return false;

    double clearing_ns =
        CLEARING_NS_PER_BYTE * (double)cleared_bytes(timing_run->run, timing_run->result);
    double between_ns = (UNTIMED_NS_PER_PASS + clearing_ns) * (reading.passes - 1);
    *ns = ns_per_pass(timing_run, reading, UNTIMED_NS + between_ns + timing_run->delay_ns);
    timing_run->passes += reading.passes;
    return true;
}
