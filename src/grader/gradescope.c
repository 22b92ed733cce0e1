/*
 * A report as Gradescope's results.json: the score, a test for each part of it, and a leaderboard.
 */
#include <math.h>
#include <stdlib.h>

#include "grader/grader.h"

/* Gradescope takes output for HTML unless it is told otherwise. */
static void write_output(struct json *json, const char *text)
{
    json_string(json, "output", text ? text : "");
    json_string(json, "output_format", "text");
}

struct points {
    double earned, possible;
};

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

static void write_part(struct json *json, const char *name, const struct part *part,
                       const char *notes)
{
    if (part->possible > 0)
        write_test(json, name, (struct points){part->earned, part->possible}, part->earned > 0,
                   notes);
}

static void write_tests(struct json *json, const struct result *result)
{
    const struct scores *scores = &result->scores;
    const struct part *parts = scores->grade_parts;
    json_open_array(json, "tests");
    write_part(json, "Performance index", &parts[GRADE_INDEX],
               scores->index_note ? scores->index_note : result->advice);
    write_part(json, "Heap checker", &parts[GRADE_CHECKER], result->checker.notes);
    write_part(json, "Contract", &parts[GRADE_CONTRACT], NULL);
    for (int i = 0; i < DEDUCTION_COUNT; i++) {
        const struct part *part = &scores->deductions[i];
        const char *cause = i < RULE_COUNT ? result->info->broken[i] : "";
        if (*cause || part->earned < 0)
            write_test(json, part->name, (struct points){part->earned, 0}, false, cause);
    }
    for (size_t i = 0; i < result->trace_count; i++)
        if (result->traces[i].outcome != OUTCOME_SKIPPED)
            write_trace(json, &result->traces[i],
                        parts[GRADE_TRACES].possible / scores->traces_run);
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

void print_gradescope(FILE *out, const struct result *result, const char *report, bool checkpoint)
{
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    json_number(&json, "score", result ? result->scores.grade : 0);
    write_output(&json, report);
    json_string(&json, "stdout_visibility", "hidden");
    if (result && !checkpoint)
        write_tests(&json, result);
    write_leaderboard(&json, result);
    json_close_object(&json);
    fputc('\n', out);
}
