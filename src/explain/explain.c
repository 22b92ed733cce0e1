/*
 * Each failure is replayed under watch. The first with each cause is also shrunk and put into
 * words; the others only point to it.
 */
#include "explain/explain.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "explain/objection.h"
#include "explain/reproducer.h"
#include "explain/verdict.h"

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
    struct inquiry *causes; /* the first failure with each; room for one a trace */
    size_t cause_count;
    int64_t deadline_ns;
};

static int64_t deadline_after(const struct explainer *explainer, double seconds)
{
    int64_t now = effort_ns(explainer->run);
    return now < explainer->deadline_ns ? now + ns_of(seconds) : now;
}

/* False if no earlier failure has the same cause. */
static bool join_earlier(struct explainer *explainer, const struct inquiry *inquiry)
{
    struct failure *failure = &inquiry->result->failure;
    for (size_t i = 0; i < explainer->cause_count; i++) {
        const struct trace_result *first = explainer->causes[i].result;
        if (!share_cause(&explainer->source, &explainer->causes[i], inquiry))
            continue;
        failure->same_as = first->name;
        if (first->failure.reproducer && strcmp(first->failure.kind, failure->kind) == 0)
            failure->reproducer = must_copy(first->failure.reproducer);
        return true;
    }
    return false;
}

static void study_shortest(struct explainer *explainer, struct inquiry *inquiry,
                           const struct allowance *allowance)
{
    int64_t shrunk_by = deadline_after(explainer, allowance->shrinking);
    inquiry->trial.deadline_ns =
        deadline_after(explainer, allowance->shrinking + allowance->telling);
    find_shortest(inquiry, &explainer->source, shrunk_by);
    if (!inquiry->shortest.path || effort_ns(explainer->run) >= inquiry->trial.deadline_ns)
        return;
    if (is_unfinished(inquiry) && inquiry->shortest.count < inquiry->prefix.count)
        inquiry_watch_shortest(inquiry, &explainer->source);
    inquiry->objection = find_objection(&inquiry->trial, &inquiry->shortest);
}

/* One bug has many symptoms, but a good checker meets it in the same way, and soon. */
static bool join_by_objection(struct explainer *explainer, struct inquiry *inquiry)
{
    if (explainer->cause_count == 0 || effort_ns(explainer->run) >= explainer->deadline_ns)
        return false;
    inquiry->trial.deadline_ns = deadline_after(explainer, SECONDS_FOR_A_GLANCE);
    inquiry->objection = find_objection(&inquiry->trial, &inquiry->prefix);
    bool joined = inquiry->objection && join_earlier(explainer, inquiry);
    free(inquiry->objection);
    inquiry->objection = NULL;
    return joined;
}

static void report(struct explainer *explainer, const struct inquiry *inquiry)
{
    char *path = choose_path(inquiry, explainer->result);
    const char *prefix = explainer->run->settings.failure_prefix;
    char *shown_path = must_format("%s%s", prefix ? prefix : "", path);
    write_explanation(inquiry, &explainer->source, shown_path);
    if (inquiry->shortest.path)
        save_shortest(inquiry, path, shown_path);
    free(shown_path);
    free(path);
}

static void explain(struct explainer *explainer, struct trace_result *trace)
{
    const struct allowance *allowance =
        explainer->cause_count ? &later_allowance : &first_allowance;
    struct inquiry *inquiry = &explainer->causes[explainer->cause_count];
    inquiry_open(inquiry, explainer->run, &explainer->source, trace,
                 deadline_after(explainer, allowance->watching));

    bool is_repeat = join_earlier(explainer, inquiry) || join_by_objection(explainer, inquiry);
    if (!is_repeat &&
        effort_ns(explainer->run) < explainer->deadline_ns - ns_of(SECONDS_KEPT_FOR_WATCHING)) {
        study_shortest(explainer, inquiry, allowance);
        is_repeat = join_earlier(explainer, inquiry);
    }
    name_culprit(inquiry, &explainer->source);
    if (is_repeat) {
        inquiry_close(inquiry);
        return;
    }
    report(explainer, inquiry);
    explainer->cause_count++;
}

void explain_failures(struct run *run, struct result *result)
{
    struct explainer explainer = {
        .run = run,
        .result = result,
        .source = {.binary = &run->binary},
        .causes = must_calloc(result->trace_count, sizeof *explainer.causes),
        .deadline_ns = effort_ns(run) + ns_of(SECONDS_IN_ALL),
    };
    for (size_t i = 0; i < result->trace_count; i++) {
        struct trace_result *trace = &result->traces[i];
        report_progress(run, "explaining", (double)i / (double)result->trace_count);
        if (has_failure(trace) && trace->failure.fault.kind != FAULT_TIMEOUT)
            explain(&explainer, trace);
    }
    for (size_t i = 0; i < explainer.cause_count; i++)
        inquiry_close(&explainer.causes[i]);
    free(explainer.causes);
    source_free(&explainer.source);
}
