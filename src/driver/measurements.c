/*
 * Takes from a run's result the numbers that a score depends on, and stores them as text. Also
 * works out the best that those numbers could be.
 */
#include "driver/score.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "driver/result.h"
#include "mm.h"
#include "util/util.h"

static struct trace_measurements measure_trace(const struct trace_result *trace)
{
    return (struct trace_measurements){
        .weight = trace->trace->weight,
        .skipped = trace->outcome == OUTCOME_SKIPPED,
        .passed = counts_as_passed(trace),
        .too_short_to_time = is_too_short_to_time(trace->trace),
        .requests = trace->trace->count,
        .peak_bytes = (double)trace->trace->peak_bytes,
        .heap_bytes = (double)trace->heap_bytes,
        .seconds = trace->speed.seconds,
        .libc_seconds = trace->speed.libc_seconds,
        .uncertainty = trace->speed.uncertainty,
        .cost_speed = trace->cost_speed,
    };
}

struct measurements measurements_of(const struct result *result)
{
    struct measurements measurements = {
        .traces = must_calloc(result->trace_count, sizeof *measurements.traces),
        .trace_count = result->trace_count,
        .graded = result->graded,
        .unverified = result->unverified != NULL,
        .failed_huge = result->failed_huge,
        .static_bytes = (double)result->info->static_bytes,
        .planted = result->checker.planted,
        .caught = result->checker.caught,
        .crashed = result->checker.crashed,
        .probes_run = (double)result->probe_count,
    };
    for (size_t i = 0; i < result->trace_count; i++)
        measurements.traces[i] = measure_trace(&result->traces[i]);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        measurements.broken[rule] = *result->info->broken[rule] != '\0';
    for (size_t i = 0; i < result->probe_count; i++)
        measurements.probes_passed += result->probes[i].problem == NULL;
    return measurements;
}

void measurements_free(struct measurements *measurements)
{
    free(measurements->traces);
    *measurements = (struct measurements){0};
}

bool counts_towards(const struct result *result, const struct trace_result *trace,
                    enum weight score)
{
    struct measurements measurements = measurements_of(result);
    bool counts = trace_counts(&measurements, (size_t)(trace - result->traces), score);
    measurements_free(&measurements);
    return counts;
}

/* With nothing to gain by it, a fault is a bug, and its owner should still get a grade. */
char *list_audited(const struct measurements *m)
{
    struct scores scores = score_measurements(m);
    bool has_points = scores.index > 0 || scores.checkpoint > 0;
    char *list = must_calloc(m->trace_count + 1, 1);
    for (size_t i = 0; i < m->trace_count; i++) {
        bool counts = trace_counts(m, i, WEIGHT_UTILIZATION) || trace_counts(m, i, WEIGHT_SPEED);
        list[i] = has_points && counts && m->traces[i].requests > 0 ? '1' : '0';
    }
    return list;
}

void score(struct result *result)
{
    struct measurements measurements = measurements_of(result);
    result->scores = score_measurements(&measurements);
    for (size_t i = 0; i < result->trace_count; i++)
        result->traces[i].utilization = trace_utilization(&measurements, i);
    measurements_free(&measurements);
}

struct scores score_figures(double utilization, double speed)
{
    struct trace_measurements trace = {
        .passed = true,
        .requests = 1,
        .peak_bytes = utilization,
        .heap_bytes = 1,
        .seconds = 1,
        .libc_seconds = speed,
        .cost_speed = speed,
    };
    return score_measurements(&(struct measurements){.traces = &trace, .trace_count = 1});
}

/*
 * The best and the worst utilization that a suite allows.
 */

enum { SMALLEST_HEADER = 4 };

static uint64_t block_bytes(uint64_t size, uint64_t header)
{
    return size ? (size + header + MM_ALIGNMENT - 1) / MM_ALIGNMENT * MM_ALIGNMENT : 0;
}

/* The heap that an allocator would need if it left no holes, or if it filled none. */
static double ideal_heap_bytes(const struct trace *trace, uint64_t header, bool reuses)
{
    uint64_t used = 0, peak = 0;
    for (const struct request *at = trace->requests; at < trace->requests + trace->count; at++) {
        if (at->origin != NO_BLOCK && reuses)
            used -= block_bytes(trace->requests[at->origin].size, header);
        used += block_bytes(at->size, header);
        peak = used > peak ? used : peak;
    }
    return (double)peak;
}

static double ideal_utilization(const struct trace *traces, size_t count, uint64_t header,
                                bool reuses)
{
    struct measurements ideal = {must_calloc(count, sizeof *ideal.traces), .trace_count = count};
    for (size_t i = 0; i < count; i++) {
        bool fits = traces[i].peak_bytes <= (uint64_t)LAB_HEAP_LIMIT_MIB << 20;
        ideal.traces[i] = (struct trace_measurements){
            .weight = traces[i].weight,
            .skipped = !fits,
            .passed = fits,
            .peak_bytes = (double)traces[i].peak_bytes,
            .heap_bytes = ideal_heap_bytes(&traces[i], header, reuses),
        };
    }
    double utilization = score_measurements(&ideal).utilization;
    measurements_free(&ideal);
    return utilization;
}

double utilization_with_padding(const struct trace *traces, size_t count)
{
    return ideal_utilization(traces, count, 0, true);
}

double utilization_with_headers(const struct trace *traces, size_t count)
{
    return ideal_utilization(traces, count, SMALLEST_HEADER, true);
}

double utilization_without_reuse(const struct trace *traces, size_t count)
{
    return ideal_utilization(traces, count, 0, false);
}

char *note_on_target(const struct trace *traces, size_t count)
{
    const struct part *part = &scoring_policy()->index_parts[INDEX_UTILIZATION];
    double with_headers = utilization_with_headers(traces, count);

    /* A formula whose target is 100% does not expect it to be reached. */
    if (!(with_headers < part->target_value) || part->target_value >= 1)
        return NULL;
    return must_format(
        "The target of %s does not suit these traces. Alignment to %d bytes allows at most\n"
        "%.1f%%, and %.1f%% with headers. An instructor can fit the scale with make calibrate.",
        part->target, MM_ALIGNMENT, 100 * utilization_with_padding(traces, count),
        100 * with_headers);
}

/*
 * The stored form: a line for each trace and each broken rule, then one for the whole run. That one
 * comes last and counts the traces, so that text which was cut short is seen to be.
 */

#define TRACE_LINE "measured trace"
#define RULE_LINE "measured broken "
#define RUN_LINE "measured run"

enum { TRACE_NUMBERS = 11, RUN_NUMBERS = 10 };

static void print_numbers(FILE *out, const char *label, const double *numbers, size_t count)
{
    fputs(label, out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, " %.17g", numbers[i]);
    fputc('\n', out);
}

void print_measurements(FILE *out, const struct measurements *m)
{
    for (const struct trace_measurements *t = m->traces; t < m->traces + m->trace_count; t++) {
        double numbers[TRACE_NUMBERS] = {
            t->weight,       t->skipped,     t->passed,     t->too_short_to_time,
            t->requests,     t->peak_bytes,  t->heap_bytes, t->seconds,
            t->libc_seconds, t->uncertainty, t->cost_speed,
        };
        print_numbers(out, TRACE_LINE, numbers, TRACE_NUMBERS);
    }
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (m->broken[rule])
            fprintf(out, RULE_LINE "%s\n", rule_name(rule));
    double numbers[RUN_NUMBERS] = {
        (double)m->trace_count,
        m->graded,
        m->failed_huge,
        m->static_bytes,
        m->planted,
        m->caught,
        m->crashed,
        m->probes_run,
        m->probes_passed,
        m->unverified,
    };
    print_numbers(out, RUN_LINE, numbers, RUN_NUMBERS);
}

static bool parse_numbers(char *text, double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *start = text;
        numbers[i] = strtod(start, &text);
        if (*start != ' ' || text == start || numbers[i] < 0)
            return false;
    }
    return *text == '\0';
}

static bool parse_trace(char *text, struct measurements *m)
{
    double n[TRACE_NUMBERS];
    if (!parse_numbers(text, n, TRACE_NUMBERS) || !(n[0] <= WEIGHT_SPEED))
        return false;
    m->traces = make_room(m->traces, m->trace_count, sizeof *m->traces);
    m->traces[m->trace_count++] = (struct trace_measurements){
        (enum weight)n[0],
        n[1] != 0,
        n[2] != 0,
        n[3] != 0,
        n[4],
        n[5],
        n[6],
        n[7],
        n[8],
        n[9],
        n[10],
    };
    return true;
}

static bool parse_rule(const char *name, struct measurements *m)
{
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (strcmp(name, rule_name(rule)) == 0)
            return m->broken[rule] = true;
    return false;
}

static bool parse_run(char *text, struct measurements *m)
{
    double n[RUN_NUMBERS];
    if (!parse_numbers(text, n, RUN_NUMBERS))
        return false;
    m->graded = n[1] != 0;
    m->failed_huge = n[2] != 0;
    m->static_bytes = n[3];
    m->planted = n[4];
    m->caught = n[5];
    m->crashed = n[6];
    m->probes_run = n[7];
    m->probes_passed = n[8];
    m->unverified = n[9] != 0;
    return n[0] == (double)m->trace_count;
}

bool parse_measurements(const char *text, struct measurements *measurements)
{
    char *copy = must_copy(text), *rest = copy;
    bool sound = true, whole = false;

    *measurements = (struct measurements){0};
    for (char *line; sound && !whole && (line = strsep(&rest, "\n"));) {
        if (starts_with(line, TRACE_LINE))
            sound = parse_trace(line + strlen(TRACE_LINE), measurements);
        else if (starts_with(line, RULE_LINE))
            sound = parse_rule(line + strlen(RULE_LINE), measurements);
        else if (starts_with(line, RUN_LINE))
            sound = whole = parse_run(line + strlen(RUN_LINE), measurements);
    }
    free(copy);
    if (!whole)
        measurements_free(measurements);
    return whole;
}
