/*
 * What `make profile` runs: replays traces on an allocator that was compiled with -pg, until gprof
 * has enough samples. It takes mdriver's arguments, and leaves gmon.out beside itself.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "assess/check.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "driver/own_run.h"
#include "profile/sampler.h"
#include "replay/worker.h"
#include "report/progress.h"
#include "score/score.h"

/* Enough for about a thousand samples of the quickest allocator. */
#define PROFILE_SECONDS 2.0

/* So that a short trace does not spend its time starting passes. */
enum { REQUESTS_PER_TASK = 20000 };

static bool is_profiled(const struct result *result, const struct trace_result *trace)
{
    return counts_as_passed(trace) && trace->trace->count > 0 &&
           counts_towards(result, trace, WEIGHT_SPEED);
}

/* A failure in this process would leave no profile and no explanation, so workers go first. */
static size_t count_profiled(struct run *run, struct result *result)
{
    size_t count = 0;
    check_traces(run, result);
    clear_progress();
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (trace->outcome == OUTCOME_FAILED) {
            print_paragraph(stderr, "", trace->failure.message);
            warning("only an allocator that works can be profiled; ./mdriver explains the failure");
            exit(STATUS_FAILED);
        }
        count += is_profiled(result, trace);
    }
    return count;
}

/* At least one pass, however long it takes. */
static void replay_for(struct run *run, const struct trace_result *trace, int64_t ns)
{
    struct worker *worker =
        worker_start(&run->supervisor, trace->trace, (struct job){.unguarded = true});
    int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + ns;
    do {
        if (!worker_do(worker, TASK_PREPARE, trace->heap_bytes) ||
            !worker_do(worker, TASK_TIME, REQUESTS_PER_TASK / trace->trace->count + 1)) {
            warning("%s fails when it is repeated; ./mdriver explains the failure", trace->name);
            exit(STATUS_FAILED);
        }
    } while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end);
    worker_stop(worker);
}

/* Each trace gets the same time, as each has the same weight in the speed score. */
static void profile(struct run *run, const struct result *result, size_t count)
{
    run->supervisor.in_process = true;
    start_sampling();
    for (size_t i = 0; i < result->trace_count; i++) {
        report_progress(run, "profiling", (double)i / (double)result->trace_count);
        if (is_profiled(result, &result->traces[i]))
            replay_for(run, &result->traces[i], ns_of(PROFILE_SECONDS / (double)count));
    }
    save_profile();
    clear_progress();
}

static void enter_folder_of(const char *path)
{
    char *folder = folder_of(path);
    if (chdir(folder) != 0)
        fatal_errno("cannot enter %s", folder);
    free(folder);
}

int main(int argc, char **argv)
{
    struct own_run own;
    own_run_open(&own, argc, argv);

    enter_folder_of(own.run.binary.path);
    struct result result =
        result_new(&own.facts, own.options.suite.traces, own.options.suite.count);
    size_t count = count_profiled(&own.run, &result);
    if (count == 0)
        fatal("there is nothing to profile: no trace has requests and fits the heap limit");
    profile(&own.run, &result, count);

    result_free(&result);
    own_run_close(&own);
    return STATUS_PASSED;
}
