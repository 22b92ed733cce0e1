/*
 * Builds one submission, runs it as mdriver -p would, and decides its status.
 */
#include "grader/grader.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "driver/driver.h"
#include "driver/score.h"
#include "grader/refusals.h"
#include "util/util.h"

static bool has_fault(const struct result *result, bool (*test)(const struct fault *))
{
    for (size_t i = 0; i < result->trace_count; i++)
        if (has_failure(&result->traces[i]) && test(&result->traces[i].failure.fault))
            return true;
    return false;
}

static bool is_before_start(const struct fault *fault)
{
    return fault->stage == STAGE_DRIVER && fault->request == NO_BLOCK &&
           (fault->kind == FAULT_CRASH || fault->kind == FAULT_EXIT || fault->kind == FAULT_HANG);
}

/* A machine that is short of memory causes these, but a submission can bring them about too. */
static bool is_doubtful(const struct fault *fault)
{
    return is_before_start(fault) || fault->kind == FAULT_NO_MEMORY ||
           (fault->kind == FAULT_CRASH && fault->detail == SIGKILL);
}

bool failed_to_start(const struct result *result)
{
    return has_fault(result, is_before_start);
}

/* A doubtful failure stands if it happens again, just after the control has run well. */
static struct result evaluate_fairly(const struct course *course, struct run *run,
                                     const struct suite *suite)
{
    struct run fresh = *run;
    struct result result = evaluate(run, suite);
    if (result.scores.traces_run == 0)
        fatal("there is nothing to grade: every trace is too big for the heap limit");
    if (!has_fault(&result, is_doubtful))
        return result;
    box_try_control(course);
    result_free(&result);
    *run = fresh;
    return evaluate(run, suite);
}

static bool passes_traces(const struct result *result)
{
    return result->scores.traces_passed == result->scores.traces_run;
}

/*
 * It gives no points, so it makes no check that the hidden suite has already passed, and takes no
 * times while the index is likely to be 0 whatever they are.
 */
static struct result evaluate_public(const struct course *course, const struct run *hidden_run,
                                     const struct result *hidden, const char *failure_folder)
{
    struct run run = box_run(hidden_run->info);
    run.settings.graded = false;
    run.settings.timed = passes_traces(hidden);
    run.settings.level = result_is_valid(hidden) ? CHECK_PLACEMENT : CHECK_PAYLOADS;
    run.settings.failure_folder = failure_folder;
    run.settings.failure_prefix = course->failure_prefix;
    run.supervisor.limits.cpu_limit_ns /= 2;
    memcpy(run.supervisor.has_hung, hidden_run->supervisor.has_hung,
           sizeof run.supervisor.has_hung);

    struct run timed = run;
    timed.settings.timed = true;
    struct result result = evaluate(&run, &course->public);
    if (!result.timed && passes_traces(&result)) {
        result_free(&result);
        result = evaluate(&timed, &course->public);
    }
    result.graded = true; /* so that the rules weigh on both indexes alike */
    score(&result);
    return result;
}

/* A failure is explained on the public suite if it shows there, since the student has that one. */
static void run_both_suites(struct verdict *verdict, const struct course *course,
                            struct failure_folders folders)
{
    struct run run = box_run(&verdict->build.info);
    verdict->graded = evaluate_fairly(course, &run, &course->hidden);
    verdict->is_hidden = true;
    if (result_timed_out(&verdict->graded))
        return;

    verdict->public = evaluate_public(course, &run, &verdict->graded, folders.public);
    verdict->has_public = !result_timed_out(&verdict->public);
    run.settings.failure_folder = folders.hidden;
    if (!result_is_valid(&verdict->graded) && result_is_valid(&verdict->public))
        explain_failures(&run, &verdict->graded);
}

static enum row_status status_of(const struct result *result)
{
    if (result_timed_out(result))
        return ROW_TIMEOUT;
    if (!passes_traces(result))
        return ROW_FAILED;
    if (!result_is_valid(result))
        return ROW_CHECKER;
    return result_breaks_rules(result) ? ROW_RULES : ROW_OK;
}

void reach_verdict(struct verdict *verdict, const struct course *course,
                   const struct upload *upload, struct failure_folders folders)
{
    *verdict = (struct verdict){.status = upload->status, .problem = upload->problem};
    if (upload->problem)
        return;
    verdict->build = box_build(course, upload->text, upload->length);
    if (!verdict->build.succeeded) {
        verdict->status = ROW_COMPILE_ERROR;
        verdict->problem = "The file does not build.";
        return;
    }
    if (is_seeded(course)) {
        run_both_suites(verdict, course, folders);
    } else {
        struct run run = box_run(&verdict->build.info);
        run.settings.failure_folder = folders.public;
        run.settings.failure_prefix = course->failure_prefix;
        verdict->graded = evaluate_fairly(course, &run, &course->public);
    }
    verdict->status = status_of(&verdict->graded);
    if (verdict->status != ROW_OK && verdict->status != ROW_RULES)
        verdict->refused_calls = find_refused_calls();
}

double gap_of(const struct verdict *verdict)
{
    return verdict->has_public ? verdict->public.scores.index - verdict->graded.scores.index : NAN;
}

/* Each cause once, with what was said of the first. */
struct causes {
    const char **names;
    size_t count;
    const char *detail;
};

static void add_cause(struct causes *causes, const char *name, const char *detail)
{
    for (size_t i = 0; i < causes->count; i++)
        if (strcmp(causes->names[i], name) == 0)
            return;
    if (causes->count == 0)
        causes->detail = detail;
    causes->names = make_room(causes->names, causes->count, sizeof *causes->names);
    causes->names[causes->count++] = name;
}

static void record_detail(struct row *row, const char *detail)
{
    enum { MAX_DETAIL = 300 };
    size_t length = strcspn(detail, "\n");
    row_set(row, COLUMN_DETAIL, "%.*s", length < MAX_DETAIL ? (int)length : MAX_DETAIL, detail);
}

static void record_causes(const struct result *result, struct row *row)
{
    struct causes causes = {.detail = ""};
    for (size_t i = 0; i < result->trace_count; i++)
        if (has_failure(&result->traces[i]))
            add_cause(&causes, result->traces[i].failure.kind, result->traces[i].failure.message);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (*result->info->broken[rule])
            add_cause(&causes, rule_name(rule), result->info->broken[rule]);
    for (size_t i = 0; i < causes.count; i++)
        row_set(row, COLUMN_CAUSES, "%s%s%s", row_text(row, COLUMN_CAUSES), i ? " " : "",
                causes.names[i]);
    record_detail(row, causes.detail);
    free(causes.names);
}

/* The line of the compiler's first error, or else the last line. */
static const char *first_error(const char *messages)
{
    const char *found = strstr(messages, "error: ");
    found = found ? found : messages + strlen(messages);
    while (found > messages && strchr("\n", *found))
        found--;
    while (found > messages && found[-1] != '\n')
        found--;
    return found;
}

void record_verdict(const struct verdict *verdict, struct row *row)
{
    const struct scores *scores = &verdict->graded.scores;
    row_set_status(row, verdict->status);
    if (verdict->status < ROW_AMBIGUOUS) {
        row_set_number(row, COLUMN_GRADE, scores->grade, 1);
        row_set_number(row, COLUMN_CHECKPOINT, scores->checkpoint, 0);
    }
    if (verdict->problem) {
        const char *messages = verdict->build.messages;
        row_set(row, COLUMN_CAUSES, "%s", row_text(row, COLUMN_STATUS));
        record_detail(row, messages ? first_error(messages) : verdict->problem);
        return;
    }
    row_set_number(row, COLUMN_INDEX, scores->index, 1);
    row_set_number(row, COLUMN_UTILIZATION, scores->utilization, 4);
    row_set_number(row, COLUMN_SPEED, scored_speed(scores), 3);
    row_set_number(row, COLUMN_TRACES_PASSED, scores->traces_passed, 0);
    row_set_number(row, COLUMN_TRACES, scores->traces_run, 0);
    if (scores->grade_parts[GRADE_CHECKER].possible > 0)
        row_set_number(row, COLUMN_CHECKER, scores->grade_parts[GRADE_CHECKER].earned, 1);
    row_set_number(row, COLUMN_PUBLIC_INDEX, scores->index + gap_of(verdict), 1);
    row_set_number(row, COLUMN_GAP, gap_of(verdict), 1);
    record_causes(&verdict->graded, row);
}

static const char *call_of(const struct trace_result *trace)
{
    const struct fault *fault = &trace->failure.fault;
    if (fault->stage == STAGE_CHECKER)
        return "mm_checkheap";
    if (fault->request == NO_BLOCK)
        return "the start";
    return request_kind_name(trace->trace->requests[fault->request].kind);
}

/* Built anew from what may be shown, so that a field which is added later stays hidden. */
static struct failure bare_failure(const struct trace_result *trace)
{
    const struct failure *full = &trace->failure;
    const char *source = full->source;
    return (struct failure){
        .fault = {.kind = full->fault.kind, .stage = full->fault.stage},
        .kind = full->kind,
        .message = must_format("%s (hidden variant): %s, at %s%s%.40s", trace->name, full->kind,
                               call_of(trace), source ? ", in " : "", source ? source : ""),
        .source = source ? must_format("%.40s", source) : NULL,
        .same_as = full->same_as,
    };
}

static void redact_trace(struct trace_result *trace, const struct trace *public)
{
    struct trace_result bare = {
        .trace = public,
        .name = trace->name,
        .outcome = trace->outcome,
        .utilization = trace->utilization,
        .speed = trace->speed,
        .cost = trace->cost,
        .cost_speed = trace->cost_speed,
    };
    if (has_failure(trace))
        bare.failure = bare_failure(trace);
    failure_free(&trace->failure);
    free(trace->output);
    free(trace->layout);
    *trace = bare;
}

/* Failures that were not explained, and are of one kind, now read alike: one can speak for all. */
static void join_earlier(const struct trace_result *traces, struct trace_result *trace)
{
    struct failure *failure = &trace->failure;
    for (; traces < trace && !failure->same_as && !failure->source; traces++)
        if (has_failure(traces) && traces->failure.kind == failure->kind &&
            !traces->failure.same_as && !traces->failure.source)
            failure->same_as = traces->name;
}

void redact(struct result *result, const struct trace *public)
{
    for (size_t i = 0; i < result->trace_count; i++) {
        redact_trace(&result->traces[i], &public[i]);
        join_earlier(result->traces, &result->traces[i]);
    }
}
