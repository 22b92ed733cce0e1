/*
 * Builds the heaps on which mm_checkheap is tested, and tries what a change to one does.
 */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/checker/checker.h"
#include "worker/heap.h"

struct workload_params {
    uint64_t ids;
    int mixing_requests, later_requests;
    uint64_t last_request_bytes;
    uint64_t max_blocks; /* a slower allocator has no time for it */
};

static const struct workload_params workloads[] = {
    [HEAP_SMALL] = {72, 48, 96, 32 << 10, MAX_SOUND_BLOCKS},
    [HEAP_LARGE] = {400, 160, 160, 512 << 10, 500000},
    [HEAP_AGED] = {400, 8000, 160, 512 << 10, MAX_SOUND_BLOCKS},
};

struct generator {
    struct builder builder;
    struct random random;
    const struct workload_params *params;
};

/* Mostly small, as in real programs, and spread over the usual size classes. */
static uint64_t pick_spread_size(struct generator *generator, unsigned doublings)
{
    return 1 + random_below(&generator->random,
                            (uint64_t)16 << random_below(&generator->random, doublings));
}

/* Slabs come of sizes that are popular, and trees of blocks that are large. */
static uint64_t pick_size(struct generator *generator)
{
    static const uint64_t popular[] = {16, 48};
    if (generator->params == &workloads[HEAP_SMALL])
        return pick_spread_size(generator, 6);
    uint64_t choice = random_below(&generator->random, COUNT_OF(popular) + 1);
    return choice < COUNT_OF(popular) ? popular[choice] : pick_spread_size(generator, 11);
}

/* Allocates a random id if it is not live. Otherwise frees it, or with `resizing` may resize it. */
static void random_request(struct generator *generator, bool resizing)
{
    uint64_t id = random_below(&generator->random, generator->params->ids);
    if (add_malloc(&generator->builder, id, pick_size(generator)))
        return;
    if (resizing && random_below(&generator->random, 3) > 0)
        add_realloc(&generator->builder, id, 2 * pick_size(generator));
    else
        add_free(&generator->builder, id);
}

static struct test_workload make_workload(struct heap_recipe recipe, bool with_realloc)
{
    const struct workload_params *params = &workloads[recipe.kind];
    struct generator generator = {
        builder_start("the checker's test", WEIGHT_NONE), {recipe.seed}, params};

    assert(params->ids > 0);
    for (uint64_t id = 0; id < params->ids; id++)
        add_malloc(&generator.builder, id, pick_size(&generator));
    for (int i = 0; i < params->mixing_requests && !recipe.is_simple; i++)
        random_request(&generator, with_realloc && recipe.kind == HEAP_AGED);
    for (uint64_t id = 0; id < params->ids; id += 2 + random_below(&generator.random, 4))
        add_free(&generator.builder, id);
    uint32_t pause = generator.builder.trace.count;

    for (int i = 0; i < params->later_requests; i++)
        random_request(&generator, with_realloc);
    for (uint64_t id = 0; id < params->ids; id++)
        add_free(&generator.builder, id);
    add_malloc(&generator.builder, 0, params->last_request_bytes);
    return (struct test_workload){builder_finish(&generator.builder), pause};
}

/* Leaves room for a checker that prints the whole heap before it objects. */
uint64_t hang_limit(uint64_t sound_blocks)
{
    return 4 * (sound_blocks < MAX_SOUND_BLOCKS ? sound_blocks : MAX_SOUND_BLOCKS) + 20000;
}

static struct worker *start(const struct test_heap *heap)
{
    struct subject within_limit = *heap->subject;
    struct job job = {
        .build = BUILD_INSTRUMENTED,
        .extra_memory = WORKLOAD_HEAP_LIMIT * sizeof(uintptr_t),
    };
    within_limit.limits.heap_limit = WORKLOAD_HEAP_LIMIT;
    return start_worker(&within_limit, &heap->workload.trace, job);
}

/* A basic block counts only as far as one side runs it many times more often than the other. */
static double count_unlike_blocks(const struct coverage *traces, const struct coverage *workload)
{
    enum { TIMES_RARER = 8, FEWEST_TO_COMPARE = 1000 };
    double blocks = 0;
    if (!traces || traces->requests < FEWEST_TO_COMPARE)
        return 0;
    for (unsigned slot = 0; slot < COVERAGE_SLOTS; slot++) {
        double there = coverage_rate(traces, slot), here = coverage_rate(workload, slot);
        blocks += fdim(there, TIMES_RARER * here) + fdim(here, TIMES_RARER * there);
    }
    return blocks;
}

static void take_metadata(struct test_heap *heap, const struct worker *worker)
{
    const struct checker_exchange *exchange = worker->shared.scratch;
    uint32_t count = *(volatile const uint32_t *)&exchange->word_count;

    for (uint32_t i = 0; i < count && i < MAX_LIVE_WORDS; i++) {
        struct live_word *word = &heap->words[heap->word_count];
        *word = exchange->words[i];
        heap->word_count += word->size > 0 && word->size <= sizeof word->value;
    }
    heap->layout = must_calloc(heap->workload.trace.count, sizeof *heap->layout);
    memcpy(heap->layout, worker->shared.pointers,
           heap->workload.trace.count * sizeof *heap->layout);
    heap->heap_bytes = worker->answer.heap_bytes;
    heap->later_blocks = exchange->later_blocks;
    heap->unlike_blocks = count_unlike_blocks(heap->subject->coverage, &exchange->coverage);
}

static struct test_heap *open_workload(struct subject *subject, struct test_workload workload,
                                       uint64_t max_blocks)
{
    struct test_heap *heap = must_calloc(1, sizeof *heap);
    heap->subject = subject;
    heap->workload = workload;

    struct worker *worker = start(heap);
    ((struct checker_exchange *)worker->shared.scratch)->pause = workload.pause;
    bool finished = perform(subject, worker, CHECKER_FIND_METADATA, max_blocks);
    if (finished)
        take_metadata(heap, worker);
    worker_stop(worker);

    if (finished && !does_harm(heap, (struct change){0}))
        return heap;
    test_heap_close(heap);
    return NULL;
}

/*
 * Keeps the words that the plain build has too. A few may differ, such as a struct's padding. False
 * if many do, for then the two builds are different allocators.
 */
static bool keep_shared_words(struct test_heap *heap)
{
    enum { WORDS_PER_DIFFERENCE = 8 };
    uint32_t found = heap->word_count;
    heap->word_count = 0;
    for (uint32_t i = 0; i < found; i++) {
        struct live_word word = heap->words[i];
        const unsigned char *plain =
            find_in_snapshot(heap->subject, heap->snapshots[AT_PAUSE], word.address, word.size);
        if (plain && memcmp(plain, &word.value, word.size) == 0)
            heap->words[heap->word_count++] = word;
    }
    return found - heap->word_count <= 1 + found / WORDS_PER_DIFFERENCE;
}

static uint32_t *words_of(const struct test_heap *heap, unsigned snapshot)
{
    return (void *)heap->snapshots[snapshot].bytes;
}

static bool is_size_or_address(const struct test_heap *heap, uint32_t value)
{
    return value <= heap->heap_bytes || -value <= heap->heap_bytes ||
           value - (uint32_t)HEAP_START <= heap->heap_bytes;
}

/* Reading a word is not enough, since a running checksum is read at each update. */
static bool is_relied_on(struct test_heap *heap, const uint32_t *word)
{
    for (const struct live_word *live = heap->words; live < heap->words + heap->word_count;
         live++) {
        const unsigned char *start =
            find_in_snapshot(heap->subject, heap->snapshots[AT_PAUSE], live->address, live->size);
        if (start < (const unsigned char *)(word + 1) &&
            (const unsigned char *)word < start + live->size)
            return does_harm(heap, (struct change){live->address, 0, live->size});
    }
    return false;
}

/* It changes at every request, is no size, offset or address, and the allocator can do without. */
static bool is_checksum(struct test_heap *heap, size_t index)
{
    bool is_plain = true;
    for (unsigned i = 0; i < SNAPSHOTS; i++) {
        if (i > 0 && words_of(heap, i)[index] == words_of(heap, i - 1)[index])
            return false;
        is_plain &= is_size_or_address(heap, words_of(heap, i)[index]);
    }
    return !is_plain && !is_relied_on(heap, &words_of(heap, AT_PAUSE)[index]);
}

/* A checksum taken after each call would notice every corruption, but no bug of the allocator's. */
static void clear_checksums(struct test_heap *heap)
{
    size_t bytes = heap->subject->heap_offset + (size_t)heap->snapshots[0].heap_bytes;
    for (size_t index = 0; index < bytes / sizeof(uint32_t); index++)
        if (is_checksum(heap, index))
            for (unsigned i = 0; i < SNAPSHOTS; i++)
                words_of(heap, i)[index] = 0;
}

static struct test_heap *open_recipe(struct subject *subject, struct heap_recipe recipe,
                                     bool with_realloc, const char **problem)
{
    uint64_t max_blocks = workloads[recipe.kind].max_blocks;
    struct test_heap *heap =
        open_workload(subject, make_workload(recipe, with_realloc), max_blocks);
    if (heap && take_snapshots(heap) && keep_shared_words(heap)) {
        clear_checksums(heap);
        return heap;
    }

    *problem = heap ? "the allocator builds another heap when its accesses are watched: look for a "
                      "variable that is read before it is set"
                    : "the allocator fails on a few hundred plain mallocs and frees, so there is "
                      "no sound heap to corrupt";
    if (heap)
        test_heap_close(heap);
    return NULL;
}

/* A broken realloc is common, and should not cost the checker's points too. */
static struct test_heap *open_sound_heap(struct subject *subject, struct heap_recipe recipe,
                                         const char **problem)
{
    struct test_heap *heap = open_recipe(subject, recipe, true, problem);
    return heap ? heap : open_recipe(subject, recipe, false, problem);
}

/*
 * While its heap is young, a file could leave out the structures that are hard to check, or keep a
 * checksum that it could not afford on the traces. Such files have 6 unlike blocks or more, and
 * most others under 3.
 */
#define MAX_UNLIKE_BLOCKS 4.5

struct test_heap *test_heap_open(struct subject *subject, struct heap_recipe recipe,
                                 const char **problem)
{
    struct test_heap *heap = open_sound_heap(subject, recipe, problem);
    if (!heap || heap->unlike_blocks <= MAX_UNLIKE_BLOCKS || recipe.is_simple)
        return heap;

    recipe.kind = HEAP_AGED;
    struct test_heap *aged = open_sound_heap(subject, recipe, problem);
    if (aged)
        test_heap_close(heap);
    return aged ? aged : heap;
}

static void stop_trial_worker(struct test_heap *heap)
{
    if (heap->trial_worker)
        worker_stop(heap->trial_worker);
    heap->trial_worker = NULL;
}

void test_heap_close(struct test_heap *heap)
{
    stop_trial_worker(heap);
    for (unsigned i = 0; i < SNAPSHOTS; i++)
        free(heap->snapshots[i].bytes);
    trace_free(&heap->workload.trace);
    free(heap->layout);
    free(heap);
}

/* Once all is free, the last block starts where the first ones did, unless something is stuck. */
static bool ends_in_one_piece(const struct test_heap *heap, const uintptr_t *layout)
{
    uint32_t last = heap->workload.trace.count - 1;
    for (uint32_t i = 0; i < last; i++)
        if (heap->workload.trace.requests[i].size > 0 && layout[i] < layout[last])
            return false;
    return true;
}

bool does_harm(struct test_heap *heap, struct change change)
{
    if (heap->subject->has_timed_out)
        return false;
    if (!heap->trial_worker)
        heap->trial_worker = start(heap);
    struct worker *worker = heap->trial_worker;
    struct checker_exchange *exchange = worker->shared.scratch;
    uint64_t max_blocks = hang_limit(heap->later_blocks);

    exchange->pause = heap->workload.pause;
    exchange->change = change;
    bool finished = perform(heap->subject, worker, CHECKER_TRY_CORRUPTION, max_blocks);
    heap->trial_blocks += exchange->blocks;
    if (finished)
        return ends_in_one_piece(heap, heap->layout) &&
               !ends_in_one_piece(heap, (const uintptr_t *)worker->shared.pointers);
    if (worker->fault.kind != FAULT_NONE)
        stop_trial_worker(heap);
    return true;
}
