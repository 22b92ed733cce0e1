/*
 * Sets up a run of the allocator that is linked into this program.
 */
#include "driver/options.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "driver/report.h"
#include "driver/timing.h"
#include "util/util.h"
#include "worker/heap.h"
#include "worker/worker.h"

/* Each may hold a full heap, and a suite has too few traces to keep more busy. */
enum { MAX_JOBS = 8 };

static unsigned count_jobs(void)
{
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    return count < MAX_JOBS ? (unsigned)count : MAX_JOBS;
}

static struct run set_up(const struct options *options, const struct build_info *info)
{
    bool graded = options->settings.graded, debugged = is_under_debugger();
    if (info->debug && graded)
        fatal("a build for debugging is never scored; run plain make");
    /* If whoever started us ignores this signal, the kernel discards our workers' statuses. */
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        fatal_errno("cannot wait for workers");

    struct run run = {
        .info = info,
        .binary = {.path = program_path(), .source = info->source},
        .supervisor =
            {
                .code = &submission_code,
                .in_process = debugged,
                .confinement = graded ? CONFINE_FULLY : CONFINE_PROCESSES,
                .limits =
                    {
                        .heap_limit = options->heap_limit,
                        .deadline_ns =
                            options->time_limit > 0 ? now_ns() + ns_of(options->time_limit) : 0,
                        .cpu_limit_ns = graded ? ns_of(LAB_GRADING_SECONDS) : 0,
                    },
            },
        .settings = options->settings,
        .show_progress = debugged ? NULL : show_progress,
    };
    run.settings.timed &= !info->debug;
    run.settings.jobs = debugged ? 1 : count_jobs();
    run.settings.failure_folder = "build/failures";
    run.settings.advice_folder = "build/advice";
    run.settings.driver = program_invocation_name;
    return run;
}

/* Most of the heap is left for what an allocator wastes. */
static void set_up_huge(struct run *run, struct suite *suite)
{
    const char *obstacle = obstacle_to_huge();
    if (obstacle)
        fatal("cannot test 64-bit sizes, and your allocator is not at fault: %s", obstacle);
    make_sparse(run);
    for (size_t i = 0; i < suite->count; i++)
        trace_scale_to_fit(&suite->traces[i], SPARSE_HEAP_LIMIT / 4);
    if (suite->count == 0)
        suite_add_huge(suite);
}

static void load_default_suite(struct local_run *local)
{
    load_course_suite(&local->options.suite, local->info.home, local->info.course);
    if (!local->info.has_realloc) {
        warning("there is no mm_realloc to test, so traces that use it are left out");
        suite_drop(&local->options.suite, has_reallocs);
    }
}

void local_run_open(struct local_run *local, int argc, char **argv)
{
    ignore_malloc_settings(argv);
    local->options = read_options(argc, argv);
    local->info = linked_info();
    local->run = set_up(&local->options, &local->info);
    if (local->options.huge)
        set_up_huge(&local->run, &local->options.suite);
    else if (local->options.suite.count == 0)
        load_default_suite(local);
}

/* The warning comes last, so that the report does not push it off the screen. */
void local_run_close(struct local_run *local)
{
    char *stale = find_stale_source(&local->info);
    if (stale)
        warning("%s has changed since this driver was built: these results are old. Run make",
                stale);
    free(stale);
    suite_free(&local->options.suite);
    free(local->run.binary.path);
}
