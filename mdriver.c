/*
 * mdriver: replays traces on the allocator that make linked in, checks it, and scores it.
 * docs/design.md is the map of the stages under src/.
 */
#include <stdio.h>

#include "analysis/analysis.h"
#include "driver/driver.h"
#include "driver/history.h"
#include "driver/options.h"
#include "driver/report.h"
#include "util/util.h"

static void save_page(struct run *run, const struct result *result, const char *path)
{
    struct new_file page;
    if (!new_file_open(&page, path))
        fatal_errno("cannot write %s", path);
    write_page(run, result, page.stream);
    if (!new_file_commit(&page))
        fatal_errno("cannot write %s", path);
}

/* History is for a student who reads the report. Other programs get the same output every time. */
static bool keeps_history(const struct options *options)
{
    const struct text_style *style = &options->style;
    return !options->json && !options->autolab && !options->map && !options->story &&
           !options->huge && !style->tab_separated && !style->with_autograder_lines &&
           style->verbosity >= VERBOSITY_TABLE && options->heap_limit == DEFAULT_HEAP_LIMIT;
}

/* What comes last is read first, so that is the cause of a failure, or else the progress. */
static void print_with_history(const struct run *run, const struct result *result,
                               const struct options *options)
{
    bool passed = result_is_valid(result);
    if (passed)
        print_report(stdout, result, &options->style);
    record_progress(stdout, run, result, &options->style);
    if (!passed)
        print_report(stdout, result, &options->style);
    keep_reproducers(result);
}

static void report(struct run *run, const struct result *result, const struct options *options)
{
    if (options->html)
        save_page(run, result, options->html);
    clear_progress();

    if (options->map)
        print_maps(run, result, options->map_line, stdout, options->style.colour);
    if (options->json)
        print_json(stdout, result);
    else if (options->story)
        print_stories(run, result, stdout, &options->style);
    else if (keeps_history(options))
        print_with_history(run, result, options);
    else
        print_report(stdout, result, &options->style);
    if (options->autolab)
        print_autolab_line(stdout, &result->scores);
}

/* Any option that asks for more gets every trace checked and timed. */
static bool wants_only_cause(const struct options *options)
{
    const struct settings *settings = &options->settings;
    return keeps_history(options) && fails_without_table(options->suite.count, &options->style) &&
           !settings->graded && !settings->cost && !settings->latency && !options->html &&
           !options->style.with_libc && options->time_limit == 0;
}

/* False if the allocator failed. */
static bool judge(struct run *run, const struct options *options)
{
    bool replays_kept = keeps_history(options) && !options->style.is_part_of_suite &&
                        !run->settings.graded && !run->supervisor.in_process;
    bool kept_passed = !replays_kept || replay_kept_traces(stdout, run, &options->style);

    run->settings.hurries_to_cause = wants_only_cause(options);
    struct result result = evaluate(run, &options->suite);
    if (result.graded && result.scores.traces_run == 0)
        fatal("there is nothing to grade: every trace is too big for the heap limit");
    report(run, &result, options);
    if (!kept_passed && result_is_valid(&result))
        explain_kept_failure(stdout, run, &options->style);

    bool passed = kept_passed && result_is_valid(&result) && !result.unverified &&
                  !(result.graded && result_breaks_rules(&result));
    result_free(&result);
    return passed;
}

int main(int argc, char **argv)
{
    struct local_run local;
    local_run_open(&local, argc, argv);
    const struct options *options = &local.options;

    bool passed = true;
    if (options->figures)
        serve_comparison(stdout, &local.run, &options->suite);
    else if (options->compare)
        passed = compare_with(stdout, &local.run, options, argv + 1);
    else
        passed = judge(&local.run, options) || options->autolab;
    finish_output();
    local_run_close(&local);
    return passed ? STATUS_PASSED : STATUS_FAILED;
}
