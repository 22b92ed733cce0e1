#include "cost/cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cost/lines.h"
#include "cost/model.h"
#include "replay/worker.h"

/*
 * A count is clearly off when it makes the allocator this many times faster than the clock does.
 * The model errs more on one trace than on the mean of many, so few traces get more slack.
 */
#define MOST_FLATTERY 2.0
#define MOST_FLATTERY_OF_ONE_TRACE 8.0

struct count {
    struct run *run;
    struct line_costs *lines;
    unsigned estimated; /* how many traces were cut short */
    char *doubt;        /* why the count is not to be believed, or NULL */
};

static bool is_countable(const struct trace_result *result)
{
    return counts_as_passed(result) && result->trace->count > 0;
}

static void doubt(struct count *count, const char *reason, const char *detail)
{
    if (!count->doubt)
        count->doubt = must_format("%s%s", reason, detail);
}

/*
 * How many times the work of the first `done` requests the whole trace takes. An allocator slow
 * enough to be cut short is searching, and a search grows with the number of blocks.
 */
static double scale_to_whole(const struct trace *trace, uint32_t done)
{
    double live = 1, early = 0, whole = 0;
    for (uint32_t i = 0; i < trace->count; i++) {
        live += makes_block(&trace->requests[i]) - (trace->requests[i].origin != NO_BLOCK);
        whole += live;
        if (i < done)
            early = whole;
    }
    return fmax(whole / early, (double)trace->count / done);
}

static void take_tally(struct trace_result *result, const struct tally *tally, uint32_t done)
{
    double per_request = scale_to_whole(result->trace, done) / result->trace->count;
    double parts = REQUEST_COST;

    for (int work = 0; work < WORK_COUNT; work++) {
        result->work[work] = (double)tally->work[work] * per_request;
        parts += result->work[work] * work_costs[work];
    }
    result->cost = parts / COST_PARTS;
    result->cost_speed = libc_cost(result->trace) / result->cost;
}

static void count_trace(struct count *count, struct trace_result *result)
{
    struct job job = {
        .level = CHECK_PAYLOADS,
        .inspected = true,
        .scratch_bytes = sizeof(struct tally),
        .extra_memory = count->run->facts->static_bytes,
    };
    struct worker *worker = worker_start(&count->run->supervisor, result->trace, job);
    const struct tally *tally = worker->shared.scratch;
    bool finished = worker_do(worker, TASK_COST, 0);
    uint32_t done = *(volatile const uint32_t *)&tally->requests;

    if (*(volatile const char *)&tally->trespassed) {
        doubt(count, "writes outside the heap and its own variables on ", result->name);
    } else if (!finished || done == 0 || done > result->trace->count) {
        doubt(count, "fails or runs out of time when it is instrumented, on ", result->name);
    } else {
        if (memcmp(worker->shared.pointers, result->layout, done * sizeof *result->layout) != 0)
            doubt(count, "places blocks differently when it is instrumented, on ", result->name);
        take_tally(result, tally, done);
        add_line_costs(count->lines, tally);
        count->estimated += done < result->trace->count;
    }
    worker_stop(worker);
}

static double timed_speed(const struct trace_result *result)
{
    return result->speed.libc_seconds / result->speed.seconds;
}

static bool is_clearly_off(const struct result *result)
{
    double sum = 0, traces = 0;
    for (size_t i = 0; i < result->trace_count; i++) {
        double flattery = log(result->traces[i].cost_speed / timed_speed(&result->traces[i]));
        if (isnan(flattery))
            continue;
        sum += flattery;
        traces++;
    }
    if (traces == 0)
        return false;
    double slack = log(MOST_FLATTERY_OF_ONE_TRACE / MOST_FLATTERY) / sqrt(traces);
    return sum / traces > log(MOST_FLATTERY) + slack;
}

/* fmin takes whichever speed there is, if one is missing. */
static void bound_by_clock(struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++) {
        struct trace_result *trace = &result->traces[i];
        if (!is_countable(trace) || isnan(timed_speed(trace)))
            continue;
        trace->cost_speed = fmin(trace->cost_speed, timed_speed(trace));
        trace->cost = libc_cost(trace->trace) / trace->cost_speed;
    }
}

static void describe_work(char **text, const struct result *result)
{
    double work[WORK_COUNT] = {0}, requests = 0;
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        double count = trace->work[WORK_BLOCKS] > 0 ? trace->trace->count : 0;
        for (int kind = 0; kind < WORK_COUNT; kind++)
            work[kind] += trace->work[kind] * count;
        requests += count;
    }
    if (requests == 0)
        return;
    for (int kind = 0; kind < WORK_COUNT; kind++)
        work[kind] /= requests;
    append(text,
           "The average request: %.1f basic blocks (%.2f mispredicted), %.1f calls,\n"
           "  %.1f loads (%.2f miss the cache), %.1f stores, %.0f bytes copied\n",
           work[WORK_BLOCKS], work[WORK_MISPREDICTIONS], work[WORK_CALLS], work[WORK_LOADS],
           work[WORK_CACHE_MISSES], work[WORK_STORES], work[WORK_BYTES_COPIED]);
}

static void describe(const struct count *count, struct result *result)
{
    char **text = &result->costly_lines;
    describe_work(text, result);
    describe_costly_lines(text, count->lines, &count->run->binary);
    if (count->estimated > 0)
        append(text,
               "The cost of %u trace%s is estimated from the start: too slow to count in full.\n",
               count->estimated, plural(count->estimated));
    if (count->doubt)
        append(text, "Not all of the work can be counted: the allocator %s.\n%s\n", count->doubt,
               result->timed
                   ? "So wherever the clock shows it slower, the cost comes from the clock."
                   : "A timed run would bound the cost by the clock.");
}

void measure_cost(struct run *run, struct result *result)
{
    struct count count = {.run = run, .lines = must_calloc(1, sizeof *count.lines)};

    if (!run->facts->has_inspected)
        doubt(&count, "cannot be built with instrumentation", "");
    if (*run->facts->uncounted)
        doubt(&count, run->facts->uncounted, "");
    for (size_t i = 0; i < result->trace_count && run->facts->has_inspected; i++) {
        report_progress(run, "counting", (double)i / (double)result->trace_count);
        if (is_countable(&result->traces[i]))
            count_trace(&count, &result->traces[i]);
    }
    if (is_clearly_off(result))
        doubt(&count, "takes far longer than its count explains", "");
    if (count.doubt)
        bound_by_clock(result);
    describe(&count, result);
    free(count.doubt);
    free(count.lines);
}
