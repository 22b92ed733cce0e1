#include "grader/gradescope.h"

#include <math.h>
#include <stdlib.h>

#include "driver/score.h"
#include "util/util.h"

/* Gradescope takes output for HTML unless it is told otherwise. */
static void write_output(struct json *json, const char *text)
{
    json_string(json, "output", text ? text : "");
    json_string(json, "output_format", "text");
}

static void write_test(struct json *json, const char *name, struct points points, bool passed,
                       const char *output)
{
    json_open_object(json, NULL);
    json_string(json, "name", name);
    json_number(json, "score", round(points.earned * 100) / 100);
    json_number(json, "max_score", round(points.possible * 100) / 100);
    json_string(json, "status", passed ? "passed" : "failed");
    write_output(json, output);
    json_string(json, "visibility", "visible");
    json_close_object(json);
}

static void write_trace(struct json *json, const struct trace_result *trace, double possible)
{
    const struct failure *failure = &trace->failure;
    char *output = NULL;
    if (has_failure(trace))
        append(&output, "%s\n%s", failure->message,
               failure->explanation ? failure->explanation : "");
    else
        append(&output, "utilization %.1f%%", 100 * trace->utilization);
    write_test(json, trace->name, (struct points){counts_as_passed(trace) ? possible : 0, possible},
               counts_as_passed(trace), output);
    free(output);
}

static void write_part(struct json *json, const char *name, struct points points, const char *notes)
{
    if (points.possible > 0)
        write_test(json, name, points, points.earned > 0, notes);
}

static void write_tests(struct json *json, const struct result *result)
{
    const struct scores *scores = &result->scores;
    json_open_array(json, "tests");
    write_part(json, "Performance index", scores->performance,
               scores->index_note ? scores->index_note : result->advice);
    write_part(json, "Heap checker", scores->checker, result->checker.notes);
    write_part(json, "Contract", scores->contract, NULL);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (*result->info->broken[rule])
            write_test(json, rule_name(rule), (struct points){0 - scores->penalties[rule], 0},
                       false, result->info->broken[rule]);
    for (size_t i = 0; i < result->trace_count; i++)
        if (result->traces[i].outcome != OUTCOME_SKIPPED)
            write_trace(json, &result->traces[i], scores->traces.possible / scores->traces_run);
    json_close_array(json);
}

static void write_ranking(struct json *json, const char *name, double value)
{
    json_open_object(json, NULL);
    json_string(json, "name", name);
    json_number(json, "value", isfinite(value) ? round(value * 100) / 100 : 0);
    json_string(json, "order", "desc");
    json_close_object(json);
}

/* Only an allocator that earns an index is ranked: a wrong one can be as fast as it likes. */
static void write_leaderboard(struct json *json, const struct result *result)
{
    struct scores scores = result && result->scores.index > 0 ? result->scores : (struct scores){0};
    json_open_array(json, "leaderboard");
    write_ranking(json, "Index", scores.index);
    write_ranking(json, "Utilization (%)", 100 * scores.utilization);
    write_ranking(json, "Speed (x libc)", scored_speed(&scores));
    json_close_array(json);
}

void print_gradescope(FILE *out, const struct result *result, const char *report)
{
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    json_number(&json, "score", result ? result->scores.grade : 0);
    write_output(&json, report);
    json_string(&json, "stdout_visibility", "hidden");
    if (result)
        write_tests(&json, result);
    write_leaderboard(&json, result);
    json_close_object(&json);
    fputc('\n', out);
}
