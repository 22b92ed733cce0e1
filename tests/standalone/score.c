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

static struct trace_measurements read_trace(const char *text)
{
    double requests = setting(text, "requests", 10000);
    double seconds = requests / (1000 * setting(text, "kops", 50000));
    return (struct trace_measurements){
        .weight = (enum weight)setting(text, "weight", WEIGHT_BOTH),
        .skipped = setting(text, "skipped", 0),
        .passed = !setting(text, "failed", 0) && !setting(text, "skipped", 0),
        .too_short_to_time = setting(text, "short", 0),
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
        .graded = setting(line, "graded", 1),
        .unverified = setting(line, "unverified", 0),
        .broken = {[RULE_WARNINGS] = setting(line, "warnings", 0),
                   [RULE_STATIC_DATA] = setting(line, "arrays", 0),
                   [RULE_FOREIGN_MEMORY] = setting(line, "mmap", 0),
                   [RULE_DRIVER_CALL] = setting(line, "reset", 0)},
        .failed_huge = setting(line, "truncates", 0),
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
