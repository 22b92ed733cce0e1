/*
 * A result as JSON. docs/driver.md lists the fields.
 */
#include "driver/report.h"

#include <limits.h>
#include <math.h>

#include "editions/edition.h"
#include "mm.h"

static void optional_string(struct json *json, const char *key, const char *text)
{
    if (text)
        json_string(json, key, text);
}

static void write_failure(struct json *json, const struct failure *failure)
{
    json_open_object(json, "error");
    json_string(json, "kind", failure->kind);
    json_count(json, "line", failure->line);
    json_string(json, "message", failure->message);
    json_string(json, "source", failure->source);
    json_string(json, "reproducer", failure->reproducer);
    optional_string(json, "explanation", failure->explanation);
    optional_string(json, "hint", failure->hint);
    optional_string(json, "same_as", failure->same_as);
    if (failure->timed_pass)
        json_count(json, "timed_pass", failure->timed_pass);
    json_close_object(json);
}

static void write_cause(struct json *json, const struct failure *failure)
{
    json_open_object(json, "cause");
    json_string(json, "kind", failure->cause_kind);
    json_string(json, "summary", failure->summary);
    json_string(json, "function", failure->function);
    json_string(json, "source", failure->source);
    json_string(json, "reproducer", failure->reproducer);
    json_close_object(json);
}

static void write_advice(struct json *json, const struct result *result)
{
    optional_string(json, "advice", result->advice);
    json_open_array(json, "findings");
    for (size_t i = 0; i < result->finding_count; i++) {
        const struct finding *finding = &result->findings[i];
        json_open_object(json, NULL);
        json_string(json, "kind", finding->kind);
        json_number(json, "points", finding->points);
        json_string(json, "advice", finding->advice);
        json_string(json, "evidence", finding->evidence);
        json_string(json, "example", finding->example);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_latency(struct json *json, const struct latency latency[REQUEST_KINDS])
{
    if (!latency[REQUEST_MALLOC].count && !latency[REQUEST_REALLOC].count)
        return;
    json_open_object(json, "latency");
    for (int kind = 0; kind < REQUEST_KINDS; kind++) {
        if (latency[kind].count == 0)
            continue;
        json_open_object(json, request_kind_name(kind));
        json_count(json, "count", latency[kind].count);
        json_number(json, "median_ns", latency[kind].median_ns);
        json_number(json, "p99_ns", latency[kind].p99_ns);
        json_number(json, "worst_ns", latency[kind].worst_ns);
        json_count(json, "worst_line", latency[kind].worst_line);
        json_close_object(json);
    }
    json_close_object(json);
}

static void write_measurements(struct json *json, const struct trace_result *trace)
{
    json_count(json, "heap_bytes", trace->heap_bytes);
    json_number(json, "utilization", trace->utilization);
    json_number(json, "kops", kops_of(trace, trace->speed.seconds));
    json_number(json, "libc_kops", kops_of(trace, trace->speed.libc_seconds));
    json_number(json, "speed_uncertainty", trace->speed.uncertainty);
    json_count(json, "passes", trace->speed.passes);
    if (!isnan(trace->cost)) {
        json_number(json, "cost", trace->cost);
        json_number(json, "cost_speed", trace->cost_speed);
        json_open_object(json, "work");
        for (int work = 0; work < WORK_COUNT; work++)
            json_number(json, work_name(work), trace->work[work]);
        json_close_object(json);
    }
    write_latency(json, trace->latency);
    if (trace->has_split) {
        json_open_object(json, "split");
        for (int part = 0; part < PART_COUNT; part++)
            json_count(json, heap_part_name(part), trace->split[part]);
        json_close_object(json);
    }
}

static void write_trace(struct json *json, const struct trace_result *trace)
{
    json_open_object(json, NULL);
    json_string(json, "name", trace->name);
    json_count(json, "ops", trace->trace->count);
    if (trace->trace->scale_shift)
        json_count(json, "scale_shift", trace->trace->scale_shift);
    json_count(json, "weight", trace->trace->weight);
    json_bool(json, "valid", !has_failure(trace));
    if (trace->outcome == OUTCOME_SKIPPED)
        json_bool(json, "skipped", true);
    if (trace->outcome == OUTCOME_CHECKER_FAILED)
        json_bool(json, "passes_without_checker", true);
    json_count(json, "peak_bytes", trace->trace->peak_bytes);
    write_measurements(json, trace);
    optional_string(json, "output", trace->output);
    if (has_failure(trace))
        write_failure(json, &trace->failure);
    json_close_object(json);
}

static void write_grade(struct json *json, const struct scores *scores)
{
    json_number(json, "grade", scores->grade);
    json_number(json, "checkpoint", scores->checkpoint);
    json_open_object(json, "points");
    for (int i = 0; i < GRADE_PART_COUNT; i++) {
        const struct part *part = &scores->grade_parts[i];
        json_open_object(json, part->key);
        json_number(json, "earned", part->earned);
        json_number(json, "possible", part->possible);
        json_close_object(json);
    }
    json_close_object(json);
}

static void write_checker(struct json *json, const struct result *result)
{
    json_open_object(json, "checker");
    json_count(json, "planted", result->checker.planted);
    json_count(json, "caught", result->checker.caught);
    json_count(json, "crashed", result->checker.crashed);
    optional_string(json, "notes", result->checker.notes);
    json_close_object(json);
}

static void write_rules(struct json *json, const struct scores *scores,
                        const struct build_info *info)
{
    json_open_array(json, "rules");
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        if (!*info->broken[rule])
            continue;
        json_open_object(json, NULL);
        json_string(json, "name", rule_name(rule));
        json_string(json, "message", info->broken[rule]);
        if (scores->graded)
            json_number(json, "penalty", 0 - scores->deductions[rule].earned);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_contract(struct json *json, const struct result *result)
{
    json_open_array(json, "contract");
    for (size_t i = 0; i < result->probe_count; i++) {
        json_open_object(json, NULL);
        json_string(json, "name", result->probes[i].name);
        json_bool(json, "ok", result->probes[i].problem == NULL);
        optional_string(json, "message", result->probes[i].problem);
        json_close_object(json);
    }
    json_close_array(json);
}

void write_score_fields(struct json *json, const struct scores *scores,
                        const struct build_info *info)
{
    json_number(json, "index", scores->index);
    json_number(json, "utilization", scores->utilization);
    json_number(json, "speed", scores->speed);
    json_number(json, "speed_uncertainty", scores->speed_uncertainty);
    if (!isnan(scores->cost_speed))
        json_number(json, "cost_speed", scores->cost_speed);
    for (int i = 0; i < INDEX_PART_COUNT; i++)
        json_number(json, scores->index_parts[i].key, scores->index_parts[i].earned);
    json_count(json, "formula", (uint64_t)scores->formula);
    if (edition_of(MM_EDITION)->has_classic_index)
        json_number(json, "classic_index", scores->classic_index);
    if (scores->graded)
        write_grade(json, scores);
    write_rules(json, scores, info);
}

void write_finding_fields(struct json *json, const struct result *result)
{
    json_bool(json, "valid", result_is_valid(result));
    if (result->huge_report)
        json_string(json, "huge", result->huge_report);
    if (result->graded)
        write_checker(json, result);
    json_string(json, "version", LAB_VERSION);
    optional_string(json, "unverified", result->unverified);
    optional_string(json, "past_belief", result->past_belief);
    optional_string(json, "libc", result->libc);
    if (result->emulated)
        json_bool(json, "emulated", true);
    json_string(json, "allocator", result->info->source);
    optional_string(json, "cflags", *result->info->flags ? result->info->flags : NULL);
    optional_string(json, "fit", *result->info->fit ? result->info->fit : NULL);
    json_count(json, "edition", MM_EDITION);
    json_count(json, "alignment", MM_ALIGNMENT);
    json_count(json, "bits", sizeof(void *) * CHAR_BIT);
    write_contract(json, result);
    for (size_t i = 0; i < result->trace_count; i++)
        if (result->traces[i].failure.is_first)
            write_cause(json, &result->traces[i].failure);
    optional_string(json, "notes", result->notes);
    write_advice(json, result);
    optional_string(json, "costly_lines", result->costly_lines);

    json_open_array(json, "traces");
    for (size_t i = 0; i < result->trace_count; i++)
        write_trace(json, &result->traces[i]);
    json_close_array(json);
}

void write_result_fields(struct json *json, const struct result *result)
{
    write_score_fields(json, &result->scores, result->info);
    write_finding_fields(json, result);
}

void print_json(FILE *out, const struct result *result)
{
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    write_result_fields(&json, result);
    json_close_object(&json);
    fputc('\n', out);
}
