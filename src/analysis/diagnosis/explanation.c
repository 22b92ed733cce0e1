/*
 * Writes a diagnosis into its trace's failure.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diagnosis/diagnosis.h"
#include "driver/driver.h"
#include "util/util.h"

/*
 * The bug is nearly always on a line that the bad call ran. Each such line gets a weight, and a
 * suspect, which is a function's neighbouring lines, has their sum.
 */

enum { MAX_SHOWN = 7, LINE_COLUMNS = 70 };

/* Debugging information gives a function a stray line of another now and then. */
enum { WIDEST_GAP = 16 };

/* Of the whole weight. Where a few lines stand out, this keeps the list to them. */
#define MIN_SHARE 0.02

struct suspect {
    struct place first; /* its least tried lines run from here to `last_line` */
    unsigned last_line;
    uint32_t earlier_calls; /* of those lines */
    double weight;
};

struct ranked_functions {
    struct suspect all[MAX_COVERED_LINES];
    size_t count;
    double weight;
};

/* Each good call that ran a line speaks for it; and most bugs show soon after they strike. */
static double weigh(const struct covered_line *line)
{
    return 1 / (pow(1.0 + line->earlier_calls, 2) * sqrt(1.0 + line->age));
}

static int by_place(const void *a, const void *b)
{
    const struct place *x = &((const struct covered_line *)a)->place;
    const struct place *y = &((const struct covered_line *)b)->place;
    int order = strcmp(x->function, y->function);
    return order ? order : (x->line > y->line) - (x->line < y->line);
}

static bool follows(const struct place *place, const struct place *last)
{
    return last && strcmp(place->function, last->function) == 0 &&
           place->line - last->line <= WIDEST_GAP;
}

static void add_line(struct suspect *suspect, const struct covered_line *line)
{
    if (!suspect->first.function || line->earlier_calls < suspect->earlier_calls) {
        suspect->first = line->place;
        suspect->earlier_calls = line->earlier_calls;
    }
    if (line->earlier_calls == suspect->earlier_calls)
        suspect->last_line = line->place.line;
    suspect->weight += weigh(line);
}

static int likeliest_first(const void *a, const void *b)
{
    const struct suspect *x = a, *y = b;
    if (x->weight != y->weight)
        return x->weight > y->weight ? -1 : 1;
    return (x->first.line > y->first.line) - (x->first.line < y->first.line);
}

/* The caller frees it. */
static struct ranked_functions *line_up(struct source *source, const struct access_log *access_log)
{
    struct ranked_functions *ranked_functions = must_calloc(1, sizeof *ranked_functions);
    struct coverage *coverage = find_coverage(source, access_log);
    const struct place *last = NULL;

    qsort(coverage->lines, coverage->count, sizeof *coverage->lines, by_place);
    for (size_t i = 0; i < coverage->count; i++) {
        const struct covered_line *line = &coverage->lines[i];
        if (!line->ran_last)
            continue;
        ranked_functions->count += !follows(&line->place, last);
        add_line(&ranked_functions->all[ranked_functions->count - 1], line);
        ranked_functions->weight += weigh(line);
        last = &line->place;
    }
    free(coverage);
    qsort(ranked_functions->all, ranked_functions->count, sizeof *ranked_functions->all,
          likeliest_first);
    return ranked_functions;
}

static bool is_among(const struct ranked_functions *ranked_functions, size_t count,
                     const char *function)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(ranked_functions->all[i].first.function, function) == 0)
            return true;
    return false;
}

static void keep_worth_telling(struct ranked_functions *ranked_functions, const char *told)
{
    size_t kept = 0;
    for (size_t i = 0; i < ranked_functions->count && kept < MAX_SHOWN; i++) {
        struct suspect suspect = ranked_functions->all[i];
        if (suspect.weight >= MIN_SHARE * ranked_functions->weight &&
            !names_function(told, suspect.first.function) &&
            !is_among(ranked_functions, kept, suspect.first.function))
            ranked_functions->all[kept++] = suspect;
    }
    ranked_functions->count = kept;
}

static bool is_line_full(const struct message *message)
{
    const char *last_break = strrchr(*message->text, '\n');
    return strlen(last_break ? last_break : *message->text) > LINE_COLUMNS;
}

/* Adds "place at mm.c:248-252; release at mm.c:208". */
static void list_suspects(const struct message *message,
                          const struct ranked_functions *ranked_functions)
{
    struct message inner = indented(message);
    for (size_t i = 0; i < ranked_functions->count; i++) {
        const struct place *first = &ranked_functions->all[i].first;
        append(message->text, "%s", i > 0 ? ";" : "");
        if (i == 0 || is_line_full(message))
            print_line(&inner, "%s", "");
        else
            append(message->text, " ");
        append(message->text, "%s at %s:%u", first->function, first->file, first->line);
        if (ranked_functions->all[i].last_line > first->line)
            append(message->text, "-%u", ranked_functions->all[i].last_line);
    }
}

void print_suspects(const struct message *message, const char *heading)
{
    if (message->traced_run->fault.kind == FAULT_TIMEOUT)
        return;
    struct ranked_functions *ranked_functions =
        line_up(message->source, &message->traced_run->access_log);
    keep_worth_telling(ranked_functions, *message->text ? *message->text : "");
    if (ranked_functions->count > 0) {
        print_line(message, "%s, likeliest first:", heading);
        list_suspects(message, ranked_functions);
    }
    free(ranked_functions);
}

/* Under watch, a checker is too slow to follow more calls than this. */
enum { MAX_CHECKS = 128 };

static bool can_check(const struct replay *replay)
{
    return replay->run->info->has_checker && !replay->timed_passes &&
           replay->job.level >= CHECK_PAYLOADS;
}

/* A replay calls the checker after its last request, so halving finds where the heap goes bad. */
static uint32_t count_until_unsound(const struct replay *replay, const struct trace *trace)
{
    enum { HANG_NS = 20000000 };
    struct replay checked = *replay;
    struct trace prefix = *trace;
    uint32_t sound = 0, unsound = trace->count;

    checked.job = (struct job){.level = CHECK_PAYLOADS, .use_checker = true};
    while (unsound - sound > 1) {
        prefix.count = sound + (unsound - sound) / 2;
        struct fault fault = replay_plainly(&checked, &prefix, HANG_NS);
        if (fault.kind == FAULT_TIMEOUT)
            break;
        if (fault.kind == FAULT_NONE)
            sound = prefix.count;
        else
            unsound = prefix.count;
    }
    return unsound;
}

struct traced_run *find_checker_failure(const struct replay *replay, const struct trace *trace)
{
    if (!can_check(replay) || !replay->run->info->has_instrumented)
        return NULL;

    struct replay_request replay_request = {
        .passes = 1, .stop = trace->count, .checks = MAX_CHECKS};
    if (trace->count >= MAX_CHECKS) {
        replay_request.stop = count_until_unsound(replay, trace);
        replay_request.checks = 2; /* the first request cannot be told from mm_init by halving */
    }
    struct traced_run *traced_run = replay_watched(replay, trace, replay_request);
    uint32_t first_bad_event = traced_run->access_log.first_bad_event.kind;
    if (traced_run->fault.stage == STAGE_CHECKER && traced_run->fault.kind != FAULT_TIMEOUT &&
        first_bad_event != EVENT_PAYLOAD_STORE && first_bad_event != EVENT_STRAY_STORE)
        return traced_run;
    free(traced_run);
    return NULL;
}

void print_checker_failure(const struct message *message, const struct backtrace *told)
{
    struct blame blame = find_blame(message->source, message->traced_run);
    struct message inner = indented(message);

    print_line(message, "in the short trace, mm_checkheap first fails after ");
    add_request_name(message, message->traced_run->fault.request);
    if (blame.backtrace.count > 0 && !backtraces_agree(&blame.backtrace, told, SIZE_MAX))
        print_blame(&inner, &blame);

    struct traced_run *call = look_back(message, message->traced_run->fault.request, 0);
    inner.traced_run = call;
    print_suspects(&inner, "if the checker is right, other suspects in that call");
    free(call);
}

static bool is_of_shortest(const struct diagnosis *diagnosis)
{
    return diagnosis->traced_run && diagnosis->traced_run->trace == &diagnosis->shortest;
}

/* The driver finds a changed payload late, so its own headline names the wrong call. */
static bool has_new_headline(const struct diagnosis *diagnosis)
{
    return diagnosis->blame.kind == BLAME_PAYLOAD_STORE && !is_of_shortest(diagnosis) &&
           diagnosis->replay.fault.kind == FAULT_PAYLOAD_CHANGED;
}

/* Without the instrumented build, a crash inside mm.c still has its line. */
static struct backtrace find_backtrace(const struct diagnosis *diagnosis, struct source *source)
{
    const struct fault *fault = &diagnosis->replay.fault;
    if (diagnosis->blame.backtrace.count > 0 || fault->pc == 0)
        return diagnosis->blame.backtrace;
    struct backtrace backtrace = backtrace_of_pc(source, NULL, fault->pc + 1, 0);
    const char *file = file_name(diagnosis->replay.run->info->source);
    if (backtrace.count > 0 && strcmp(backtrace.frames[backtrace.count - 1].file, file) != 0)
        backtrace.count = 0;
    return backtrace;
}

void name_blame(const struct diagnosis *diagnosis, struct source *source)
{
    struct failure *failure = &diagnosis->result->failure;
    struct backtrace backtrace = find_backtrace(diagnosis, source);
    if (backtrace.count > 0)
        failure->source = must_format("%s:%u", backtrace.frames[0].file, backtrace.frames[0].line);
    if (diagnosis->blame.kind != BLAME_UNKNOWN && !is_of_shortest(diagnosis))
        failure->bad_word = find_bad_word(diagnosis->traced_run, &diagnosis->blame);
    if (has_new_headline(diagnosis)) {
        free(failure->message);
        failure->message = describe_payload_store(diagnosis->traced_run, diagnosis->result->name);
    }
}

static void add_stale_globals(const struct message *message)
{
    const struct access_log *access_log = &message->traced_run->access_log;
    char *names[MAX_STALE_WORDS];
    size_t count = 0;
    for (uint32_t i = 0; i < access_log->stale_count; i++) {
        uintptr_t offset;
        char *name = find_variable(message->source, access_log->stale[i], &offset);
        size_t same = 0;
        while (name && same < count && strcmp(names[same], name) != 0)
            same++;
        if (name && same == count)
            names[count++] = name;
        else
            free(name);
    }
    for (size_t i = 0; i < count; i++) {
        append(message->text, "%s%s", i == 0 ? ": " : ", ", names[i]);
        free(names[i]);
    }
}

static void print_why_timed(const struct message *message)
{
    const struct access_log *access_log = &message->traced_run->access_log;
    if (access_log->pass <= 1) {
        print_line(message,
                   "in a timed pass, blocks and the bytes past the heap hold zeros; mm.c must not "
                   "depend on what they hold");
        return;
    }
    print_line(message, "the trace passes in a fresh process, but fails after a second mm_init");
    if (access_log->stale_count > 0) {
        print_line(message, "a global was not reset; these differ from the first time");
        add_stale_globals(message);
    }
}

static void print_why_unseen(const struct diagnosis *diagnosis, const struct message *message)
{
    if (!diagnosis->replay.run->info->has_instrumented)
        print_line(message,
                   "this file has no instrumented build, so the first bad act is not known");
    else if (is_unfinished(diagnosis))
        print_line(message, "there was no time to follow this failure on the instrumented build");
    else
        print_line(message,
                   "the instrumented build does not reproduce this failure; look for an "
                   "uninitialized local, or other undefined behavior");
}

/* The headline is what the driver saw, which may be only a consequence. */
static void print_earlier_event(const struct diagnosis *diagnosis, const struct message *message)
{
    const struct blame *blame = &diagnosis->blame;
    const struct fault *fault = &diagnosis->replay.fault;
    const struct first_bad_event *first_bad_event =
        &message->traced_run->access_log.first_bad_event;

    if (blame->kind == BLAME_PAYLOAD_STORE && !has_new_headline(diagnosis)) {
        char *store = describe_payload_store(message->traced_run, message->name);
        print_line(message, "it first went wrong at %s", store);
        free(store);
    } else if (blame->kind == BLAME_STRAY_STORE &&
               (fault->kind != FAULT_STRAY_WRITE ||
                fault->address - first_bad_event->address >= WRITTEN_WORD ||
                fault->request != blame->access->request)) {
        print_line(message, "it first went wrong when ");
        add_request_name(message, blame->access->request);
        append(message->text, " wrote outside the heap, at %s",
               address_text(first_bad_event->address).text);
    }
}

static void print_traced_run(const struct diagnosis *diagnosis, const struct message *message)
{
    if (is_of_shortest(diagnosis))
        print_line(message,
                   "this is how the short trace fails; the whole one is too slow to follow");
    print_earlier_event(diagnosis, message);
    print_blame(message, &diagnosis->blame);
    if (has_new_headline(diagnosis) &&
        diagnosis->blame.access->request != diagnosis->replay.fault.request)
        print_line(message, "the driver noticed at %s:%u", message->name,
                   diagnosis->result->failure.line);
}

static void print_plain_crash(const struct diagnosis *diagnosis, const struct message *message)
{
    struct backtrace backtrace = find_backtrace(diagnosis, message->source);
    if (backtrace.count > 0) {
        print_line(message, "it crashed at ");
        append_backtrace(message->text, &backtrace, SIZE_MAX);
    }
}

/* A timed pass is checked only when it is over, and a checker finds what an earlier call did. */
static bool ends_in_bad_call(const struct diagnosis *diagnosis)
{
    return diagnosis->is_reproduced && diagnosis->shortest.path &&
           !diagnosis->replay.timed_passes && diagnosis->replay.fault.stage != STAGE_CHECKER;
}

static void print_last_call(const struct diagnosis *diagnosis, struct message message)
{
    const struct replay *replay = &diagnosis->replay;
    const struct trace *trace = &diagnosis->shortest;
    struct traced_run *traced_run = replay_watched(replay, trace, usual_request(replay, trace, 0));
    message.traced_run = traced_run;
    print_suspects(&message, "other suspects in the call that goes wrong in the short trace");
    free(traced_run);
}

void write_explanation(const struct diagnosis *diagnosis, struct source *source,
                       const char *short_name)
{
    struct message message = {
        .source = source,
        .replay = &diagnosis->replay,
        .traced_run = diagnosis->traced_run,
        .name = is_of_shortest(diagnosis) ? short_name : diagnosis->result->name,
        .text = &diagnosis->result->failure.explanation,
    };
    if (diagnosis->replay.timed_passes &&
        (diagnosis->is_reproduced || has_stale_globals(diagnosis)))
        print_why_timed(&message);
    else if (!diagnosis->is_reproduced)
        print_why_unseen(diagnosis, &message);
    if (diagnosis->blame.kind != BLAME_UNKNOWN)
        print_traced_run(diagnosis, &message);
    else
        print_plain_crash(diagnosis, &message);

    message.traced_run = diagnosis->checker_failure;
    message.name = short_name;
    if (diagnosis->checker_failure)
        print_checker_failure(&message, &diagnosis->blame.backtrace);
    else if (ends_in_bad_call(diagnosis))
        print_last_call(diagnosis, message);
}
