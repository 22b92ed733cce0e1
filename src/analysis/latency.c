/*
 * --latency: times requests one by one.
 */
#include "analysis/analysis.h"

#include <math.h>
#include <stdlib.h>

#include "driver/supervise.h"
#include "util/util.h"
#include "worker/worker.h"

/* A trace gets the most passes, unless it has used up its time. */
enum { MIN_PASSES = 3, MAX_PASSES = 9 };
#define SECONDS_PER_TRACE 0.05

struct timing {
    float ns;
    uint32_t line;
};

/* Never NAN, whatever the worker wrote. */
static struct timing timing_of(struct times times, uint32_t line)
{
    return (struct timing){fmaxf(0, times.total_ns / (float)times.count), line};
}

static int quickest_first(const void *a, const void *b)
{
    const struct timing *x = a, *y = b;
    if (x->ns != y->ns)
        return x->ns < y->ns ? -1 : 1;
    return (x->line < y->line) - (x->line > y->line);
}

/* `count` is not 0. The percentiles are by nearest rank. */
static struct latency summarize(struct timing *timings, uint32_t count, double overhead_ns)
{
    qsort(timings, count, sizeof *timings, quickest_first);
    return (struct latency){
        .count = count,
        .median_ns = fmax(0, timings[(count - 1) / 2].ns - overhead_ns),
        .p99_ns = fmax(0, timings[count - 1 - count / 100].ns - overhead_ns),
        .worst_ns = fmax(0, timings[count - 1].ns - overhead_ns),
        .worst_line = timings[count - 1].line,
    };
}

static double clock_overhead_ns(const struct times *idle_times)
{
    struct timing timings[IDLE_TIMES];
    for (size_t i = 0; i < IDLE_TIMES; i++)
        timings[i] = timing_of(idle_times[i], 0);
    return summarize(timings, IDLE_TIMES, 0).median_ns;
}

static void take_times(struct trace_result *result, const struct times *times)
{
    const struct trace *trace = result->trace;
    struct timing *timings = must_calloc(trace->count, sizeof *timings);
    double overhead_ns = clock_overhead_ns(times);

    for (int kind = REQUEST_MALLOC; kind <= REQUEST_FREE; kind++) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < trace->count; i++)
            if (trace->requests[i].kind == kind)
                timings[count++] = timing_of(times[IDLE_TIMES + i], trace->requests[i].line);
        if (count > 0)
            result->latency[kind] = summarize(timings, count, overhead_ns);
    }
    free(timings);
}

static bool make_passes(struct worker *worker, uint64_t heap_bytes)
{
    for (unsigned pass = 0; pass < MAX_PASSES; pass++) {
        if (pass >= MIN_PASSES && worker_cpu_ns(worker) > ns_of(SECONDS_PER_TRACE))
            break;
        if (!worker_do(worker, TASK_PREPARE, heap_bytes) || !worker_do(worker, TASK_LATENCY, 0))
            return false;
    }
    return true;
}

static void measure_trace(struct run *run, struct trace_result *result)
{
    struct job job = {
        .unguarded = true,
        .scratch_bytes = (IDLE_TIMES + (uint64_t)result->trace->count) * sizeof(struct times),
    };
    struct worker *worker = worker_start(&run->supervisor, result->trace, job);
    if (make_passes(worker, result->heap_bytes))
        take_times(result, worker->shared.scratch);
    else
        warning("%s: no latency, because a pass failed or time ran out", result->name);
    worker_stop(worker);
}

void measure_latency(struct run *run, struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++) {
        report_progress(run, "timing each request", (double)i / (double)result->trace_count);
        if (counts_as_passed(&result->traces[i]) && result->traces[i].trace->count > 0)
            measure_trace(run, &result->traces[i]);
    }
}
