/*
 * Tests mm_checkheap: shows it sound and corrupt heaps in random order, and credits it for each
 * corruption at which it does something that it does for no sound heap.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/checker/checker.h"
#include "config.h"

/* The last is large, if the allocator gets through that. */
enum { HEAPS = 4 };

/* The argument may be a level of detail, at which 0 checks nothing. The first wins a tie. */
static const struct mode modes[] = {
    {BUILD_INSTRUMENTED, 0}, {BUILD_INSTRUMENTED, 1}, {BUILD_DEBUG, 0}, {BUILD_DEBUG, 1}};

/* After this many basic blocks, a mode is shown only the sound heaps that remain. */
#define MAX_WORK_PER_MODE 50000000

/* If fewer corruptions than this were shown by then, the difference counts as missed. */
enum { MIN_SAMPLE = 40 };

/*
 * A true objection to a sound heap lasts from one request to the next, and so does a dump's choice
 * of lines. One that depends on chance, or on a hash of the heap, comes and goes.
 */
enum { MAX_FAILURES_GONE = 1, MAX_SITES_GONE = 2 };

/* A heap is shown before the trials, to measure the checker, and each snapshot among them. */
enum { BEFOREHAND = SNAPSHOTS, SOUND_RESPONSES };

/* How the checker did in one mode. */
struct checker_attempt {
    struct mode mode;
    struct response sound[HEAPS * SOUND_RESPONSES]; /* heap by heap */
    struct response *responses;                     /* by trial, for the corruptions */
    uint64_t work;
    char *disagreement; /* the first sound heap that it did not accept, in words; or NULL */

    bool fails_erratically, prints_erratically;
    enum checker_verdict *verdicts;
    uint32_t shown, caught, crashed, unclear;
    double share; /* of the credit */
};

struct test {
    struct subject subject;
    struct test_heap *heaps[HEAPS];
    size_t heap_count;
    struct trials trials;
    struct checker_attempt attempts[COUNT_OF(modes)];
    size_t attempt_count;
};

/*
 * A checker that does not accept a sound heap.
 */

static struct short_text mode_text(struct mode mode)
{
    struct short_text call;
    snprintf(call.text, sizeof call.text, "mm_checkheap(%d)%s", mode.argument,
             mode.build == BUILD_DEBUG ? " under DEBUG" : "");
    return call;
}

/* The last lines, since a dump may come before the complaint. */
static void quote_output(char **notes, const char *output)
{
    enum { LINES_QUOTED = 3 };
    const char *start = output + strlen(output);
    for (int lines = 0; start > output && lines < LINES_QUOTED;)
        lines += --start > output && start[-1] == '\n' && *start != '\n';
    for (int length; *start; start += length + (start[length] != '\0')) {
        length = (int)strcspn(start, "\n");
        if (length > 0)
            append(notes, "  | %.*s\n", length, start);
    }
}

static void note_disagreement(struct checker_attempt *attempt, struct question question,
                              const struct response *response)
{
    char **notes = &attempt->disagreement;
    if (*notes)
        return;
    if (response->ending == ENDING_CRASHED)
        append(notes, "%s crashes or hangs on a heap that is not corrupt\n",
               mode_text(attempt->mode).text);
    else
        append(notes,
               "%s and the allocator disagree: it objects to a heap\n"
               "just as the allocator left it, so one of them has a bug\n",
               mode_text(attempt->mode).text);
    if (response->exit_pc) {
        struct places *places =
            find_places(&question.heap->subject->run->binary, &response->exit_pc, 1);
        char *place = describe_places(places);
        append(notes, "  it exits at %s\n", place);
        free(place);
        free_places(places, 1);
    }
    char *output = listen_to(question, attempt->mode, hang_limit(response->blocks));
    if (output)
        quote_output(notes, output);
    free(output);
}

/*
 * Asking.
 */

/* A heap, and what the checker makes of it in each mode. */
struct tried_heap {
    struct test_heap *heap;
    struct response responses[COUNT_OF(modes)];
    unsigned complaints;
};

static struct tried_heap try_heap(struct test *test, struct heap_recipe recipe,
                                  const char **problem)
{
    struct tried_heap candidate = {.heap = test_heap_open(&test->subject, recipe, problem)};
    struct worker *worker = NULL;
    for (size_t i = 0; candidate.heap && i < test->attempt_count; i++) {
        struct response *response = &candidate.responses[i];
        *response = ask(&worker, (struct question){candidate.heap, .snapshot = AT_PAUSE},
                        test->attempts[i].mode, MAX_SOUND_BLOCKS);
        candidate.complaints += response->site_count + (response->ending == ENDING_FAILED);
    }
    if (worker)
        worker_stop(worker);
    return candidate;
}

static bool is_silent(const struct response *response)
{
    return response->ending == ENDING_RETURNED && response->site_count == 0;
}

/* Returns the one with fewer complaints, and closes the other. */
static struct tried_heap choose_heap(struct test *test, struct tried_heap usual,
                                     struct tried_heap simple)
{
    bool replaced = simple.complaints < usual.complaints;
    struct tried_heap loser = replaced ? usual : simple;
    for (size_t i = 0; i < test->attempt_count; i++) {
        const struct response *response = &usual.responses[i];
        if (response->ending == ENDING_FAILED ||
            (!is_silent(response) && is_silent(&simple.responses[i])))
            note_disagreement(&test->attempts[i],
                              (struct question){usual.heap, .snapshot = AT_PAUSE}, response);
        free(loser.responses[i].sites);
    }
    test_heap_close(loser.heap);
    return replaced ? simple : usual;
}

/*
 * An objection to the sound heap would hide the checks that come after it. It is most often about
 * merging, so a heap that needs none may take that one's place. Whether a simple
 * workload frees two neighbours depends on the allocator, so several are tried.
 */
static bool add_heap(struct test *test, struct heap_recipe recipe, const char **problem)
{
    enum { SIMPLE_TRIES = 5 };
    struct tried_heap chosen = try_heap(test, recipe, problem);
    if (!chosen.heap)
        return false;
    recipe.is_simple = true;
    for (int i = 0; i < SIMPLE_TRIES && chosen.complaints > 0; i++, recipe.seed++) {
        struct tried_heap simple = try_heap(test, recipe, problem);
        if (simple.heap)
            chosen = choose_heap(test, chosen, simple);
    }
    for (size_t i = 0; i < test->attempt_count; i++)
        test->attempts[i].sound[test->heap_count * SOUND_RESPONSES + BEFOREHAND] =
            chosen.responses[i];
    test->heaps[test->heap_count++] = chosen.heap;
    return true;
}

/* NULL, or why there is nothing to show. */
static const char *plan_trials(struct test *test)
{
    struct random random = {test->subject.run->settings.seed};
    const char *problem = NULL;
    for (int i = 0; i < HEAPS; i++) {
        struct heap_recipe small = {.seed = random_next(&random)},
                           large = {small.seed, .kind = HEAP_LARGE};
        if ((i == HEAPS - 1 && add_heap(test, large, &problem)) || add_heap(test, small, &problem))
            add_trials(&test->trials, test->heaps[test->heap_count - 1], &random);
    }
    if (test->trials.count > 0)
        return NULL;
    return test->heap_count == 0
               ? problem
               : "the allocator relies on no metadata in the heap: nothing to corrupt";
}

static size_t heap_number(const struct test *test, const struct test_heap *heap)
{
    size_t number = 0;
    while (test->heaps[number] != heap)
        number++;
    return number;
}

static void hold_trial(struct test *test, struct worker **worker, size_t number)
{
    const struct trial *trial = &test->trials.list[number];
    size_t heap = heap_number(test, trial->question.heap);

    for (size_t i = 0; i < test->attempt_count; i++) {
        struct checker_attempt *attempt = &test->attempts[i];
        struct response *sound = &attempt->sound[heap * SOUND_RESPONSES];
        const struct response *usual = &sound[BEFOREHAND];
        if (usual->ending == ENDING_CRASHED || (trial->word && attempt->work > MAX_WORK_PER_MODE))
            continue;
        struct response *response =
            trial->word ? &attempt->responses[number] : &sound[trial->question.snapshot];
        *response = ask(worker, trial->question, attempt->mode, hang_limit(usual->blocks));
        attempt->work += response->work;
    }
}

/* Starting a process is most of the cost, so each one gets a trial from every heap. */
static size_t hold_round(struct test *test, size_t round)
{
    const struct trial *list = test->trials.list;
    struct worker *worker = NULL;
    size_t held = 0;
    for (size_t i = 0, first = 0; i < test->trials.count; i++) {
        first = list[i].question.heap == list[first].question.heap ? first : i;
        if (i - first == round) {
            hold_trial(test, &worker, i);
            held++;
        }
    }
    if (worker)
        worker_stop(worker);
    return held;
}

static void hold_trials(struct test *test)
{
    const struct run *run = test->subject.run;
    size_t count = test->trials.count;

    for (size_t i = 0; i < test->attempt_count; i++) {
        test->attempts[i].responses = must_calloc(count, sizeof(struct response));
        test->attempts[i].verdicts = must_calloc(count, sizeof(enum checker_verdict));
    }
    for (size_t round = 0, held = 0; held < count && !test->subject.has_timed_out; round++) {
        report_progress(run, "testing mm_checkheap", (double)held / (double)count);
        held += hold_round(test, round);
    }
}

/*
 * Judging.
 */

static bool has_site(const struct response *response, uint64_t site)
{
    for (uint32_t i = 0; i < response->site_count; i++)
        if (response->sites[i] == site)
            return true;
    return false;
}

static bool has_site_beyond(const struct response *response, const struct response *others,
                            size_t other_count)
{
    for (uint32_t i = 0; i < response->site_count; i++) {
        size_t other = 0;
        while (other < other_count && !has_site(&others[other], response->sites[i]))
            other++;
        if (other == other_count)
            return true;
    }
    return false;
}

static bool any_ends_with(const struct response *sound, enum ending ending)
{
    for (int i = 0; i < SOUND_RESPONSES; i++)
        if (sound[i].ending == ending)
            return true;
    return false;
}

static void look_for_chance(struct checker_attempt *attempt)
{
    unsigned failures_gone = 0, sites_gone = 0;
    for (size_t at = 0; at < COUNT_OF(attempt->sound); at++) {
        const struct response *before = &attempt->sound[at], *after = before + 1;
        if (at % SOUND_RESPONSES == BEFOREHAND)
            continue;
        failures_gone += before->ending == ENDING_FAILED && after->ending != ENDING_FAILED;
        sites_gone += has_site_beyond(before, after, 1);
    }
    attempt->fails_erratically = failures_gone > MAX_FAILURES_GONE;
    attempt->prints_erratically = sites_gone > MAX_SITES_GONE;
}

static enum checker_verdict judge(const struct checker_attempt *attempt, size_t heap,
                                  const struct response *response)
{
    const struct response *sound = &attempt->sound[heap * SOUND_RESPONSES];
    if (response->ending == ENDING_UNASKED)
        return sound[BEFOREHAND].ending == ENDING_CRASHED ? VERDICT_UNCLEAR : VERDICT_NONE;
    if (!attempt->prints_erratically &&
        has_site_beyond(response, attempt->sound, COUNT_OF(attempt->sound)))
        return VERDICT_CAUGHT;
    if (response->ending == ENDING_RETURNED)
        return VERDICT_MISSED;
    if (any_ends_with(sound, response->ending))
        return VERDICT_UNCLEAR;
    if (response->ending == ENDING_CRASHED)
        return VERDICT_CRASHED;
    return attempt->fails_erratically ? VERDICT_UNCLEAR : VERDICT_CAUGHT;
}

static uint32_t count_corruptions(const struct trials *trials)
{
    uint32_t count = 0;
    for (size_t i = 0; i < trials->count; i++)
        count += trials->list[i].word != NULL;
    return count;
}

/* The trials are in random order, so those that were held are a fair sample. */
static uint32_t count_planted(const struct test *test, const struct checker_attempt *attempt)
{
    uint32_t planned = count_corruptions(&test->trials);
    uint32_t least = planned < MIN_SAMPLE ? planned : MIN_SAMPLE;
    return attempt->shown > least ? attempt->shown : least;
}

static void judge_attempt(const struct test *test, struct checker_attempt *attempt)
{
    look_for_chance(attempt);
    for (size_t i = 0; i < test->trials.count; i++) {
        const struct trial *trial = &test->trials.list[i];
        if (!trial->word)
            continue;
        enum checker_verdict verdict = attempt->verdicts[i] =
            judge(attempt, heap_number(test, trial->question.heap), &attempt->responses[i]);
        attempt->shown += verdict != VERDICT_NONE;
        attempt->caught += verdict == VERDICT_CAUGHT;
        attempt->crashed += verdict == VERDICT_CRASHED;
        attempt->unclear += verdict == VERDICT_UNCLEAR;
    }
    attempt->share = (attempt->caught + LAB_CHECKER_CRASH_CREDIT * attempt->crashed) /
                     count_planted(test, attempt);
}

/*
 * Reporting.
 */

/* A checker that is silent on some sound heaps is not dumping the others, but objecting to them. */
static void look_for_disagreement(const struct test *test, struct checker_attempt *attempt)
{
    bool is_ever_silent = false;
    for (size_t at = 0; at < COUNT_OF(attempt->sound); at++)
        is_ever_silent |= is_silent(&attempt->sound[at]);

    for (size_t at = 0; at < COUNT_OF(attempt->sound); at++) {
        const struct response *response = &attempt->sound[at];
        unsigned snapshot = at % SOUND_RESPONSES == BEFOREHAND ? AT_PAUSE : at % SOUND_RESPONSES;
        struct question question = {test->heaps[at / SOUND_RESPONSES], .snapshot = snapshot};
        if (response->ending == ENDING_FAILED || response->ending == ENDING_CRASHED ||
            (is_ever_silent && response->site_count > 0))
            note_disagreement(attempt, question, response);
    }
}

static bool has_objected_in_trace(const struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++)
        if (result->traces[i].outcome == OUTCOME_CHECKER_FAILED &&
            (result->traces[i].failure.fault.kind == FAULT_CHECKER_OBJECTED ||
             has_quit(result->traces[i].failure.fault)))
            return true;
    return false;
}

/* The mode that lost may be the one that the student meant. */
static const char *find_disagreement(struct test *test, struct checker_attempt *best,
                                     const struct result *result)
{
    look_for_disagreement(test, best);
    if (best->disagreement)
        return best->disagreement;
    for (size_t i = 0; i < test->attempt_count && best->share < LAB_CHECKER_TARGET; i++) {
        look_for_disagreement(test, &test->attempts[i]);
        if (test->attempts[i].disagreement)
            return test->attempts[i].disagreement;
    }
    return has_objected_in_trace(result)
               ? "mm_checkheap and the allocator disagree in a trace, so one of them has a bug\n"
               : NULL;
}

static void report(struct test *test, struct checker_attempt *best, struct result *result)
{
    char **notes = &result->checker.notes;
    const char *disagreement = find_disagreement(test, best, result);
    uint32_t planned = count_corruptions(&test->trials);

    result->checker.planted = count_planted(test, best);
    result->checker.caught = best->caught;
    result->checker.crashed = best->crashed;
    if (best != test->attempts)
        append(notes, "these figures are for %s\n", mode_text(best->mode).text);
    if (disagreement)
        append(notes, "%s", disagreement);
    if (best->unclear > 0)
        append(notes, "%u do not count, since it does the same for a sound heap\n", best->unclear);
    if (best->prints_erratically)
        append(notes, "its messages do not count, since they come and go on sound heaps too\n");
    if (best->shown < planned)
        append(notes, "it is slow, so it was shown only %u of %u\n", best->shown, planned);
    if (best->share == 0 && !disagreement && !result->info->has_build[BUILD_DEBUG])
        append(notes, "if it has checks under DEBUG, see that the file builds with: make debug\n");
    describe_misses(notes, &test->subject, &test->trials, best->verdicts);
}

/* NULL, or why there are no points. */
static const char *run_test(struct test *test, struct result *result)
{
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (result->info->has_build[modes[i].build])
            test->attempts[test->attempt_count++].mode = modes[i];
    const char *problem = plan_trials(test);
    if (!problem)
        hold_trials(test);
    if (test->subject.has_timed_out)
        return "the time limit ran out";
    if (problem)
        return problem;

    struct checker_attempt *best = &test->attempts[0];
    for (size_t i = 0; i < test->attempt_count; i++) {
        judge_attempt(test, &test->attempts[i]);
        if (test->attempts[i].share > best->share)
            best = &test->attempts[i];
    }
    report(test, best, result);
    return NULL;
}

static void close_test(struct test *test)
{
    for (struct checker_attempt *attempt = test->attempts;
         attempt < test->attempts + test->attempt_count; attempt++) {
        for (size_t i = 0; i < COUNT_OF(attempt->sound); i++)
            free(attempt->sound[i].sites);
        for (size_t i = 0; i < test->trials.count; i++)
            free(attempt->responses[i].sites);
        free(attempt->responses);
        free(attempt->verdicts);
        free(attempt->disagreement);
    }
    for (size_t i = 0; i < test->heap_count; i++)
        test_heap_close(test->heaps[i]);
    free(test->trials.list);
    subject_close(&test->subject);
}

void test_checker(struct run *run, struct result *result)
{
    const char *problem = NULL;
    if (!run->info->has_checker) {
        problem = "mm_checkheap is not defined";
    } else if (!run->info->has_build[BUILD_INSTRUMENTED]) {
        problem = "the file cannot be built with instrumentation, which this test needs";
    } else {
        struct test test = {.subject = subject_open(run, result->coverage)};
        problem = run_test(&test, result);
        close_test(&test);
    }
    if (problem)
        append(&result->checker.notes, "%s\n", problem);
}
