/*
 * Says where the most points are to be had.
 */
#include "analysis/views/views.h"

#include <math.h>
#include <stdlib.h>

#include "config.h"
#include "driver/score.h"
#include "util/util.h"

/* A size is named if the blocks up to it hold this much of the overhead. */
#define MAX_OF_IT 0.75

/* By how much the trace's utilization would rise without that part. */
static double gain_without(const struct result *result, size_t i, enum heap_part part)
{
    const struct trace_result *trace = &result->traces[i];
    if (!trace->has_split || !counts_towards(result, trace, WEIGHT_UTILIZATION) ||
        trace->split[part] == trace->heap_bytes)
        return 0;
    return trace->utilization * (double)trace->split[part] /
           (double)(trace->heap_bytes - trace->split[part]);
}

struct loss {
    enum heap_part part;
    double gain; /* over all traces */
    size_t worst_trace;
};

static struct loss weigh_loss(const struct result *result, enum heap_part part)
{
    struct loss loss = {.part = part};
    double worst = 0;
    for (size_t i = 0; i < result->trace_count; i++) {
        double gain = gain_without(result, i, part);
        loss.gain += gain;
        if (gain > worst) {
            worst = gain;
            loss.worst_trace = i;
        }
    }
    return loss;
}

/* Padding is left out: no allocator can do anything about it. */
static struct loss greatest_loss(const struct result *result)
{
    struct loss greatest = {0};
    for (int part = PART_OVERHEAD; part < PART_COUNT; part++) {
        struct loss loss = weigh_loss(result, part);
        if (loss.gain > greatest.gain)
            greatest = loss;
    }
    return greatest;
}

static char *describe_overhead(const struct split *split, uint64_t *bytes)
{
    uint64_t sum = 0;
    for (int rank = 0; rank < SIZE_CLASSES; rank++) {
        sum += split->overhead_by_class[rank];
        if ((double)sum >= MAX_OF_IT * (double)*bytes) {
            *bytes = sum;
            return must_format("is overhead on blocks of %s or less",
                               size_text((uint64_t)SMALLEST_CLASS_BYTES << rank).text);
        }
    }
    return must_copy("is overhead, much of it below the first block");
}

/* The caller frees it. `bytes` is narrowed to those that the words are about. */
static char *describe_part(const struct split *split, enum heap_part part, uint64_t *bytes)
{
    if (part == PART_OVERHEAD)
        return describe_overhead(split, bytes);
    return must_copy(part == PART_FREE         ? "is holes between blocks"
                     : part == PART_UNUSED_TOP ? "is unused at the top"
                                               : "was added after the peak");
}

static char *advise_on_utilization(const struct result *result, const struct split *splits)
{
    struct loss loss = greatest_loss(result);
    if (loss.gain == 0)
        return NULL;
    const struct trace_result *trace = &result->traces[loss.worst_trace];
    uint64_t bytes = trace->split[loss.part];
    char *what = describe_part(&splits[loss.worst_trace], loss.part, &bytes);
    char *advice = must_format("%.0f%% of %s's heap %s",
                               100 * (double)bytes / (double)trace->heap_bytes, trace->name, what);
    free(what);
    return advice;
}

static double speed_of(const struct trace_result *trace)
{
    return LAB_SPEED_BY_COST ? trace->cost_speed : trace->speed.libc_seconds / trace->speed.seconds;
}

static char *advise_on_speed(const struct result *result)
{
    const struct trace_result *slowest = NULL;
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (counts_towards(result, trace, WEIGHT_SPEED) &&
            speed_of(trace) < (slowest ? speed_of(slowest) : INFINITY))
            slowest = trace;
    }
    if (!slowest)
        return NULL;
    return must_format("%s is slowest, at %.2gx libc", slowest->name, speed_of(slowest));
}

struct opening {
    double points;
    const char *score, *option;
    char *access_log;
};

static void add_line(char **advice, struct opening opening)
{
    if (opening.points >= 1 && opening.access_log)
        append(advice, "%s%.0f point%s to gain on %s: %s (see %s).", *advice ? "\n" : "",
               opening.points, plural((uint64_t)opening.points), opening.score, opening.access_log,
               opening.option);
}

char *advise(const struct result *result, const struct split *splits)
{
    const struct scores *scores = &result->scores;
    if (!result->timed || isnan(scores->index) || scores->traces_passed < scores->traces_run)
        return NULL;

    /* Below the gate, speed's points wait on utilization. With any other note, none can be had. */
    if (scores->index_note && !scores->is_gated)
        return NULL;

    /* Rounded as the index is, so that the lines add up to what it lacks. */
    const struct part *parts = scores->index_parts;
    double util = round(parts[INDEX_UTILIZATION].earned), speed = round(scores->index) - util;
    struct opening space = {parts[INDEX_UTILIZATION].possible - util, "utilization", "--map",
                            advise_on_utilization(result, splits)};
    struct opening time = {scores->is_gated ? 0 : parts[INDEX_SPEED].possible - speed, "speed",
                           "--cost", advise_on_speed(result)};
    char *advice = NULL;
    add_line(&advice, space.points >= time.points ? space : time);
    add_line(&advice, space.points >= time.points ? time : space);
    free(space.access_log);
    free(time.access_log);
    return advice;
}
