/*
 * Makes, frees and names the parts of a result.
 */
#include "driver/result.h"

#include <math.h>
#include <stdlib.h>

#include "util/util.h"

struct result result_new(const struct build_info *info, const struct trace *traces, size_t count)
{
    struct result result = {
        .info = info,
        .traces = must_calloc(count, sizeof *result.traces),
        .trace_count = count,
    };
    for (size_t i = 0; i < count; i++)
        result.traces[i] = (struct trace_result){
            .trace = &traces[i],
            .name = file_name(traces[i].path),
            .utilization = NAN,
            .speed = {.seconds = NAN, .libc_seconds = NAN, .uncertainty = NAN},
            .cost = NAN,
            .cost_speed = NAN,
        };
    return result;
}

void failure_free(struct failure *failure)
{
    free(failure->message);
    free(failure->hint);
    free(failure->summary);
    free(failure->function);
    free(failure->detail);
    free(failure->source);
    free(failure->explanation);
    free(failure->reproducer);
    *failure = (struct failure){0};
}

void result_free(struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++) {
        failure_free(&result->traces[i].failure);
        free(result->traces[i].output);
        free(result->traces[i].layout);
        free(result->traces[i].bare_layout);
        free(result->traces[i].growth);
    }
    for (size_t i = 0; i < result->probe_count; i++)
        free(result->probes[i].problem);
    for (size_t i = 0; i < result->finding_count; i++) {
        free(result->findings[i].evidence);
        free(result->findings[i].example);
    }
    free(result->traces);
    free(result->probes);
    free(result->checker.notes);
    free(result->coverage);
    free(result->costly_lines);
    free(result->advice);
    free(result->notes);
    free(result->huge_report);
    free(result->audited);
    free(result->unverified);
    free(result->past_belief);
}

bool result_is_valid(const struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++)
        if (has_failure(&result->traces[i]))
            return false;
    return true;
}

size_t count_outcomes(const struct result *result, enum outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < result->trace_count; i++)
        count += result->traces[i].outcome == outcome;
    return count;
}

bool result_timed_out(const struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++)
        if (result->traces[i].failure.fault.kind == FAULT_TIMEOUT)
            return true;
    return false;
}

bool result_breaks_rules(const struct result *result)
{
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (*result->info->broken[rule])
            return true;
    return false;
}

double kops_of(const struct trace_result *trace, double seconds)
{
    return trace->trace->count / seconds / 1000;
}

const char *rule_name(enum rule rule)
{
    static const char *const names[RULE_COUNT] = {
        [RULE_WARNINGS] = "warnings",
        [RULE_STATIC_DATA] = "static-data",
        [RULE_FOREIGN_MEMORY] = "foreign-memory",
        [RULE_DRIVER_CALL] = "driver-call",
    };
    return names[rule];
}

const char *heap_part_name(enum heap_part part)
{
    static const char *const names[PART_COUNT] = {
        [PART_PAYLOAD] = "payload",       [PART_PADDING] = "padding",
        [PART_OVERHEAD] = "overhead",     [PART_FREE] = "free",
        [PART_UNUSED_TOP] = "unused_top", [PART_LATER_GROWTH] = "later_growth",
    };
    return names[part];
}

const char *work_name(enum work work)
{
    static const char *const names[WORK_COUNT] = {
        "blocks", "loads", "stores", "calls", "bytes_copied", "cache_misses", "mispredictions",
    };
    return names[work];
}

const char *request_kind_name(enum request_kind kind)
{
    switch (kind) {
    case REQUEST_MALLOC:
        return "malloc";
    case REQUEST_REALLOC:
        return "realloc";
    case REQUEST_FREE:
        return "free";
    }
    __builtin_unreachable();
}
