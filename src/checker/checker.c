#include "checker/checker.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "checker/misses.h"

/* The last is large, if the allocator gets through that. */
enum { SCENES = 4 };

/* If fewer corruptions than this are tried in time, the difference counts as missed. */
enum { LEAST_SAMPLE = 40 };

/* Of CPU time. The test needs about a fifth of it, unless the checker sleeps. */
#define MOST_SECONDS 1.5

struct test {
    struct supervisor supervisor;
    struct set *sets[SCENES];
    size_t set_count;
    struct trials trials;
    struct checker_result *result;
};

static bool has_time(const struct test *test)
{
    return time_left_ns(&test->supervisor) > 0;
}

/* Returns false, for `return refuse()`. */
static bool refuse(struct test *test, const char *reason)
{
    append(&test->result->notes, "%s\n", has_time(test) ? reason : "the time limit ran out");
    return false;
}

static bool open_sets(struct test *test)
{
    for (uint64_t seed = 0; seed < SCENES && has_time(test); seed++) {
        struct set *set =
            seed == SCENES - 1 ? set_open(&test->supervisor, seed, SCENE_LARGE) : NULL;
        if (!set)
            set = set_open(&test->supervisor, seed, SCENE_SMALL);
        if (set)
            test->sets[test->set_count++] = set;
    }
    return test->set_count > 0 ||
           refuse(test,
                  "the allocator fails on a few hundred plain mallocs and frees, so there "
                  "is no sound heap to corrupt");
}

static bool allows_sound_heap(struct test *test, enum verdict verdict)
{
    if (verdict == VERDICT_OBJECTED)
        return refuse(test, "mm_checkheap objects to a sound heap, so its objections mean nothing");
    return verdict != VERDICT_CRASHED ||
           refuse(test, "mm_checkheap crashes or hangs on a sound heap");
}

static bool allows_sound_heaps(struct test *test)
{
    bool allowed = true;
    for (size_t i = 0; i < test->set_count && allowed; i++) {
        char *output = NULL;
        allowed = allows_sound_heap(test, ask_about_sound_heap(test->sets[i], &output));
        if (output)
            append(&test->result->notes, "it printed: %s", output);
        free(output);
    }
    return allowed;
}

static bool plan_trials(struct test *test)
{
    struct random random = {0};
    for (size_t i = 0; i < test->set_count; i++)
        add_trials(&test->trials, test->sets[i], &random);
    shuffle_trials(&test->trials, &random);
    return test->trials.count > 0 ||
           refuse(test, "the allocator relies on no metadata in the heap: nothing to corrupt");
}

static bool hold_trials(struct test *test, const struct run *run)
{
    for (size_t i = 0; i < test->trials.count && has_time(test); i++) {
        struct trial *trial = &test->trials.list[i];
        report_progress(run, "testing mm_checkheap", (double)i / (double)test->trials.count);
        trial->verdict = ask_about(trial->set, trial->change);
        if (!trial->word && !allows_sound_heap(test, trial->verdict))
            return false;
    }
    return true;
}

/* The trials are in random order, so those that were held in time are a fair sample. */
static void count_verdicts(const struct trials *trials, struct checker_result *result)
{
    uint32_t planned = 0, held = 0;
    for (size_t i = 0; i < trials->count; i++) {
        const struct trial *trial = &trials->list[i];
        if (!trial->word)
            continue;
        planned++;
        held += trial->verdict != VERDICT_UNASKED;
        result->caught += trial->verdict == VERDICT_OBJECTED;
        result->crashed += trial->verdict == VERDICT_CRASHED;
    }
    uint32_t least = planned < LEAST_SAMPLE ? planned : LEAST_SAMPLE;
    result->planted = held > least ? held : least;
    if (held < planned)
        append(&result->notes,
               "only %u of %u were tried: time ran out, or a replay went differently\n", held,
               planned);
}

/* Such a checker has the checks already, so a list of its misses would only mislead. */
static bool only_prints(const struct test *test)
{
    enum { MOST_TRIED = 8 };
    unsigned tried = 0;
    for (size_t i = 0; i < test->trials.count && tried < MOST_TRIED && !test->result->caught; i++) {
        const struct trial *trial = &test->trials.list[i];
        if (!trial->word || trial->verdict != VERDICT_SILENT)
            continue;
        if (remarks_on(trial->set, trial->change))
            return true;
        tried++;
    }
    return false;
}

static bool is_testable(struct test *test, const struct build_facts *facts)
{
    if (!facts->has_checker)
        return refuse(test, "mm_checkheap is not defined");
    return facts->has_inspected ||
           refuse(test, "the file cannot be built with instrumentation, which this test needs");
}

/* The run's limits, and this test's own. */
static struct supervisor limited(struct supervisor supervisor)
{
    int64_t limit = supervisor.cpu_used_ns + ns_of(MOST_SECONDS);
    if (!supervisor.cpu_limit_ns || limit < supervisor.cpu_limit_ns)
        supervisor.cpu_limit_ns = limit;
    supervisor.heap_limit = SCENE_HEAP_LIMIT;
    return supervisor;
}

void test_checker(struct run *run, struct result *result)
{
    struct test test = {.supervisor = limited(run->supervisor), .result = &result->checker};

    if (is_testable(&test, run->facts) && open_sets(&test) && allows_sound_heaps(&test) &&
        plan_trials(&test) && hold_trials(&test, run)) {
        count_verdicts(&test.trials, test.result);
        if (only_prints(&test))
            append(&test.result->notes,
                   "it prints about corruptions, but printing is not reporting: follow each "
                   "message with exit(1)\n");
        else
            describe_misses(&test.result->notes, &test.trials, &run->binary);
    }
    for (size_t i = 0; i < test.set_count; i++)
        set_close(test.sets[i]);
    free(test.trials.list);
    run->supervisor.cpu_used_ns = test.supervisor.cpu_used_ns;
}
