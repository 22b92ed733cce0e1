/*
 * The formula: from measurements to points.
 */
#include "driver/score.h"

#include <limits.h>
#include <math.h>

#include "config.h"
#include "editions/edition.h"
#include "mm.h"
#include "util/util.h"

const struct scale *current_scale(void)
{
    static const struct scale scales[] = LAB_SCALES;
    int bits = (int)sizeof(void *) * CHAR_BIT;
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        if (scales[i].bits == bits && scales[i].alignment == MM_ALIGNMENT)
            return &scales[i];
    fatal("config.h has no scale for %d bits and an alignment of %d", bits, MM_ALIGNMENT);
}

static double points_for_checker(void)
{
    return edition_of(MM_EDITION)->has_checker ? LAB_CHECKER_POINTS : 0;
}

double points_for_index(void)
{
    return LAB_INDEX_POINTS + LAB_CHECKER_POINTS - points_for_checker();
}

double scored_speed(const struct scores *scores)
{
    return LAB_SPEED_BY_COST ? scores->cost_speed : scores->speed;
}

static bool has_weight(const struct trace_result *trace, enum weight score)
{
    enum weight weight = trace->trace->weight;
    return trace->outcome != OUTCOME_SKIPPED && (weight == WEIGHT_BOTH || weight == score);
}

bool counts_towards(const struct result *result, const struct trace_result *trace,
                    enum weight score)
{
    if (has_weight(trace, score))
        return true;
    for (size_t i = 0; i < result->trace_count; i++)
        if (has_weight(&result->traces[i], score))
            return false;
    return trace->outcome != OUTCOME_SKIPPED;
}

/* NAN, as 0/0, while nothing has been added. */
struct mean {
    double sum, count;
};

static void add(struct mean *mean, double value)
{
    if (isnan(value))
        return;
    mean->sum += value;
    mean->count++;
}

static double mean_of(struct mean mean)
{
    return mean.count > 0 ? mean.sum / mean.count : NAN;
}

static double utilization_of(const struct result *result, const struct trace_result *trace)
{
    uint64_t used = trace->heap_bytes, static_bytes = result->info->static_bytes;
    if (result->graded && static_bytes > LAB_STATIC_DATA_BYTES)
        used += static_bytes - LAB_STATIC_DATA_BYTES;
    return used ? (double)trace->trace->peak_bytes / (double)used : 1;
}

static void average_utilization(struct result *result)
{
    struct mean mean = {0};
    for (size_t i = 0; i < result->trace_count; i++) {
        struct trace_result *trace = &result->traces[i];
        trace->utilization = counts_as_passed(trace) ? utilization_of(result, trace) : NAN;
        if (counts_towards(result, trace, WEIGHT_UTILIZATION))
            add(&mean, trace->utilization);
    }
    result->scores.utilization = mean_of(mean);
}

static void average_speed(struct result *result)
{
    struct mean measured = {0}, counted = {0}, variance = {0};
    struct mean requests = {0}, seconds = {0}, libc_seconds = {0};

    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (!counts_as_passed(trace) || !counts_towards(result, trace, WEIGHT_SPEED))
            continue;
        add(&measured, log(trace->speed.libc_seconds / trace->speed.seconds));
        add(&counted, log(trace->cost_speed));
        add(&variance, trace->speed.uncertainty * trace->speed.uncertainty);
        add(&requests, trace->trace->count);
        add(&seconds, trace->speed.seconds);
        add(&libc_seconds, trace->speed.libc_seconds);
    }
    result->scores.speed = exp(mean_of(measured));
    result->scores.cost_speed = exp(mean_of(counted));
    result->scores.speed_uncertainty = sqrt(mean_of(variance) / variance.count);
    result->scores.kops = mean_of(requests) / mean_of(seconds) / 1000;
    result->scores.libc_kops = mean_of(requests) / mean_of(libc_seconds) / 1000;
}

/* From 0 at the floor to 1 at the target. NAN stays NAN. */
static double ramp_share(struct ramp ramp, double value)
{
    double share = (value - ramp.floor) / (ramp.target - ramp.floor);
    return share < 0 ? 0 : share > 1 ? 1 : share;
}

static const char *reason_for_no_index(const struct result *result)
{
    const struct build_info *info = result->info;
    if (result->scores.traces_passed < result->scores.traces_run)
        return "the index is 0 until every trace passes";
    if (result->graded && *info->broken[RULE_FOREIGN_MEMORY])
        return "the index is 0 for taking memory from anywhere but mem_sbrk";
    if (result->graded && *info->broken[RULE_DRIVER_CALL])
        return "the index is 0 for calling the driver's side of memlib";
    return NULL;
}

static void score_index(struct result *result)
{
    const struct scale *scale = current_scale();
    struct scores *scores = &result->scores;

    if ((scores->index_note = reason_for_no_index(result)))
        return;
    scores->util_points = LAB_UTIL_POINTS * ramp_share(scale->utilization, scores->utilization);
    scores->speed_points =
        LAB_SPEED_POINTS *
        ramp_share(LAB_SPEED_BY_COST ? scale->cost_speed : scale->speed, scored_speed(scores));
    if (scores->utilization < scale->gate && !isnan(scores->speed_points)) {
        scores->speed_points = 0;
        scores->index_note = "speed earns no points while utilization is this low";
    }
    scores->index = scores->util_points + scores->speed_points;
}

/* The 2002 handout's formula, in which every trace counts equally. */
static void score_classic_index(struct result *result)
{
    struct mean utilization = {0}, requests = {0}, seconds = {0};
    if (reason_for_no_index(result))
        return;
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        add(&utilization, trace->utilization);
        add(&requests, counts_as_passed(trace) ? (double)trace->trace->count : NAN);
        add(&seconds, trace->speed.seconds);
    }
    struct ramp throughput = {0, LAB_CLASSIC_OPS_PER_SECOND};
    result->scores.classic_util_points = LAB_CLASSIC_UTIL_POINTS * mean_of(utilization);
    result->scores.classic_speed_points =
        LAB_CLASSIC_SPEED_POINTS * ramp_share(throughput, mean_of(requests) / mean_of(seconds));
}

static struct points share_of(double possible, double part, double whole)
{
    return (struct points){whole > 0 ? possible * part / whole : 0, possible};
}

static struct points checker_points(const struct result *result, double possible)
{
    const struct checker_result *checker = &result->checker;
    double credit = checker->caught + LAB_CHECKER_CRASH_CREDIT * checker->crashed;
    double needed = LAB_CHECKER_TARGET * checker->planted;

    for (size_t i = 0; i < result->trace_count; i++)
        if (result->traces[i].outcome == OUTCOME_CHECKER_FAILED)
            credit = 0;
    return share_of(possible, fmin(credit, needed), needed);
}

static struct points contract_points(const struct result *result)
{
    size_t kept = 0;
    for (size_t i = 0; i < result->probe_count; i++)
        kept += result->probes[i].problem == NULL;
    return share_of(LAB_CONTRACT_POINTS, (double)kept, (double)result->probe_count);
}

static void score_grade(struct result *result)
{
    static const double penalties[RULE_COUNT] = {
        [RULE_WARNINGS] = LAB_WARNING_PENALTY,
        [RULE_STATIC_DATA] = LAB_STATIC_DATA_PENALTY,
    };
    struct scores *scores = &result->scores;

    scores->traces = share_of(LAB_TRACE_POINTS, scores->traces_passed, scores->traces_run);
    scores->performance =
        share_of(points_for_index(), scores->index, LAB_UTIL_POINTS + LAB_SPEED_POINTS);
    scores->checker = checker_points(result, points_for_checker());
    scores->contract = contract_points(result);

    double grade = scores->traces.earned + scores->performance.earned + scores->checker.earned +
                   scores->contract.earned;
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        scores->penalties[rule] = *result->info->broken[rule] ? penalties[rule] : 0;
        grade -= scores->penalties[rule];
    }
    scores->grade = grade < 0 ? 0 : round(grade * 10) / 10;
}

void score(struct result *result)
{
    struct scores *scores = &result->scores;
    *scores = (struct scores){.grade = NAN};
    for (size_t i = 0; i < result->trace_count; i++) {
        scores->traces_run += result->traces[i].outcome != OUTCOME_SKIPPED;
        scores->traces_passed += counts_as_passed(&result->traces[i]);
    }
    average_utilization(result);
    average_speed(result);
    score_index(result);
    score_classic_index(result);
    scores->checkpoint =
        round(scores->index) >= LAB_CHECKPOINT_INDEX && !reason_for_no_index(result) ? 100 : 0;
    if (result->graded)
        score_grade(result);
}
