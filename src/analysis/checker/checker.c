/*
 * Tests mm_checkheap by corrupting sound heaps, and says what it missed.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/checker/checker.h"
#include "util/util.h"

enum { GROUPS_SHOWN = 8 };

/* The trials with one verdict on the words that one line wrote. */
struct group {
    char *origin;
    const struct trial *first;
    unsigned count;
};

struct groups {
    struct group *list;
    size_t count;
};

static bool is_miss(const struct trial *trial)
{
    return trial->word &&
           (trial->response == RESPONSE_SILENT || trial->response == RESPONSE_CRASHED);
}

static void add_to_group(struct groups *groups, const struct trial *trial, char *origin)
{
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = &groups->list[i];
        if (group->first->response == trial->response && strcmp(group->origin, origin) == 0) {
            group->count++;
            free(origin);
            return;
        }
    }
    groups->list = make_room(groups->list, groups->count, sizeof *groups->list);
    groups->list[groups->count++] = (struct group){origin, trial, 1};
}

static struct groups group_misses(const struct trials *trials, const struct binary *binary)
{
    struct groups groups = {0};
    uintptr_t *writers = must_calloc(trials->count, sizeof *writers);
    size_t count = 0;

    for (size_t i = 0; i < trials->count; i++)
        if (is_miss(&trials->list[i]))
            writers[count++] = trials->list[i].word->writer;
    struct places *places = find_places(binary, writers, count);
    for (size_t i = 0, next = 0; i < trials->count; i++)
        if (is_miss(&trials->list[i]))
            add_to_group(&groups, &trials->list[i], describe_places(&places[next++]));
    free_places(places, count);
    free(writers);
    return groups;
}

static int commonest_first(const void *a, const void *b)
{
    const struct group *x = a, *y = b;
    if (x->count != y->count)
        return x->count > y->count ? -1 : 1;
    return (x->first > y->first) - (x->first < y->first);
}

static void describe_group(char **notes, const struct group *group)
{
    const struct trial *trial = group->first;
    append(notes, "%s %u: the word written at %s, changed from %#" PRIx64 " to %#" PRIx64 "%s\n",
           trial->response == RESPONSE_SILENT ? "missed" : "crashed or hung on", group->count,
           group->origin, trial->word->value, trial->word->value ^ trial->change.flipped_bits,
           group->count > 1 ? ", for one" : "");
}

void describe_misses(char **notes, const struct trials *trials, const struct binary *binary)
{
    struct groups groups = group_misses(trials, binary);
    unsigned unshown = 0;

    if (groups.count > 0)
        qsort(groups.list, groups.count, sizeof *groups.list, commonest_first);
    for (size_t i = 0; i < groups.count; i++) {
        if (i < GROUPS_SHOWN)
            describe_group(notes, &groups.list[i]);
        else
            unshown += groups.list[i].count;
        free(groups.list[i].origin);
    }
    if (unshown > 0)
        append(notes, "and %u more\n", unshown);
    free(groups.list);
}

/* The last is large, if the allocator gets through that. */
enum { WORKLOADS = 4 };

/* If fewer corruptions than this are tried in time, the difference counts as missed. */
enum { MIN_SAMPLE = 40 };

/* Of CPU time. The test needs about a fifth of it, unless the checker sleeps. */
#define MAX_SECONDS 1.5

struct test {
    struct supervisor *supervisor;
    struct limits limits;
    struct test_heap *heaps[WORKLOADS];
    size_t set_count;
    struct trials trials;
    struct checker_result *result;
};

static bool has_time(const struct test *test)
{
    return time_left_ns(test->supervisor, test->limits) > 0;
}

/* Returns false, for `return refuse()`. */
static bool refuse(struct test *test, const char *reason)
{
    append(&test->result->notes, "%s\n", has_time(test) ? reason : "the time limit ran out");
    return false;
}

static bool open_sets(struct test *test)
{
    for (uint64_t seed = 0; seed < WORKLOADS && has_time(test); seed++) {
        struct test_heap *heap =
            seed == WORKLOADS - 1
                ? test_heap_open(test->supervisor, test->limits, seed, WORKLOAD_LARGE)
                : NULL;
        if (!heap)
            heap = test_heap_open(test->supervisor, test->limits, seed, WORKLOAD_SMALL);
        if (heap)
            test->heaps[test->set_count++] = heap;
    }
    return test->set_count > 0 ||
           refuse(test,
                  "the allocator fails on a few hundred plain mallocs and frees, so there "
                  "is no sound heap to corrupt");
}

static bool allows_sound_heap(struct test *test, enum response response)
{
    if (response == RESPONSE_OBJECTED)
        return refuse(test, "mm_checkheap objects to a sound heap, so its objections mean nothing");
    return response != RESPONSE_CRASHED ||
           refuse(test, "mm_checkheap crashes or hangs on a sound heap");
}

static bool allows_sound_heaps(struct test *test)
{
    bool allowed = true;
    for (size_t i = 0; i < test->set_count && allowed; i++) {
        char *output = NULL;
        allowed = allows_sound_heap(test, ask_about_sound_heap(test->heaps[i], &output));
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
        add_trials(&test->trials, test->heaps[i], &random);
    shuffle_trials(&test->trials, &random);
    return test->trials.count > 0 ||
           refuse(test, "the allocator relies on no metadata in the heap: nothing to corrupt");
}

static bool hold_trials(struct test *test, const struct run *run)
{
    for (size_t i = 0; i < test->trials.count && has_time(test); i++) {
        struct trial *trial = &test->trials.list[i];
        report_progress(run, "testing mm_checkheap", (double)i / (double)test->trials.count);
        trial->response = ask_about(trial->heap, trial->change);
        if (!trial->word && !allows_sound_heap(test, trial->response))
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
        held += trial->response != RESPONSE_UNASKED;
        result->caught += trial->response == RESPONSE_OBJECTED;
        result->crashed += trial->response == RESPONSE_CRASHED;
    }
    uint32_t least = planned < MIN_SAMPLE ? planned : MIN_SAMPLE;
    result->planted = held > least ? held : least;
    if (held < planned)
        append(&result->notes,
               "only %u of %u were tried: time ran out, or a replay went differently\n", held,
               planned);
}

/* Such a checker has the checks already, so a list of its misses would only mislead. */
static bool only_prints(const struct test *test)
{
    enum { MAX_TRIED = 8 };
    unsigned tried = 0;
    for (size_t i = 0; i < test->trials.count && tried < MAX_TRIED && !test->result->caught; i++) {
        const struct trial *trial = &test->trials.list[i];
        if (!trial->word || trial->response != RESPONSE_SILENT)
            continue;
        if (remarks_on(trial->heap, trial->change))
            return true;
        tried++;
    }
    return false;
}

static bool is_testable(struct test *test, const struct build_info *info)
{
    if (!info->has_checker)
        return refuse(test, "mm_checkheap is not defined");
    return info->has_instrumented ||
           refuse(test, "the file cannot be built with instrumentation, which this test needs");
}

void test_checker(struct run *run, struct result *result)
{
    struct test test = {
        .supervisor = &run->supervisor,
        .limits = limits_within(&run->supervisor, ns_of(MAX_SECONDS)),
        .result = &result->checker,
    };
    test.limits.heap_limit = WORKLOAD_HEAP_LIMIT;

    if (is_testable(&test, run->info) && open_sets(&test) && allows_sound_heaps(&test) &&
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
        test_heap_close(test.heaps[i]);
    free(test.trials.list);
}
