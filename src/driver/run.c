/*
 * The stages of a run, in order. Start reading here.
 */
#include "driver/driver.h"

#include <stdlib.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "config.h"
#include "driver/score.h"
#include "driver/timing.h"
#include "editions/edition.h"
#include "mm.h"
#include "util/util.h"
#include "worker/heap.h"

/* If the lab has been moved since it was built, its traces are beside the program. */
static char *find_lab_traces(const char *home)
{
    char *folder = must_format("%s/traces", home);
    if (access(folder, F_OK) == 0)
        return folder;
    char *program = program_path(), *beside = folder_of(program);
    free(folder);
    folder = must_format("%s/traces", beside);
    free(beside);
    free(program);
    return folder;
}

bool has_reallocs(const struct trace *trace)
{
    for (uint32_t i = 0; i < trace->count; i++)
        if (trace->requests[i].kind == REQUEST_REALLOC)
            return true;
    return false;
}

static bool is_beyond_edition(const struct trace *trace)
{
#ifdef MM_NO_REALLOC
    if (has_reallocs(trace))
        return true;
#endif
    return trace->has_corner_cases && !edition_of(MM_EDITION)->has_corner_cases;
}

void load_course_suite(struct suite *suite, const char *home, const char *course)
{
    char *lab_traces = find_lab_traces(home);
    suite_add_course(suite, course, lab_traces);
    suite_drop(suite, is_beyond_edition);
    free(lab_traces);
}

static void allow_at_least(struct supervisor *supervisor, double cpu_seconds)
{
    int64_t limit = supervisor->cpu_used_ns + ns_of(cpu_seconds);
    if (supervisor->limits.cpu_limit_ns && supervisor->limits.cpu_limit_ns < limit)
        supervisor->limits.cpu_limit_ns = limit;
}

/* Each later stage is short and bounds itself, so a slow allocator keeps their points. */
static void renew_limits(struct supervisor *supervisor)
{
    supervisor->limits.deadline_ns = 0;
    if (supervisor->limits.cpu_limit_ns)
        supervisor->limits.cpu_limit_ns =
            supervisor->cpu_used_ns + ns_of(LAB_GRADING_SECONDS / 4.0);
}

/* A worker gets its one trace through shared memory, and starts far sooner without the rest. */
static void let_workers_inherit(const struct result *result, bool inherited)
{
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace *trace = result->traces[i].trace;
        uintptr_t *layout = result->traces[i].layout;
        pages_set_inherited(trace->requests, trace->count * sizeof *trace->requests, inherited);
        pages_set_inherited(layout, layout ? trace->count * sizeof *layout : 0, inherited);
    }
}

static void measure(struct run *run, struct result *result)
{
    const struct settings *settings = &run->settings;
    let_workers_inherit(result, false);
    check_traces(run, result);
    let_workers_inherit(result, false); /* now there are layouts too */
    if (settings->hurries_to_cause && count_outcomes(result, OUTCOME_FAILED) > 0)
        return;
    allow_at_least(&run->supervisor, LAB_TIMING_SECONDS);
    if (settings->timed)
        time_traces(run, result);
    if (settings->cost || (settings->timed && LAB_SPEED_BY_COST))
        measure_cost(run, result);
    if (settings->latency)
        measure_latency(run, result);
}

const char *obstacle_to_huge(void)
{
    if (sizeof(size_t) < sizeof(uint64_t))
        return "this is a 32-bit build";
    if (!mem_can_be_sparse())
        return "this system refuses to map a sparse heap of several terabytes";
    return NULL;
}

void make_sparse(struct run *run)
{
    struct settings *settings = &run->settings;
    run->supervisor.limits.heap_limit = SPARSE_HEAP_LIMIT;
    settings->timed = settings->graded = settings->record_growth = false;
    settings->skips_split = true;
    settings->advice_folder = NULL;
}

/* A checker that objects here has its own points to lose, and costs none of these. */
static void test_huge(const struct run *run, struct result *result)
{
    const char *obstacle = obstacle_to_huge();
    if (obstacle) {
        result->huge_report = must_format("not tested, at no cost to you: %s", obstacle);
        return;
    }
    struct run sparse = *run;
    make_sparse(&sparse);
    struct suite suite = {0};
    suite_add_huge(&suite);
    struct result huge = result_new(run->info, suite.traces, suite.count);
    check_traces(&sparse, &huge);

    for (size_t i = 0; i < huge.trace_count && !result->failed_huge; i++)
        if ((result->failed_huge = huge.traces[i].outcome == OUTCOME_FAILED))
            result->huge_report = must_format("%s\nTo have it explained: ./mdriver --huge",
                                              huge.traces[i].failure.message);
    if (!result->failed_huge)
        result->huge_report = must_copy("passed");
    result_free(&huge);
    suite_free(&suite);
}

/* These stages crash the allocator on purpose, which a debugger's one process would not survive. */
static void investigate(struct run *run, struct result *result)
{
    if (run->settings.timed)
        probe_contract(run, result);
    if (run->settings.graded && edition_of(MM_EDITION)->has_checker)
        test_checker(run, result);
    if (run->settings.graded && is_huge_graded())
        test_huge(run, result);
    if (run->settings.failure_folder && !result_is_valid(result))
        explain_failures(run, result);
    note_silent_bugs(run, result);
}

struct result evaluate(struct run *run, const struct suite *suite)
{
    struct result result = result_new(run->info, suite->traces, suite->count);
    result.timed = run->settings.timed;
    result.graded = run->settings.graded;
    result.heap_limit = run->supervisor.limits.heap_limit;

    measure(run, &result);
    if (run->settings.graded && !run->supervisor.in_process)
        audit_result(run, &result);
    renew_limits(&run->supervisor);
    if (!run->supervisor.in_process)
        investigate(run, &result);
    let_workers_inherit(&result, true);
    score(&result);
    if (!run->settings.skips_split)
        split_heaps(&result);
    if (run->settings.advice_folder && !run->supervisor.in_process)
        advise(run, &result);
    return result;
}
