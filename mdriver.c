/*
 * mdriver: replays traces on the allocator that make linked in, checks it, and scores it.
 * docs/design.md is the map of the stages under src/.
 */
#include <stdio.h>

#include "analysis/analysis.h"
#include "driver/driver.h"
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

static void report(struct run *run, const struct result *result, struct options *options)
{
    if (options->html)
        save_page(run, result, options->html);
    clear_progress();

    options->style.colour = wants_colour(stdout);
    if (options->map)
        print_maps(run, result, options->map_line, stdout, options->style.colour);
    if (options->json)
        print_json(stdout, result);
    else
        print_report(stdout, result, &options->style);
    if (options->autolab)
        print_autolab_line(stdout, &result->scores);
    finish_output();
}

int main(int argc, char **argv)
{
    struct local_run local;
    local_run_open(&local, argc, argv);

    struct result result = evaluate(&local.run, &local.options.suite);
    if (result.graded && result.scores.traces_run == 0)
        fatal("there is nothing to grade: every trace is too big for the heap limit");
    report(&local.run, &result, &local.options);

    bool failed = !result_is_valid(&result) || result.unverified ||
                  (result.graded && result_breaks_rules(&result));
    result_free(&result);
    local_run_close(&local);
    return failed && !local.options.autolab ? STATUS_FAILED : STATUS_PASSED;
}
