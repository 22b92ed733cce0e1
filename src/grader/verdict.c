#include "grader/verdict.h"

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

static void add_cause(struct row *row, const char *cause, const char *detail)
{
    enum { LONGEST_DETAIL = 300 };
    size_t length = strcspn(detail, "\n");
    const char *causes = row_text(row, COLUMN_CAUSES);
    char *list = must_format(" %s ", causes), *word = must_format(" %s ", cause);
    if (!*causes)
        row_set(row, COLUMN_DETAIL, "%.*s", length < LONGEST_DETAIL ? (int)length : LONGEST_DETAIL,
                detail);
    if (!strstr(list, word))
        row_set(row, COLUMN_CAUSES, "%s%s%s", causes, *causes ? " " : "", cause);
    free(word);
    free(list);
}

static void record_causes(const struct result *result, struct row *row)
{
    for (size_t i = 0; i < result->trace_count; i++)
        if (has_failure(&result->traces[i]))
            add_cause(row, result->traces[i].failure.kind, result->traces[i].failure.message);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (*result->info->broken[rule])
            add_cause(row, rule_name(rule), result->info->broken[rule]);
}

/* The line that says most: the hint at another edition, the first error, or else the last line. */
static const char *telling_line(const char *messages)
{
    const char *found = strstr(messages, "try: make ");
    found = found ? found : strstr(messages, "error: ");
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
        add_cause(row, row_text(row, COLUMN_STATUS),
                  messages ? telling_line(messages) : verdict->problem);
        return;
    }
    row_set_number(row, COLUMN_INDEX, scores->index, 1);
    row_set_number(row, COLUMN_UTILIZATION, scores->utilization, 4);
    row_set_number(row, COLUMN_SPEED, scored_speed(scores), 3);
    row_set_number(row, COLUMN_TRACES_PASSED, scores->traces_passed, 0);
    row_set_number(row, COLUMN_TRACES, scores->traces_run, 0);
    if (scores->checker.possible > 0)
        row_set_number(row, COLUMN_CHECKER, scores->checker.earned, 1);
    row_set_number(row, COLUMN_PUBLIC_INDEX, scores->index + gap_of(verdict), 1);
    row_set_number(row, COLUMN_GAP, gap_of(verdict), 1);
    record_causes(&verdict->graded, row);
}
