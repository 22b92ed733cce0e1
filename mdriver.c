/*
 * mdriver: replays traces on the allocator that make linked in, checks it, and scores it.
 * docs/design.md is the map of the stages under src/.
 */
#include <stdio.h>

#include "base/common.h"
#include "base/file.h"
#include "driver/evaluate.h"
#include "driver/options.h"
#include "driver/own_run.h"
#include "report/autolab.h"
#include "report/json.h"
#include "report/progress.h"
#include "report/text.h"
#include "view/view.h"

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
    struct own_run own;
    own_run_open(&own, argc, argv);

    struct result result = evaluate(&own.run, &own.options.suite);
    if (result.graded && result.scores.traces_run == 0)
        fatal("there is nothing to grade: every trace is too big for the heap limit");
    report(&own.run, &result, &own.options);

    bool failed = !result_is_valid(&result) || (result.graded && result_breaks_rules(&result));
    result_free(&result);
    own_run_close(&own);
    return failed && !own.options.autolab ? STATUS_FAILED : STATUS_PASSED;
}
