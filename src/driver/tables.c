/*
 * The report's tables, with a row for each trace.
 */
#include "driver/report.h"

#include <math.h>
#include <string.h>

#include "analysis/analysis.h"
#include "driver/score.h"
#include "util/util.h"

struct columns {
    bool detail, speed, cost;
};

/* `names` has a bar between each two. */
static void add_headings(struct table *table, const char *names)
{
    for (; *names; names += strspn(names, "|")) {
        int length = (int)strcspn(names, "|");
        table_cell(table, "%.*s", length, names);
        names += length;
    }
}

static void add_verdict(struct table *table, enum outcome outcome)
{
    static const struct {
        const char *word;
        enum colour colour;
    } verdicts[] = {
        [OUTCOME_PASSED] = {"yes", COLOUR_GOOD},
        [OUTCOME_CHECKER_FAILED] = {"checker", COLOUR_BAD},
        [OUTCOME_FAILED] = {"no", COLOUR_BAD},
        [OUTCOME_SKIPPED] = {"skipped", COLOUR_NOTE},
    };
    table_cell(table, "%s", verdicts[outcome].word);
    table_colour(table, verdicts[outcome].colour);
}

static const char *scored_for(const struct result *result, const struct trace_result *trace)
{
    static const char *const words[2][2] = {{"-", "speed"}, {"util", "both"}};
    return words[counts_towards(result, trace, WEIGHT_UTILIZATION)]
                [counts_towards(result, trace, WEIGHT_SPEED)];
}

static void add_speed(struct table *table, double kops, double ratio, double uncertainty,
                      struct columns columns)
{
    table_number(table, kops, 0, "");
    table_number(table, ratio, ratio < 0.1 ? 3 : 2, "x");
    if (columns.detail)
        table_number(table, 100 * uncertainty, 1, "%");
}

static void add_trace_row(struct table *table, const struct result *result,
                          const struct trace_result *trace, struct columns columns)
{
    const struct speed *speed = &trace->speed;
    table_row(table, trace->name);
    add_verdict(table, trace->outcome);
    table_cell(table, "%s", scored_for(result, trace));
    table_cell(table, "%u", trace->trace->count);
    if (!counts_as_passed(trace))
        return;
    if (columns.detail) {
        table_cell(table, "%s", size_text(trace->trace->peak_bytes).text);
        table_cell(table, "%s", size_text(trace->heap_bytes).text);
        table_number(table, 100 * good_utilization(trace->trace), 1, "%");
    }
    table_number(table, 100 * trace->utilization, 1, "%");
    if (columns.cost)
        table_number(table, trace->cost, 1, "");
    if (columns.speed)
        add_speed(table, kops_of(trace, speed->seconds), speed->libc_seconds / speed->seconds,
                  speed->uncertainty, columns);
    if (columns.speed && columns.detail)
        table_cell(table, "%u", speed->passes);
}

static void add_mean_row(struct table *table, const struct scores *scores, struct columns columns)
{
    table_row(table, "mean");
    for (int i = 0; i < (columns.detail ? 6 : 3); i++)
        table_cell(table, "%s", "");
    table_number(table, 100 * scores->utilization, 1, "%");
    if (columns.cost)
        table_cell(table, "%s", "");
    if (columns.speed)
        add_speed(table, scores->kops, scores->speed, scores->speed_uncertainty, columns);
}

void print_trace_table(FILE *out, const struct result *result, const struct text_style *style)
{
    struct table table = {0};
    struct columns columns = {
        .detail = style->verbosity >= VERBOSITY_DETAIL,
        .speed = !isnan(result->scores.speed),
        .cost = !isnan(result->scores.cost_speed),
    };

    table_row(&table, "trace");
    add_headings(&table,
                 columns.detail ? "valid|scored|ops|peak|heap|good|util" : "valid|scored|ops|util");
    if (columns.cost)
        add_headings(&table, "cost");
    if (columns.speed)
        add_headings(&table, columns.detail ? "Kops/s|vs libc|+/-|passes" : "Kops/s|vs libc");
    for (size_t i = 0; i < result->trace_count; i++)
        add_trace_row(&table, result, &result->traces[i], columns);
    if (result->trace_count > 1 && result->scores.traces_passed == result->scores.traces_run)
        add_mean_row(&table, &result->scores, columns);
    table_print(out, &table, style);
    fputc('\n', out);
}

void print_libc_table(FILE *out, const struct result *result, const struct text_style *style)
{
    struct table table = {0};
    table_row(&table, "libc malloc");
    add_headings(&table, "ops|util|Kops/s");
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        table_row(&table, trace->name);
        table_cell(&table, "%u", trace->trace->count);
        table_cell(&table, "n/a");
        table_number(&table, kops_of(trace, trace->speed.libc_seconds), 0, "");
    }
    table_row(&table, "mean");
    table_cell(&table, "%s", "");
    table_cell(&table, "n/a");
    table_number(&table, result->scores.libc_kops, 0, "");
    table_print(out, &table, style);
    fputc('\n', out);
}

void print_split_table(FILE *out, const struct result *result, const struct text_style *style)
{
    struct table table = {0};
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (!trace->has_split)
            continue;
        if (table.count == 0) {
            table_row(&table, "heap at the peak");
            add_headings(&table, "payload|padding|overhead*|free*|unused top*|later growth");
        }
        table_row(&table, trace->name);
        for (int part = 0; part < PART_COUNT; part++)
            table_number(&table, 100 * (double)trace->split[part] / (double)trace->heap_bytes, 1,
                         "%");
    }
    if (table.count == 0)
        return;
    table_print(out, &table, style);
    fputs("* Their sum is exact; how it divides among them is an estimate.\n\n", out);
}

static void add_latency_row(struct table *table, const struct trace_result *trace,
                            enum request_kind kind)
{
    const struct latency *latency = &trace->latency[kind];
    if (table->count == 0) {
        table_row(table, "latency in ns");
        add_headings(table, "request|count|median|99%|worst|at line");
    }
    table_row(table, trace->name);
    table_cell(table, "%s", request_kind_name(kind));
    table_cell(table, "%u", latency->count);
    table_number(table, latency->median_ns, 0, "");
    table_number(table, latency->p99_ns, 0, "");
    table_number(table, latency->worst_ns, 0, "");
    table_cell(table, "%u", latency->worst_line);
}

void print_latency_table(FILE *out, const struct result *result, const struct text_style *style)
{
    struct table table = {0};
    for (size_t i = 0; i < result->trace_count; i++)
        for (int kind = 0; kind < REQUEST_KINDS; kind++)
            if (result->traces[i].latency[kind].count > 0)
                add_latency_row(&table, &result->traces[i], kind);
    if (table.count == 0)
        return;
    table_print(out, &table, style);
    fputc('\n', out);
}
