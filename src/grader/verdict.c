/*
 * Builds one submission, runs it as mdriver -p would, and puts the findings into fields to store.
 */
#include "grader/grader.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analysis/analysis.h"
#include "driver/driver.h"
#include "driver/score.h"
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

static struct run start_run(const struct build_info *info)
{
    struct run run = workdir_run(info);
    run.binary.source = "mm.c";
    return run;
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
    try_control(course);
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
    struct run run = start_run(hidden_run->info);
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
    struct run run = start_run(&verdict->build.info);
    run.settings.seed = course->checker_seed;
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
    if (result->unverified)
        return ROW_UNVERIFIED;
    if (!result_is_valid(result))
        return ROW_CHECKER;
    return result_breaks_rules(result) ? ROW_RULES : ROW_OK;
}

void reach_verdict(struct verdict *verdict, const struct course *course, const char *text,
                   size_t length, struct failure_folders folders)
{
    if (is_starter(course, text)) {
        verdict->status = ROW_STARTER;
        verdict->problem = "This is an allocator from the handout, with its code unchanged.";
        return;
    }
    verdict->build = workdir_build(course, text, length);
    if (!verdict->build.succeeded) {
        verdict->status = ROW_COMPILE_ERROR;
        verdict->problem = "The file does not build.";
        return;
    }
    if (is_seeded(course)) {
        run_both_suites(verdict, course, folders);
    } else {
        struct run run = start_run(&verdict->build.info);
        run.settings.failure_folder = folders.public;
        run.settings.failure_prefix = course->failure_prefix;
        verdict->graded = evaluate_fairly(course, &run, &course->public);
    }
    verdict->status = status_of(&verdict->graded);
    if (!result_is_valid(&verdict->graded))
        verdict->refused_calls = find_refused_calls();
}

/* ---- Keeping the hidden traces hidden ---- */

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
        .is_first = full->is_first,
        .cause_kind = full->cause_kind,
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

/*
 * Leaves which traces failed, how, and at which line of mm.c. Sizes, addresses, request numbers
 * and all that the allocator printed go. `public` has the traces that the hidden ones stand for.
 */
static void redact(struct result *result, const struct trace *public)
{
    set_text(&result->notes, NULL);
    for (size_t i = 0; i < result->trace_count; i++) {
        redact_trace(&result->traces[i], &public[i]);
        join_earlier(result->traces, &result->traces[i]);
    }
}

/* ---- The verdict as fields ---- */

/* Each cause once, with what was said of the first. */
struct causes {
    struct lookup seen;
    FILE *names;
    const char *detail;
};

static void add_cause(struct causes *causes, const char *name, const char *detail)
{
    if (lookup_find(&causes->seen, KEY_EXACT, name) == NOBODY)
        fprintf(causes->names, "%s%s", causes->detail ? " " : "", name);
    lookup_add(&causes->seen, KEY_EXACT, name, 0);
    causes->detail = causes->detail ? causes->detail : detail;
}

static void list_causes(struct causes *causes, const struct result *result)
{
    if (result->unverified)
        add_cause(causes, status_name(ROW_UNVERIFIED), result->unverified);
    for (size_t i = 0; i < result->trace_count; i++)
        if (has_failure(&result->traces[i]))
            add_cause(causes, result->traces[i].failure.kind, result->traces[i].failure.message);
    for (int rule = 0; rule < RULE_COUNT; rule++)
        if (*result->info->broken[rule])
            add_cause(causes, rule_name(rule), result->info->broken[rule]);
    if (result->failed_huge)
        add_cause(causes, "huge", result->huge_report);
    for (size_t i = 0; i < result->probe_count; i++)
        if (result->probes[i].problem)
            add_cause(causes, "contract", result->probes[i].problem);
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

static void add_causes(struct fields *fields, const struct verdict *verdict)
{
    enum { MAX_DETAIL = 300 };
    struct text_stream names;
    struct causes causes = {.names = text_open(&names)};
    const char *messages = verdict->build.messages;
    if (verdict->problem)
        add_cause(&causes, status_name(verdict->status),
                  messages ? first_error(messages) : verdict->problem);
    else
        list_causes(&causes, &verdict->graded);
    text_close(&names);

    const char *detail = causes.detail ? causes.detail : "";
    size_t length = strcspn(detail, "\n");
    fields_add(fields, "causes", "%s", names.text);
    fields_add(fields, "detail", "%.*s", length < MAX_DETAIL ? (int)length : MAX_DETAIL, detail);
    lookup_free(&causes.seen);
    free(names.text);
}

static void add_measurements(struct fields *fields, const char *name, const struct result *result)
{
    struct text_stream printed;
    struct measurements measurements = measurements_of(result);
    FILE *out = text_open(&printed);
    print_measurements(out, &measurements);
    text_close(&printed);
    fields_add(fields, name, "%s", printed.text);
    measurements_free(&measurements);
    free(printed.text);
}

/* A hash of every address that it returned. On a small suite, unrelated allocators would agree. */
static uint64_t behaviour_of(const struct result *result)
{
    enum { MIN_REQUESTS = 1000 };
    uint64_t hash = 0, requests = 0;
    for (const struct trace_result *t = result->traces; t < result->traces + result->trace_count;
         t++)
        for (uint32_t i = 0; t->layout && i < t->trace->count; i++, requests++)
            hash = scramble(hash + t->layout[i] + 1);
    return passes_traces(result) && requests >= MIN_REQUESTS ? hash : 0;
}

/* What is for the instructor alone. */
static void add_figures(struct fields *fields, const struct verdict *verdict)
{
    const struct result *graded = &verdict->graded;
    add_measurements(fields, "measurements", graded);
    if (verdict->has_public)
        add_measurements(fields, "public_measurements", &verdict->public);
    fields_add(fields, "behaviour", "%" PRIu64, behaviour_of(graded));
    fields_add(fields, "audited", "%s", graded->audited);
    fields_add(fields, "past_belief", "%s", graded->past_belief ? graded->past_belief : "");
    fields_add(fields, "built_as", "the %s edition, with %zu-bit words and %d-byte alignment",
               graded->info->edition, sizeof(void *) * CHAR_BIT, MM_ALIGNMENT);
    fields_add(fields, "libc", "%s", graded->libc ? graded->libc : "");
    for (int rule = 0; rule < RULE_COUNT; rule++)
        fields_add(fields, rule_name(rule), "%s", graded->info->broken[rule]);
    for (size_t i = 0; i < graded->trace_count; i++)
        if (graded->traces[i].outcome == OUTCOME_SKIPPED)
            fields_add(fields, "skipped", "%s", graded->traces[i].name);
}

/* Each file in `folder` becomes a field "file": where to publish it, and then its text. */
static void add_files(struct fields *fields, const char *part, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0 && errno != ENOENT)
        fatal_errno("cannot read %s", folder);
    for (int i = 0; i < count; i++) {
        char *path = must_format("%s/%s", folder, entries[i]->d_name);
        char *text = read_file(path, SIZE_MAX / 4, NULL);
        if (!text && errno != EISDIR)
            fatal_errno("cannot read %s", path);
        if (text)
            fields_add(fields, "file", "%s/%s\n%s", part, path, text);
        free(text);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

static void add_date(struct fields *fields)
{
    char date[64];
    struct tm now;
    if (!gmtime_r(&(time_t){time(NULL)}, &now) || !strftime(date, sizeof date, "%FT%TZ", &now))
        fatal("cannot tell the date");
    fields_add(fields, "date", "%s", date);
}

struct fields verdict_fields(struct verdict *verdict, const struct course *course,
                             struct failure_folders folders)
{
    struct fields fields = {0};
    fields_add(&fields, "status", "%s", status_name(verdict->status));
    add_date(&fields);
    if (!verdict->problem)
        add_figures(&fields, verdict);
    if (verdict->is_hidden) {
        add_private_findings(&fields, verdict);
        redact(&verdict->graded, course->public.traces);
    }
    add_causes(&fields, verdict);
    add_findings(&fields, verdict);
    add_files(&fields, "reports", folders.public);
    add_files(&fields, "private", folders.hidden);
    return fields;
}
