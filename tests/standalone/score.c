/*
 * Scores invented measurements. Each line of input is a run, such as
 *
 *     util=0.7 speed=0.1 + weight=2 util=0.5 caught=45
 *
 * in which + starts another trace. What is left out is perfect. Each line of output has that run's
 * scores as NAME=VALUE, after a trip through the stored form.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/score.h"
#include "util/util.h"

enum { MAX_TRACES = 8, PEAK_BYTES = 9000 };

/* The value of the last NAME=VALUE in `text`. */
static double setting(const char *text, const char *name, double otherwise)
{
    size_t length = strlen(name);
    for (const char *at = text; (at = strstr(at, name)); at += length)
        if ((at == text || at[-1] == ' ') && at[length] == '=')
            otherwise = strtod(at + length + 1, NULL);
    return otherwise;
}

static bool is_set(const char *text, const char *name)
{
    return setting(text, name, 0) != 0;
}

static struct trace_measurements read_trace(const char *text)
{
    double requests = setting(text, "requests", 10000);
    double seconds = requests / (1000 * setting(text, "kops", 50000));
    return (struct trace_measurements){
        .weight = (enum weight)setting(text, "weight", WEIGHT_BOTH),
        .skipped = is_set(text, "skipped"),
        .passed = !is_set(text, "failed") && !is_set(text, "skipped"),
        .too_short_to_time = is_set(text, "short"),
        .requests = requests,
        .peak_bytes = PEAK_BYTES,
        .heap_bytes = PEAK_BYTES / setting(text, "util", 1),
        .seconds = seconds,
        .libc_seconds = seconds * setting(text, "speed", 2),
        .cost_speed = setting(text, "counted", 2),
    };
}

static struct measurements read_run(char *line, struct trace_measurements *traces)
{
    struct measurements run = {
        .traces = traces,
        .graded = setting(line, "graded", 1) != 0,
        .unverified = is_set(line, "unverified"),
        .broken = {[RULE_WARNINGS] = is_set(line, "warnings"),
                   [RULE_STATIC_DATA] = is_set(line, "arrays"),
                   [RULE_FOREIGN_MEMORY] = is_set(line, "mmap"),
                   [RULE_DRIVER_CALL] = is_set(line, "reset")},
        .failed_huge = is_set(line, "truncates"),
        .static_bytes = setting(line, "static", 0),
        .planted = setting(line, "planted", 100),
        .caught = setting(line, "caught", 100),
        .crashed = setting(line, "crashed", 0),
        .probes_run = 5,
        .probes_passed = setting(line, "probes", 5),
    };
    while (line && run.trace_count < MAX_TRACES)
        traces[run.trace_count++] = read_trace(strsep(&line, "+"));
    return run;
}

static struct scores score_as_stored(const struct measurements *run)
{
    struct text_stream stream;
    struct measurements stored;
    print_measurements(text_open(&stream), run);
    char *text = text_close(&stream);
    if (!parse_measurements(text, &stored))
        fatal("cannot read back %s", text);
    struct scores scores = score_measurements(&stored);
    measurements_free(&stored);
    free(text);
    return scores;
}

static void print_score(const char *name, double value)
{
    if (isnan(value))
        printf(" %s=none", name);
    else
        printf(" %s=%g", name, round(value * 100) / 100);
}

int main(void)
{
    struct trace_measurements traces[MAX_TRACES];
    for (char line[512]; fgets(line, sizeof line, stdin);) {
        struct measurements run = read_run(line, traces);
        struct scores scores = score_as_stored(&run);
        print_score("util_points", scores.index_parts[INDEX_UTILIZATION].earned);
        print_score("speed_points", scores.index_parts[INDEX_SPEED].earned);
        print_score("index", scores.index);
        print_score("classic", scores.classic_index);
        print_score("checkpoint", scores.checkpoint);
        print_score("grade", scores.grade);
        print_score("out_of", scores.grade_possible);
        puts(" ");
    }
    finish_output();
    return STATUS_PASSED;
}
