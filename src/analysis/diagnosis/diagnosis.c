/*
 * Diagnoses each failure of a run.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/diagnosis/diagnosis.h"
#include "util/util.h"

/*
 * The quickest replay that should fail. A trace's last request gets every check, so ending it at
 * the failure does all that -D did.
 */
static struct replay quick_replay(struct run *run, const struct failure *failure)
{
    struct replay replay = {.run = run, .fault = failure->fault};
    if (failure->timed_pass) {
        /* The level is for a watched replay, which needs payloads only to see them lost. */
        replay.job.level =
            failure->fault.kind == FAULT_REALLOC_LOST ? CHECK_PAYLOADS : CHECK_PLACEMENT;
        replay.job.unguarded = true;
        replay.timed_passes = failure->timed_pass + 1;
    } else {
        replay.job.level =
            run->settings.level == CHECK_ALWAYS ? CHECK_PAYLOADS : run->settings.level;
        replay.job.use_checker = failure->fault.stage == STAGE_CHECKER;
    }
    return replay;
}

/* A timed pass checks placement only at its end, so a watched one may stop sooner. */
static bool reproduces(const struct replay *replay, const struct traced_run *traced_run)
{
    const struct fault *fault = &traced_run->fault;
    if (replay->timed_passes)
        return fault->kind != FAULT_NONE && fault->kind != FAULT_TIMEOUT;
    return are_alike(fault, &replay->fault);
}

static void watch(struct diagnosis *diagnosis, struct source *source, const struct trace *trace,
                  uint32_t request)
{
    const struct replay *replay = &diagnosis->replay;
    free(diagnosis->traced_run);
    diagnosis->traced_run = replay_watched(replay, trace, usual_request(replay, trace, request));
    diagnosis->is_reproduced = reproduces(replay, diagnosis->traced_run);

    /* A bad store is a fact, whatever came of it in this build. */
    uint32_t first_bad_event = diagnosis->traced_run->access_log.first_bad_event.kind;
    bool has_blame = diagnosis->is_reproduced || first_bad_event == EVENT_PAYLOAD_STORE ||
                     first_bad_event == EVENT_STRAY_STORE;
    diagnosis->blame = has_blame ? find_blame(source, diagnosis->traced_run) : (struct blame){0};
}

/* For a checker that does harm itself, which takes calling it just as the driver did. */
static void watch_exactly(struct diagnosis *diagnosis, struct source *source)
{
    const struct run *run = diagnosis->replay.run;
    diagnosis->replay.job = (struct job){.level = run->settings.level, .use_checker = true};
    diagnosis->prefix = *diagnosis->result->trace;
    watch(diagnosis, source, &diagnosis->prefix, diagnosis->replay.fault.request);
}

void diagnosis_open(struct diagnosis *diagnosis, struct run *run, struct source *source,
                    struct trace_result *result, int64_t deadline_ns)
{
    const struct failure *failure = &result->failure;
    uint32_t request = failure->fault.request;
    *diagnosis = (struct diagnosis){
        .result = result,
        .replay = quick_replay(run, failure),
        .prefix = *result->trace,
    };
    diagnosis->replay.deadline_ns = deadline_ns;
    if (!failure->timed_pass)
        diagnosis->prefix.count = request == NO_BLOCK ? 1 : request + 1;
    if (!run->info->has_instrumented || spent_ns(run) >= deadline_ns)
        return;

    watch(diagnosis, source, &diagnosis->prefix, request);
    if (!diagnosis->is_reproduced && !is_unfinished(diagnosis) && run->info->has_checker &&
        !failure->timed_pass && run->settings.level >= CHECK_PAYLOADS)
        watch_exactly(diagnosis, source);
}

void diagnosis_watch_shortest(struct diagnosis *diagnosis, struct source *source)
{
    watch(diagnosis, source, &diagnosis->shortest, 0);
}

void diagnosis_close(struct diagnosis *diagnosis)
{
    free(diagnosis->traced_run);
    free(diagnosis->checker_failure);
    trace_free(&diagnosis->shortest);
}

bool is_unfinished(const struct diagnosis *diagnosis)
{
    return diagnosis->replay.run->info->has_instrumented &&
           (!diagnosis->traced_run || diagnosis->traced_run->fault.kind == FAULT_TIMEOUT);
}

/* Every complaint of a checker may end at one exit(), so there its caller tells them apart. */
bool are_same_blame(const struct blame *a, const struct blame *b)
{
    return backtraces_agree(&a->backtrace, &b->backtrace, a->kind == BLAME_QUIT ? 2 : 1);
}

static struct backtrace find_writer(struct source *source, const struct diagnosis *diagnosis)
{
    const struct access *origin = diagnosis->blame.origin;
    if (!origin || origin->writer.kind != WRITER_ALLOCATOR)
        return (struct backtrace){.count = 0};
    return backtrace_of_site(source, &diagnosis->traced_run->access_log, origin->writer.site);
}

static bool share_writer(struct source *source, const struct diagnosis *a,
                         const struct diagnosis *b)
{
    struct backtrace first = find_writer(source, a), second = find_writer(source, b);
    return backtraces_agree(&first, &second, SIZE_MAX);
}

static bool share_checker_failure(struct source *source, const struct diagnosis *a,
                                  const struct diagnosis *b)
{
    if (!a->checker_failure || !b->checker_failure)
        return false;
    struct blame first = find_blame(source, a->checker_failure);
    struct blame second = find_blame(source, b->checker_failure);
    return are_same_blame(&first, &second);
}

bool has_stale_globals(const struct diagnosis *diagnosis)
{
    return diagnosis->result->failure.timed_pass > 1 && diagnosis->traced_run &&
           diagnosis->traced_run->access_log.stale_count > 0;
}

bool share_cause(struct source *source, const struct diagnosis *a, const struct diagnosis *b)
{
    if (a->result->outcome != b->result->outcome)
        return share_checker_failure(source, a, b) && a->result->outcome == OUTCOME_FAILED;
    return are_same_blame(&a->blame, &b->blame) || share_writer(source, a, b) ||
           share_checker_failure(source, a, b) || (has_stale_globals(a) && has_stale_globals(b));
}

/*
 * Each failure is replayed under watch. The first with each cause is also shrunk and put into
 * words; the others only point to it.
 */

/* In seconds of CPU time. The first failure is the one that a student reads, so it gets the most.
 */
struct allowance {
    double watching, shrinking, telling;
};

static const struct allowance first_allowance = {0.6, 0.9, 0.5};
static const struct allowance later_allowance = {0.3, 0.2, 0.2};

/* After this long, no more traces are replayed. Shrinking stops sooner, so that each gets a line.
 */
#define SECONDS_IN_ALL 2.5
#define SECONDS_KEPT_FOR_WATCHING 0.8

/* To find out whether a later failure starts with the same complaint from the checker. */
#define SECONDS_FOR_A_GLANCE 0.05

struct explainer {
    struct run *run;
    struct result *result;
    struct source source;
    struct diagnosis *causes; /* the first failure with each; room for one a trace */
    size_t cause_count;
    int64_t deadline_ns;
};

static int64_t deadline_after(const struct explainer *explainer, double seconds)
{
    int64_t now = spent_ns(explainer->run);
    return now < explainer->deadline_ns ? now + ns_of(seconds) : now;
}

/* False if no earlier failure has the same cause. */
static bool join_earlier(struct explainer *explainer, const struct diagnosis *diagnosis)
{
    struct failure *failure = &diagnosis->result->failure;
    for (size_t i = 0; i < explainer->cause_count; i++) {
        const struct trace_result *first = explainer->causes[i].result;
        if (!share_cause(&explainer->source, &explainer->causes[i], diagnosis))
            continue;
        failure->same_as = first->name;
        if (first->failure.reproducer && strcmp(first->failure.kind, failure->kind) == 0)
            failure->reproducer = must_copy(first->failure.reproducer);
        return true;
    }
    return false;
}

static void study_shortest(struct explainer *explainer, struct diagnosis *diagnosis,
                           const struct allowance *allowance)
{
    int64_t shrunk_by = deadline_after(explainer, allowance->shrinking);
    diagnosis->replay.deadline_ns =
        deadline_after(explainer, allowance->shrinking + allowance->telling);
    find_shortest(diagnosis, &explainer->source, shrunk_by);
    if (!diagnosis->shortest.path || spent_ns(explainer->run) >= diagnosis->replay.deadline_ns)
        return;
    if (is_unfinished(diagnosis) && diagnosis->shortest.count < diagnosis->prefix.count)
        diagnosis_watch_shortest(diagnosis, &explainer->source);
    diagnosis->checker_failure = find_checker_failure(&diagnosis->replay, &diagnosis->shortest);
}

/* One bug has many symptoms, but a good checker meets it in the same way, and soon. */
static bool join_by_checker_failure(struct explainer *explainer, struct diagnosis *diagnosis)
{
    if (explainer->cause_count == 0 || spent_ns(explainer->run) >= explainer->deadline_ns)
        return false;
    diagnosis->replay.deadline_ns = deadline_after(explainer, SECONDS_FOR_A_GLANCE);
    diagnosis->checker_failure = find_checker_failure(&diagnosis->replay, &diagnosis->prefix);
    bool joined = diagnosis->checker_failure && join_earlier(explainer, diagnosis);
    free(diagnosis->checker_failure);
    diagnosis->checker_failure = NULL;
    return joined;
}

static void report(struct explainer *explainer, const struct diagnosis *diagnosis)
{
    char *path = choose_path(diagnosis, explainer->result);
    const char *prefix = explainer->run->settings.failure_prefix;
    char *shown_path = must_format("%s%s", prefix ? prefix : "", path);
    write_explanation(diagnosis, &explainer->source, shown_path);
    if (diagnosis->shortest.path)
        save_shortest(diagnosis, path, shown_path);
    free(shown_path);
    free(path);
}

static void explain(struct explainer *explainer, struct trace_result *trace)
{
    const struct allowance *allowance =
        explainer->cause_count ? &later_allowance : &first_allowance;
    struct diagnosis *diagnosis = &explainer->causes[explainer->cause_count];
    diagnosis_open(diagnosis, explainer->run, &explainer->source, trace,
                   deadline_after(explainer, allowance->watching));

    bool is_repeat =
        join_earlier(explainer, diagnosis) || join_by_checker_failure(explainer, diagnosis);
    if (!is_repeat &&
        spent_ns(explainer->run) < explainer->deadline_ns - ns_of(SECONDS_KEPT_FOR_WATCHING)) {
        study_shortest(explainer, diagnosis, allowance);
        is_repeat = join_earlier(explainer, diagnosis);
    }
    name_blame(diagnosis, &explainer->source);
    if (is_repeat) {
        diagnosis_close(diagnosis);
        return;
    }
    report(explainer, diagnosis);
    explainer->cause_count++;
}

void explain_failures(struct run *run, struct result *result)
{
    struct explainer explainer = {
        .run = run,
        .result = result,
        .source = {.binary = &run->binary},
        .causes = must_calloc(result->trace_count, sizeof *explainer.causes),
        .deadline_ns = spent_ns(run) + ns_of(SECONDS_IN_ALL),
    };
    for (size_t i = 0; i < result->trace_count; i++) {
        struct trace_result *trace = &result->traces[i];
        report_progress(run, "explaining", (double)i / (double)result->trace_count);
        if (has_failure(trace) && trace->failure.fault.kind != FAULT_TIMEOUT)
            explain(&explainer, trace);
    }
    for (size_t i = 0; i < explainer.cause_count; i++)
        diagnosis_close(&explainer.causes[i]);
    free(explainer.causes);
    places_cache_free(&explainer.source);
}
