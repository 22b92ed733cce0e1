/*
 * Builds the heaps on which mm_checkheap is tested, and shows them to it.
 */
#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/checker/checker.h"
#include "trace/trace.h"
#include "util/util.h"

struct workload_params {
    uint64_t ids;
    int mixing_requests, later_requests;
    uint64_t last_request_bytes;
};

static const struct workload_params scripts[] = {
    [WORKLOAD_SMALL] = {72, 48, 96, 32 << 10},
    [WORKLOAD_LARGE] = {400, 160, 160, 512 << 10},
};

struct generator {
    struct builder builder;
    struct random random;
    enum workload_size size;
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
    if (generator->size == WORKLOAD_SMALL)
        return pick_spread_size(generator, 6);
    uint64_t choice = random_below(&generator->random, COUNT_OF(popular) + 1);
    return choice < COUNT_OF(popular) ? popular[choice] : pick_spread_size(generator, 11);
}

/* Allocates a random id if it is not live. Otherwise frees it, or with `resizing` may resize it. */
static void random_request(struct generator *generator, bool resizing)
{
    uint64_t id = random_below(&generator->random, scripts[generator->size].ids);
    if (add_malloc(&generator->builder, id, pick_size(generator)))
        return;
    if (resizing && random_below(&generator->random, 3) > 0)
        add_realloc(&generator->builder, id, 2 * pick_size(generator));
    else
        add_free(&generator->builder, id);
}

struct workload make_workload(uint64_t seed, enum workload_size size, bool with_realloc)
{
    const struct workload_params *workload_params = &scripts[size];
    struct generator generator = {builder_start("the checker's test", WEIGHT_NONE), {seed}, size};

    assert(workload_params->ids > 0);
    for (uint64_t id = 0; id < workload_params->ids; id++)
        add_malloc(&generator.builder, id, pick_size(&generator));
    for (int i = 0; i < workload_params->mixing_requests; i++)
        random_request(&generator, false);
    for (uint64_t id = 0; id < workload_params->ids; id += 4)
        add_free(&generator.builder, id);
    uint32_t pause = generator.builder.trace.count;

    for (int i = 0; i < workload_params->later_requests; i++)
        random_request(&generator, with_realloc);
    for (uint64_t id = 0; id < workload_params->ids; id++)
        add_free(&generator.builder, id);
    add_malloc(&generator.builder, 0, workload_params->last_request_bytes);
    return (struct workload){builder_finish(&generator.builder), pause};
}

static bool is_live_at_pause(const struct workload *workload, uint32_t block)
{
    for (uint32_t i = block + 1; i < workload->pause; i++)
        if (workload->trace.requests[i].origin == block)
            return false;
    return workload->trace.requests[block].size > 0;
}

uint32_t pick_live_block(const struct workload *workload, uint64_t choice)
{
    uint32_t block = (uint32_t)(choice % workload->pause);
    while (!is_live_at_pause(workload, block))
        block = (block + 1) % workload->pause;
    return block;
}

/* Some hundreds of times what an implicit list needs for a workload, or a checker for its heap. */
#define MAX_SOUND_BLOCKS 5000000

/* A large workload is played a hundred times or more, which a slower allocator has no time for. */
#define MAX_BLOCKS_WHEN_LARGE 500000

/* Only for a call that sleeps or spins outside the counted code. */
#define HANG_SECONDS 0.1

/* Leaves room for a checker that prints the whole heap before it objects. */
static uint64_t hang_limit(uint64_t sound_blocks)
{
    return 4 * (sound_blocks < MAX_SOUND_BLOCKS ? sound_blocks : MAX_SOUND_BLOCKS) + 20000;
}

static struct worker *start(struct test_heap *heap)
{
    struct job job = {
        .level = CHECK_PAYLOADS,
        .build = BUILD_INSTRUMENTED,
        .unguarded = true,
        .scratch_bytes = sizeof(struct checker_exchange),
        .extra_memory = WORKLOAD_HEAP_LIMIT * sizeof(uintptr_t),
    };
    struct worker *worker =
        worker_start_within(heap->supervisor, heap->limits, &heap->workload.trace, job);
    worker->hang_ns = ns_of(HANG_SECONDS);
    return worker;
}

/* Whether the task was done, and finished. */
static bool perform(const struct test_heap *heap, struct worker *worker, enum checker_task task,
                    struct change change, uint64_t max_blocks)
{
    struct checker_exchange *exchange = worker->shared.scratch;
    exchange->pause = heap->workload.pause;
    exchange->change = change;
    exchange->max_blocks = max_blocks;
    return worker_do(worker, TASK_CHECKER, task) && *(volatile char *)&exchange->finished;
}

static void take_find_metadata(struct test_heap *heap, const struct worker *worker)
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
    heap->workload_blocks = exchange->blocks;
}

static struct test_heap *open_workload(struct supervisor *supervisor, struct limits limits,
                                       struct workload workload, uint64_t max_blocks)
{
    struct test_heap *heap = must_calloc(1, sizeof *heap);
    heap->supervisor = supervisor;
    heap->limits = limits;
    heap->workload = workload;

    struct worker *worker = start(heap);
    bool surveyed = perform(heap, worker, CHECKER_FIND_METADATA, (struct change){0}, max_blocks);
    if (surveyed)
        take_find_metadata(heap, worker);
    worker_stop(worker);

    if (surveyed && !does_harm(heap, (struct change){0}))
        return heap;
    test_heap_close(heap);
    return NULL;
}

/* A broken realloc is common, and should not cost the checker's points too. */
struct test_heap *test_heap_open(struct supervisor *supervisor, struct limits limits, uint64_t seed,
                                 enum workload_size size)
{
    uint64_t max_blocks = size == WORKLOAD_LARGE ? MAX_BLOCKS_WHEN_LARGE : MAX_SOUND_BLOCKS;
    struct test_heap *heap =
        open_workload(supervisor, limits, make_workload(seed, size, true), max_blocks);
    return heap ? heap
                : open_workload(supervisor, limits, make_workload(seed, size, false), max_blocks);
}

static void stop_rehearsing(struct test_heap *heap)
{
    if (heap->trial_worker)
        worker_stop(heap->trial_worker);
    heap->trial_worker = NULL;
}

void test_heap_close(struct test_heap *heap)
{
    stop_rehearsing(heap);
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
    if (time_left_ns(heap->supervisor, heap->limits) <= 0)
        return false;
    if (!heap->trial_worker)
        heap->trial_worker = start(heap);
    struct worker *worker = heap->trial_worker;

    if (perform(heap, worker, CHECKER_TRY_CORRUPTION, change, hang_limit(heap->workload_blocks)))
        return ends_in_one_piece(heap, heap->layout) &&
               !ends_in_one_piece(heap, (const uintptr_t *)worker->shared.pointers);
    enum fault_kind kind = worker->fault.kind;
    if (kind != FAULT_NONE)
        stop_rehearsing(heap);
    return kind != FAULT_TIMEOUT;
}

static enum response response_on(struct fault fault)
{
    if (fault.kind == FAULT_TIMEOUT)
        return RESPONSE_UNASKED;
    bool aborted = fault.kind == FAULT_CRASH && fault.detail == SIGABRT;
    bool reported = aborted || fault.kind == FAULT_EXIT || fault.kind == FAULT_CHECKER_OBJECTED;
    return reported ? RESPONSE_OBJECTED : RESPONSE_CRASHED;
}

static enum response ask(struct test_heap *heap, struct worker *worker, struct change change,
                         uint64_t max_blocks)
{
    if (!worker_do(worker, TASK_CHECK, heap->workload.pause))
        return RESPONSE_UNASKED;
    return perform(heap, worker, CHECKER_ASK, change, max_blocks) ? RESPONSE_SILENT
                                                                  : response_on(worker->fault);
}

enum response ask_about_sound_heap(struct test_heap *heap, char **output)
{
    struct worker *worker = start(heap);
    const struct checker_exchange *exchange = worker->shared.scratch;
    enum response response = ask(heap, worker, (struct change){0}, MAX_SOUND_BLOCKS);

    heap->checker_blocks = exchange->blocks;
    if (response != RESPONSE_SILENT)
        *output = output_text(&worker->output);
    worker_stop(worker);
    return response;
}

enum response ask_about(struct test_heap *heap, struct change change)
{
    stop_rehearsing(heap);
    struct worker *worker = start(heap);
    ((struct checker_exchange *)worker->shared.scratch)->quiet = true;
    enum response response = ask(heap, worker, change, hang_limit(heap->checker_blocks));
    worker_stop(worker);
    return response;
}

static char *listen_to(struct test_heap *heap, struct change change)
{
    struct worker *worker = start(heap);
    ask(heap, worker, change, hang_limit(heap->checker_blocks));
    char *output = output_text(&worker->output);
    worker_stop(worker);
    return output;
}

bool remarks_on(struct test_heap *heap, struct change change)
{
    char *usual = listen_to(heap, (struct change){0}), *now = listen_to(heap, change);
    bool differs = now && (!usual || strcmp(usual, now) != 0);
    free(usual);
    free(now);
    return differs;
}
