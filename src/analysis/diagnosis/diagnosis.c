/*
 * Diagnoses the failures of a run, the easiest first, and chooses the one to fix.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "analysis/diagnosis/diagnosis.h"
#include "config.h"
#include "driver/report.h"

/* In seconds of CPU time. The first failure is the one that a student reads, so it gets the most.
 */
struct allowance {
    double glance, shrinking, telling;
};

static const struct allowance first_allowance = {0.15, 0.7, 0.3};
static const struct allowance later_allowance = {0.05, 0.15, 0.1};

/* After this long, no more traces are looked at. */
#define SECONDS_IN_ALL 0.6

/* A checker that prints a whole heap would bury the cause. */
enum { MAX_CHECKS = 64, CHECKER_LINES = 2 };

struct diagnosis {
    struct trace_result *result;
    struct replay replay;
    struct trace prefix;   /* as far as the failure; it shares the whole trace's memory */
    struct trace shortest; /* its path is NULL if there is none */
    struct recording recording;
    struct cause cause;
    bool has_passed; /* the unoptimized build, on the last trace that it was given */
    unsigned traces; /* that were found to have this cause */
};

struct explainer {
    struct run *run;
    struct result *result;
    struct source source;
    struct heap_layout layout;
    struct rules rules;
    struct diagnosis *distinct; /* the first failure with each cause; room for one a trace */
    size_t count;
};

static void allow(struct replay *replay, double seconds)
{
    replay->deadline_ns = deadline_after(replay->run, seconds);
}

/* A trace's last request gets every check, so ending it at the failure does all that -D did. */
static void diagnosis_open(struct diagnosis *diagnosis, struct run *run,
                           struct trace_result *result)
{
    const struct failure *failure = &result->failure;
    struct replay replay = usual_replay(run, 0);
    *diagnosis = (struct diagnosis){.result = result, .prefix = *result->trace, .traces = 1};
    replay.pass = (enum replayed_pass)failure->timed_pass;
    if (replay.pass == PASS_TIMED) {
        replay.job = (struct job){.level = CHECK_PLACEMENT, .unguarded = true};
    } else if (replay.pass == PASS_FIRST) {
        replay.checks = replay.job.use_checker = failure->fault.stage == STAGE_CHECKER;
        diagnosis->prefix.count =
            failure->fault.request == NO_BLOCK ? 1 : failure->fault.request + 1;
    }
    diagnosis->replay = replay;
}

static void diagnosis_close(struct diagnosis *diagnosis)
{
    cause_free(&diagnosis->cause);
    recording_free(&diagnosis->recording);
    trace_free(&diagnosis->shortest);
}

/* The watched build is given only so many steps. In the other, that loop came to an end. */
static void doubt_loop(struct cause *cause, const struct trace *trace)
{
    if (cause->request != trace->count - 1) {
        cause_free(cause);
        return;
    }
    free(cause->summary);
    free(cause->account);
    cause->summary = must_format("%s goes round a loop many thousands of times in one request",
                                 cause->place.function);
    cause->account = NULL;
}

static bool shows_failure(const struct recording *recording)
{
    enum fault_kind kind = recording->fault.kind;
    return recording->call_count > 0 && kind != FAULT_NONE && kind != FAULT_TIMEOUT &&
           kind != FAULT_TAMPERED;
}

/* False, leaving the cause as it was, if the unoptimized build shows none on that trace. */
static bool examine(struct explainer *explainer, struct diagnosis *diagnosis,
                    const struct trace *trace)
{
    struct recording recording = record(&diagnosis->replay, trace);
    const struct fault *fault = &diagnosis->result->failure.fault;
    struct cause cause = {0};
    /* If it gets past an mm_init that failed, whatever stops it later is another matter. */
    bool is_other = fault->kind == FAULT_INIT_FAILED && recording.fault.stage != STAGE_INIT;
    if (!is_other && shows_failure(&recording))
        cause = find_cause(&explainer->source, &explainer->rules, &recording);
    else if (trace == &diagnosis->shortest && !diagnosis->cause.kind &&
             (is_other || recording.fault.kind == FAULT_NONE))
        cause = find_undefined(&explainer->source, &recording, fault);
    if (cause.kind == CAUSE_ENDLESS_LOOP && !are_alike(&recording.fault, fault))
        doubt_loop(&cause, trace);
    diagnosis->has_passed = is_other || recording.fault.kind == FAULT_NONE;
    if (!cause.kind) {
        recording_free(&recording);
        return false;
    }
    cause_free(&diagnosis->cause);
    recording_free(&diagnosis->recording);
    diagnosis->recording = recording;
    diagnosis->cause = cause;
    return true;
}

/* Where the whole trace goes wrong. The driver finds a changed payload only at some later call. */
static void note_damage(const struct diagnosis *diagnosis)
{
    struct failure *failure = &diagnosis->result->failure;
    const struct cause *cause = &diagnosis->cause;
    if (failure->timed_pass || cause->request == NO_BLOCK)
        return;
    char *message = failure->fault.kind == FAULT_PAYLOAD_CHANGED &&
                            diagnosis->recording.trace == &diagnosis->prefix
                        ? describe_payload_write(&diagnosis->recording, diagnosis->result->name)
                        : NULL;
    if (message) {
        free(failure->message);
        failure->message = message;
    }
    failure->bad_line = diagnosis->prefix.requests[cause->request].line;
    failure->bad_word =
        cause->word - HEAP_START < diagnosis->recording.heap_end - HEAP_START + HEAP_CHUNK
            ? cause->word
            : 0;
}

static bool is_gradual(const struct run *run, const struct fault *fault)
{
    return fault->kind == FAULT_OUT_OF_MEMORY && fault->request != NO_BLOCK && fault->detail > 0 &&
           (uint64_t)fault->detail < run->supervisor.limits.heap_limit &&
           fault->heap_bytes > (uint64_t)fault->detail / 4;
}

static void explain_full_heap(struct explainer *explainer, struct diagnosis *diagnosis,
                              const struct allowance *allowance)
{
    const struct fault *fault = &diagnosis->result->failure.fault;
    struct cause *cause = &diagnosis->cause;
    enum cause_kind kind;
    allow(&diagnosis->replay, allowance->glance + allowance->shrinking);
    diagnosis->shortest = find_wasteful_trace(&explainer->source, &explainer->layout,
                                              &diagnosis->replay, &diagnosis->prefix, &kind);
    allow(&diagnosis->replay, allowance->telling);
    if (diagnosis->shortest.path) {
        diagnosis->recording = record(&diagnosis->replay, &diagnosis->shortest);
        *cause = find_waste(&explainer->source, &explainer->layout, &diagnosis->recording, kind);
    }
    if (!cause->kind) {
        trace_free(&diagnosis->shortest);
        diagnosis->shortest = (struct trace){0};
        *cause = (struct cause){
            CAUSE_HEAP_FULL,
            .summary = must_copy("the heap ran out, and no one mistake was found to blame")};
    }
    append(&cause->account, "%sIn %s, the heap grew to %s for at most %s of payload.",
           cause->account ? " " : "", diagnosis->result->name, size_text(fault->heap_bytes).text,
           size_text(peak_until(&diagnosis->prefix, diagnosis->prefix.count)).text);
}

/* Without the unoptimized build's evidence, a crash inside mm.c still has its line. */
static void admit_ignorance(struct explainer *explainer, struct diagnosis *diagnosis)
{
    const struct run *run = explainer->run;
    const struct failure *failure = &diagnosis->result->failure;
    struct site sites[] = {{0, 0}, {(uint32_t)failure->fault.pc + 1, 0}};
    struct place place =
        place_of_site(&explainer->source, &(struct recording){.sites = sites, .site_count = 2},
                      failure->fault.pc && is_global(failure->fault.pc));
    bool is_own = place.line && strcmp(place.file, file_name(run->info->source)) == 0;
    diagnosis->cause = (struct cause){
        .kind = CAUSE_UNKNOWN,
        .place = is_own ? place : (struct place){0},
        .summary = is_own
                       ? must_format("%s crashed, for a reason that was not found", place.function)
                       : must_copy("the reason for this failure was not found"),
        .account =
            diagnosis->has_passed
                ? must_copy("An unoptimized build of the same file does not fail in this way.")
                : must_format("It was not followed, since %s.", why_unrecorded(run)),
    };
}

static void study(struct explainer *explainer, struct diagnosis *diagnosis,
                  const struct allowance *allowance)
{
    struct replay *replay = &diagnosis->replay;
    allow(replay, allowance->shrinking + allowance->telling);
    diagnosis->shortest =
        find_shortest(replay, &diagnosis->prefix, &diagnosis->result->failure.fault,
                      deadline_after(replay->run, allowance->shrinking));
    allow(replay, allowance->telling);
    bool is_examined =
        diagnosis->shortest.path && examine(explainer, diagnosis, &diagnosis->shortest);
    if (is_examined && diagnosis->shortest.count == diagnosis->prefix.count)
        note_damage(diagnosis);
    if (!diagnosis->cause.kind)
        admit_ignorance(explainer, diagnosis);
}

static bool is_same_cause(const struct cause *a, const struct cause *b)
{
    return a->kind && a->kind == b->kind && a->kind != CAUSE_UNKNOWN &&
           a->place.line == b->place.line;
}

static struct diagnosis *find_same(const struct explainer *explainer, const struct cause *cause)
{
    for (size_t i = 0; i < explainer->count; i++)
        if (is_same_cause(&explainer->distinct[i].cause, cause))
            return &explainer->distinct[i];
    return NULL;
}

static void name_cause(const struct diagnosis *diagnosis)
{
    struct failure *failure = &diagnosis->result->failure;
    const struct cause *cause = &diagnosis->cause;
    failure->cause_kind = cause_kind_name(cause->kind);
    failure->summary = must_copy(cause->summary);
    if (cause->place.line) {
        failure->function = must_copy(cause->place.function);
        failure->source = must_format("%s:%u", cause->place.file, cause->place.line);
    }
}

/* Prints the first lines that the submission's own checker does, when it first objects. */
static void print_objection(FILE *out, const struct diagnosis *diagnosis)
{
    struct replay replay = diagnosis->replay;
    if (!replay.run->info->has_checker || replay.pass != PASS_FIRST ||
        replay.job.level < CHECK_PAYLOADS || !diagnosis->shortest.path)
        return;
    replay.checks = MAX_CHECKS;
    replay.keeps_output = true;
    allow(&replay, later_allowance.telling);
    struct recording recording = record(&replay, &diagnosis->shortest);
    bool was_quiet = false;
    for (uint32_t i = 0; i < recording.call_count; i++) {
        const struct call *call = &recording.calls[i];
        bool objects = i + 1 == recording.call_count && recording.fault.stage == STAGE_CHECKER &&
                       recording.fault.kind != FAULT_TIMEOUT;
        if (call->stage != STAGE_CHECKER)
            continue;
        if (call->output && (objects || was_quiet)) {
            fprintf(out, "After request %u, your mm_checkheap printed:\n", call->request + 1);
            const char *line = call->output;
            for (int shown = 0; shown < CHECKER_LINES && *(line += strspn(line, "\n")); shown++)
                line = print_cut_line(out, "  | ", line, 1);
            break;
        }
        if (objects && diagnosis->cause.kind != CAUSE_CHECKER)
            fprintf(out, "Your mm_checkheap first fails after request %u.\n", call->request + 1);
        was_quiet |= !call->output;
    }
    recording_free(&recording);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_taken(const char *path, const struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++)
        if (is_same_file(path, result->traces[i].trace->path) ||
            is_same_file(path, result->traces[i].failure.reproducer))
            return true;
    return false;
}

/* As when a reproducer is replayed. */
static bool is_saved_already(const struct diagnosis *diagnosis, const char *path)
{
    const struct trace *input = diagnosis->result->trace;
    return diagnosis->shortest.count == input->count && is_same_file(path, input->path);
}

/* Neither an input nor another reproducer. The caller frees it. */
static char *choose_path(const struct diagnosis *diagnosis, const struct result *result)
{
    const char *folder = diagnosis->replay.run->settings.failure_folder;
    const char *name = file_name(diagnosis->result->trace->path);
    int length = (int)(strlen(name) - (ends_with(name, ".rep") ? strlen(".rep") : 0));
    char *path = must_format("%s/%.*s.rep", folder, length, name);

    for (unsigned copy = 2; !is_saved_already(diagnosis, path) && is_taken(path, result); copy++) {
        free(path);
        path = must_format("%s/%.*s-%u.rep", folder, length, name, copy);
    }
    return path;
}

/* The caller frees it. */
static char *make_command(const struct replay *replay, const char *path)
{
    const struct run *run = replay->run;
    uint64_t limit = run->supervisor.limits.heap_limit;
    char *shown =
        must_format("%s%s", run->settings.failure_prefix ? run->settings.failure_prefix : "", path);
    char *command = shell_word(run->settings.driver), *file = shell_word(shown);
    if (run->settings.level == CHECK_PLACEMENT)
        append(&command, " -d 0");
    if (is_sparse(limit))
        append(&command, " --huge");
    else if (limit != (uint64_t)LAB_HEAP_LIMIT_MIB << 20)
        append(&command, " --heap-limit %" PRIu64, limit);
    append(&command, " %s %s", replay->pass == PASS_FIRST ? "--story" : "-f", file);
    free(shown);
    free(file);
    return command;
}

/* With no header, request N is on line N. */
static void save_shortest(FILE *out, const struct diagnosis *diagnosis, const struct result *result)
{
    const struct trace *trace = &diagnosis->shortest;
    char *path = choose_path(diagnosis, result);
    if (!is_saved_already(diagnosis, path) &&
        !(make_folders(diagnosis->replay.run->settings.failure_folder) &&
          trace_save(path, trace, DIALECT_HEADERLESS, NULL))) {
        fprintf(out, "A short trace cannot be saved as %s: %s\n", path, strerror(errno));
        free(path);
        return;
    }
    char *command = make_command(&diagnosis->replay, path);
    int columns =
        fprintf(out, "See it happen, in %u request%s:", trace->count, plural(trace->count));
    fprintf(out, "%s%s\n", columns + 1 + text_columns(command) > REPORT_COLUMNS ? "\n  " : " ",
            command);
    diagnosis->result->failure.reproducer = path;
    free(command);
}

static void write_explanation(struct explainer *explainer, const struct diagnosis *diagnosis)
{
    struct failure *failure = &diagnosis->result->failure;
    struct text_stream text;
    FILE *out = text_open(&text);
    print_cause(out, &explainer->source, &diagnosis->recording, &diagnosis->cause);
    print_objection(out, diagnosis);
    print_advice(out, &diagnosis->cause);
    if (diagnosis->shortest.path)
        save_shortest(out, diagnosis, explainer->result);
    failure->explanation = text_close(&text);
    failure->explanation[strlen(failure->explanation) - 1] = '\0';
    failure->detail = describe_detail(&explainer->source, &explainer->layout, &diagnosis->recording,
                                      &diagnosis->cause);
}

/* A glance at the whole trace finds where it does its damage, and whether the cause is a known one.
 */
static void explain(struct explainer *explainer, struct trace_result *trace)
{
    const struct allowance *allowance = explainer->count ? &later_allowance : &first_allowance;
    struct diagnosis *diagnosis = &explainer->distinct[explainer->count];
    diagnosis_open(diagnosis, explainer->run, trace);
    allow(&diagnosis->replay, allowance->glance);
    if (is_gradual(explainer->run, &trace->failure.fault)) {
        explain_full_heap(explainer, diagnosis, allowance);
    } else {
        if (examine(explainer, diagnosis, &diagnosis->prefix))
            note_damage(diagnosis);
        if (!find_same(explainer, &diagnosis->cause))
            study(explainer, diagnosis, allowance);
    }
    name_cause(diagnosis);

    struct diagnosis *same = find_same(explainer, &diagnosis->cause);
    if (!same) {
        write_explanation(explainer, diagnosis);
        explainer->count++;
        return;
    }
    const struct failure *first = &same->result->failure;
    same->traces++;
    trace->failure.same_as = same->result->name;
    if (first->reproducer && strcmp(first->kind, trace->failure.kind) == 0)
        trace->failure.reproducer = must_copy(first->reproducer);
    diagnosis_close(diagnosis);
}

static bool needs_explaining(const struct trace_result *trace)
{
    return has_failure(trace) && trace->failure.fault.kind != FAULT_TIMEOUT &&
           trace->failure.fault.kind != FAULT_NOT_SPARSE && !trace->failure.summary;
}

/* Roughly how many requests must be followed. A full heap is most often a symptom. */
static uint64_t difficulty_of(const struct run *run, const struct trace_result *trace)
{
    const struct failure *failure = &trace->failure;
    uint64_t requests = failure->timed_pass                  ? 2 * (uint64_t)trace->trace->count
                        : failure->fault.request == NO_BLOCK ? 0
                                                             : failure->fault.request;
    return requests + (is_gradual(run, &failure->fault) + 2 * (trace->outcome != OUTCOME_FAILED)) *
                          (uint64_t)MAX_REQUESTS;
}

static struct trace_result *easiest_left(const struct explainer *explainer)
{
    struct trace_result *easiest = NULL;
    for (size_t i = 0; i < explainer->result->trace_count; i++) {
        struct trace_result *trace = &explainer->result->traces[i];
        if (needs_explaining(trace) && (!easiest || difficulty_of(explainer->run, trace) <
                                                        difficulty_of(explainer->run, easiest)))
            easiest = trace;
    }
    return easiest;
}

static unsigned doubt_of(const struct diagnosis *diagnosis)
{
    enum cause_kind kind = diagnosis->cause.kind;
    return is_symptom(kind) + (kind == CAUSE_WRONG_WORD_READ) + 2 * (kind >= CAUSE_CHECKER) +
           (diagnosis->result->outcome != OUTCOME_FAILED);
}

/* One mistake may show in several ways, and a function is likelier the more traces lead to it. */
static unsigned count_votes(const struct explainer *explainer, const struct diagnosis *diagnosis)
{
    const char *function = diagnosis->result->failure.function;
    unsigned votes = 0;
    for (const struct diagnosis *other = explainer->distinct;
         function && other < explainer->distinct + explainer->count; other++)
        if (other->result->failure.function && doubt_of(other) <= doubt_of(diagnosis) &&
            strcmp(other->result->failure.function, function) == 0)
            votes += other->traces;
    return votes;
}

static uint32_t length_of(const struct diagnosis *diagnosis)
{
    return diagnosis->shortest.path ? diagnosis->shortest.count : UINT32_MAX;
}

/* A mistake comes before a symptom; then the votes count, and then how few requests show it. */
static bool comes_before(const struct explainer *explainer, const struct diagnosis *a,
                         const struct diagnosis *b)
{
    unsigned votes_a = count_votes(explainer, a), votes_b = count_votes(explainer, b);
    if (doubt_of(a) != doubt_of(b))
        return doubt_of(a) < doubt_of(b);
    return votes_a != votes_b ? votes_a > votes_b : length_of(a) < length_of(b);
}

void explain_failures(struct run *run, struct result *result)
{
    int64_t deadline_ns = deadline_after(run, SECONDS_IN_ALL);
    struct explainer explainer = {
        .run = run,
        .result = result,
        .source = {.binary = &run->binary},
        .layout = learn_layout(run),
        .distinct = must_calloc(result->trace_count, sizeof *explainer.distinct),
    };
    size_t done = 0;
    explainer.rules = learn_rules(&explainer.source, run, explainer.layout);
    for (struct trace_result *trace; (trace = easiest_left(&explainer)) &&
                                     (explainer.count == 0 || effort_ns(run) < deadline_ns);) {
        report_progress(run, "explaining", (double)done++ / (double)result->trace_count);
        explain(&explainer, trace);
    }
    const struct diagnosis *first = explainer.distinct;
    for (size_t i = 0; i < explainer.count; i++)
        if (comes_before(&explainer, &explainer.distinct[i], first))
            first = &explainer.distinct[i];
    if (explainer.count > 0)
        first->result->failure.is_first = true;

    for (size_t i = 0; i < explainer.count; i++)
        diagnosis_close(&explainer.distinct[i]);
    free(explainer.distinct);
    source_free(&explainer.source);
}
