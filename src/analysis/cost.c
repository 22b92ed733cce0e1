/*
 * --cost: speed without a clock, and the costliest lines of mm.c.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "driver/score.h"
#include "driver/supervise.h"
#include "util/symbols.h"
#include "util/util.h"
#include "worker/cost.h"

/* The share of the cost at each site. Each trace weighs the same, as it does in the speed score. */
struct line_costs {
    uintptr_t code_start;
    double shares[SITE_COUNT];
};

/* glibc caches a few freed blocks of each small size, and merges none of the smallest. */
enum { MIN_SIZE = 24, SIZE_STEP = 16, CACHED_SIZES = 64, CACHED_BLOCKS = 7, UNMERGED_SIZES = 7 };

enum path { PATH_CACHE, PATH_SMALL, PATH_GENERAL, PATH_REALLOC, PATH_COUNT };

/* Fitted to the times of glibc 2.36. They scale every allocator alike, so need not be exact. */
static const double path_costs[PATH_COUNT] = {
    [PATH_CACHE] = 13,
    [PATH_SMALL] = 30,
    [PATH_GENERAL] = 95,
    [PATH_REALLOC] = 76,
};

/*
 * For a path that the processor did not expect. Every allocator pays for disorder in a trace, so
 * without this all would seem slower on a trace's shuffled variants.
 */
enum { SURPRISE_COST = 58 };

static enum path path_of(const struct trace *trace, const struct request *request,
                         uint8_t cached[CACHED_SIZES])
{
    bool freeing = false;
    switch ((enum request_kind)request->kind) {
    case REQUEST_MALLOC:
        break;
    case REQUEST_REALLOC:
        return PATH_REALLOC;
    case REQUEST_FREE:
        if (request->origin == NO_BLOCK)
            return PATH_CACHE;
        freeing = true;
        break;
    }
    uint64_t size = freeing ? trace->requests[request->origin].size : request->size;
    uint64_t size_class = size > MIN_SIZE ? (size - MIN_SIZE - 1) / SIZE_STEP + 1 : 0;
    if (size_class < CACHED_SIZES && cached[size_class] != (freeing ? CACHED_BLOCKS : 0)) {
        cached[size_class] += freeing ? 1 : -1;
        return PATH_CACHE;
    }
    return size_class < UNMERGED_SIZES ? PATH_SMALL : PATH_GENERAL;
}

static double cost_of_pass(const struct trace *trace, struct machine *machine)
{
    uint8_t cached[CACHED_SIZES] = {0};
    double total = 0;
    for (uint32_t i = 0; i < trace->count; i++) {
        const struct request *request = &trace->requests[i];
        enum path path = path_of(trace, request, cached);
        bool expected = predicts(machine, (uint16_t)(1 + request->kind * PATH_COUNT + path));
        total += path_costs[path] + (expected ? 0 : SURPRISE_COST);
    }
    return total;
}

double libc_cost(const struct trace *trace)
{
    struct machine *machine = must_calloc(1, sizeof *machine);
    for (uint32_t warm_ups = warm_ups_for(trace->count); warm_ups > 0; warm_ups--)
        cost_of_pass(trace, machine);
    double total = cost_of_pass(trace, machine);
    free(machine);
    return total / trace->count;
}

enum { LINES_SHOWN = 10 };

/* Sites below this share are not looked up, which also bounds their number. */
#define MIN_SHARE 0.0005

struct line {
    char *place;
    double share;
};

struct costly_lines {
    struct line *list;
    size_t count;
};

/* `tally` may be a worker's own, and hold anything. */
static void add_line_costs(struct line_costs *costs, const struct tally *tally)
{
    size_t count = *(volatile const uint32_t *)&tally->site_count;
    double total = 1;

    count = count < SITE_COUNT ? count : SITE_COUNT;
    for (size_t site = 0; site < count; site++)
        total += (double)tally->site_costs[site];
    for (size_t site = 0; site < count; site++)
        costs->shares[site] += (double)tally->site_costs[site] / total;
    costs->code_start = tally->code_start;
}

static void add_share(struct costly_lines *lines, char *place, double share)
{
    for (size_t i = 0; i < lines->count; i++) {
        if (strcmp(lines->list[i].place, place) == 0) {
            lines->list[i].share += share;
            free(place);
            return;
        }
    }
    lines->list = make_room(lines->list, lines->count, sizeof *lines->list);
    lines->list[lines->count++] = (struct line){place, share};
}

static struct costly_lines gather_lines(const struct line_costs *costs, const struct binary *binary)
{
    uintptr_t *pcs = must_calloc(SITE_COUNT, sizeof *pcs);
    struct costly_lines lines = {0};
    size_t count = 0;
    double total = 0;

    for (size_t site = 0; site < SITE_COUNT; site++)
        total += costs->shares[site];
    /* A site's first byte is at most 3 before the end of its call, and so still inside it. */
    for (size_t site = 0; site < SITE_COUNT; site++)
        if (costs->shares[site] > MIN_SHARE * total)
            pcs[count++] = costs->code_start + site * SITE_BYTES;

    struct places *places = find_places(binary, pcs, count);
    for (size_t i = 0; i < count; i++)
        add_share(&lines, describe_places(&places[i]),
                  costs->shares[(pcs[i] - costs->code_start) / SITE_BYTES] / total);
    free_places(places, count);
    free(pcs);
    return lines;
}

static int costliest_first(const void *a, const void *b)
{
    const struct line *x = a, *y = b;
    if (x->share != y->share)
        return x->share > y->share ? -1 : 1;
    return strcmp(x->place, y->place);
}

static void describe_costly_lines(char **text, const struct line_costs *costs,
                                  const struct binary *binary)
{
    struct costly_lines lines = gather_lines(costs, binary);
    if (lines.count == 0)
        return;

    qsort(lines.list, lines.count, sizeof *lines.list, costliest_first);
    append(text, "Costliest lines:\n");
    for (size_t i = 0; i < lines.count; i++) {
        if (i < LINES_SHOWN)
            append(text, "  %5.1f%%  %s\n", 100 * lines.list[i].share, lines.list[i].place);
        free(lines.list[i].place);
    }
    free(lines.list);
}

/*
 * A count is clearly off when it makes the allocator this many times faster than the clock does.
 * The model errs more on one trace than on the mean of many, so few traces get more slack.
 */
#define MAX_COUNT_ERROR 2.0
#define MAX_COUNT_ERROR_OF_ONE_TRACE 8.0

struct count {
    struct run *run;
    struct line_costs *lines;
    unsigned estimated; /* how many traces were cut short */
    char *warning;      /* why the count is not to be believed, or NULL */
};

static bool is_countable(const struct trace_result *result)
{
    return counts_as_passed(result) && result->trace->count > 0;
}

/* The first reason is the one to show. */
static void set_warning(struct count *count, const char *reason, const char *detail)
{
    if (!count->warning)
        count->warning = must_format("%s%s", reason, detail);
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
        .build = BUILD_INSTRUMENTED,
        .scratch_bytes = sizeof(struct tally),
        .extra_memory = count->run->info->static_bytes,
    };
    struct worker *worker = worker_start(&count->run->supervisor, result->trace, job);
    const struct tally *tally = worker->shared.scratch;
    bool finished = worker_do(worker, TASK_COST, 0);
    uint32_t done = *(volatile const uint32_t *)&tally->requests;

    if (!finished || done == 0 || done > result->trace->count) {
        set_warning(count, "fails or runs out of time when it is instrumented, on ", result->name);
    } else {
        if (memcmp(worker->shared.pointers, result->layout, done * sizeof *result->layout) != 0)
            set_warning(count, "places blocks differently when it is instrumented, on ",
                        result->name);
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
        double count_error = log(result->traces[i].cost_speed / timed_speed(&result->traces[i]));
        if (isnan(count_error) || !counts_towards(result, &result->traces[i], WEIGHT_SPEED))
            continue;
        sum += count_error;
        traces++;
    }
    if (traces == 0)
        return false;
    double slack = log(MAX_COUNT_ERROR_OF_ONE_TRACE / MAX_COUNT_ERROR) / sqrt(traces);
    return sum / traces > log(MAX_COUNT_ERROR) + slack;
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
    if (count->warning)
        append(text, "Not all of the work can be counted: the allocator %s.\n%s\n", count->warning,
               result->timed
                   ? "So wherever the clock shows it slower, the cost comes from the clock."
                   : "A timed run would bound the cost by the clock.");
}

void measure_cost(struct run *run, struct result *result)
{
    struct count count = {.run = run, .lines = must_calloc(1, sizeof *count.lines)};

    if (!run->info->has_build[BUILD_INSTRUMENTED])
        set_warning(&count, "cannot be built with instrumentation", "");
    if (*run->info->uncounted)
        set_warning(&count, run->info->uncounted, "");
    for (size_t i = 0; i < result->trace_count && run->info->has_build[BUILD_INSTRUMENTED]; i++) {
        report_progress(run, "counting", (double)i / (double)result->trace_count);
        if (is_countable(&result->traces[i]))
            count_trace(&count, &result->traces[i]);
    }
    if (is_clearly_off(result))
        set_warning(&count, "takes far longer than its count explains", "");
    if (count.warning)
        bound_by_clock(result);
    describe(&count, result);
    free(count.warning);
    free(count.lines);
}
