#include "checker/set.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* Some hundreds of times what an implicit list needs for a scene, or a checker for its heap. */
#define MOST_SOUND_BLOCKS 5000000

/* A large scene is played a hundred times or more, which a slower allocator has no time for. */
#define MOST_BLOCKS_WHEN_LARGE 500000

/* Only for a call that sleeps or spins outside the counted code. */
#define HANG_SECONDS 0.1

/* Leaves room for a checker that prints the whole heap before it objects. */
static uint64_t hang_limit(uint64_t sound_blocks)
{
    return 4 * (sound_blocks < MOST_SOUND_BLOCKS ? sound_blocks : MOST_SOUND_BLOCKS) + 20000;
}

static struct worker *start(struct set *set)
{
    struct job job = {
        .level = CHECK_PAYLOADS,
        .inspected = true,
        .unguarded = true,
        .scratch_bytes = sizeof(struct checker_exchange),
        .extra_memory = SCENE_HEAP_LIMIT * sizeof(uintptr_t),
    };
    struct worker *worker = worker_start(set->supervisor, &set->scene.trace, job);
    worker->hang_ns = ns_of(HANG_SECONDS);
    return worker;
}

/* Whether the task was done, and finished. */
static bool perform(const struct set *set, struct worker *worker, enum checker_task task,
                    struct change change, uint64_t most_blocks)
{
    struct checker_exchange *exchange = worker->shared.scratch;
    exchange->pause = set->scene.pause;
    exchange->change = change;
    exchange->most_blocks = most_blocks;
    return worker_do(worker, TASK_CHECKER, task) && *(volatile char *)&exchange->finished;
}

static void take_survey(struct set *set, const struct worker *worker)
{
    const struct checker_exchange *exchange = worker->shared.scratch;
    uint32_t count = *(volatile const uint32_t *)&exchange->word_count;

    for (uint32_t i = 0; i < count && i < MOST_LIVE_WORDS; i++) {
        struct live_word *word = &set->words[set->word_count];
        *word = exchange->words[i];
        set->word_count += word->size > 0 && word->size <= sizeof word->value;
    }
    set->layout = must_calloc(set->scene.trace.count, sizeof *set->layout);
    memcpy(set->layout, worker->shared.pointers, set->scene.trace.count * sizeof *set->layout);
    set->heap_bytes = worker->answer.heap_bytes;
    set->scene_blocks = exchange->blocks;
}

static struct set *open_scene(struct supervisor *supervisor, struct scene scene,
                              uint64_t most_blocks)
{
    struct set *set = must_calloc(1, sizeof *set);
    set->supervisor = supervisor;
    set->scene = scene;

    struct worker *worker = start(set);
    bool surveyed = perform(set, worker, CHECKER_SURVEY, (struct change){0}, most_blocks);
    if (surveyed)
        take_survey(set, worker);
    worker_stop(worker);

    if (surveyed && !does_harm(set, (struct change){0}))
        return set;
    set_close(set);
    return NULL;
}

/* A broken realloc is common, and should not cost the checker's points too. */
struct set *set_open(struct supervisor *supervisor, uint64_t seed, enum scene_size size)
{
    uint64_t most_blocks = size == SCENE_LARGE ? MOST_BLOCKS_WHEN_LARGE : MOST_SOUND_BLOCKS;
    struct set *set = open_scene(supervisor, make_scene(seed, size, true), most_blocks);
    return set ? set : open_scene(supervisor, make_scene(seed, size, false), most_blocks);
}

static void stop_rehearsing(struct set *set)
{
    if (set->rehearser)
        worker_stop(set->rehearser);
    set->rehearser = NULL;
}

void set_close(struct set *set)
{
    stop_rehearsing(set);
    trace_free(&set->scene.trace);
    free(set->layout);
    free(set);
}

/* Once all is free, the last block starts where the first ones did, unless something is stuck. */
static bool ends_in_one_piece(const struct set *set, const uintptr_t *layout)
{
    uint32_t last = set->scene.trace.count - 1;
    for (uint32_t i = 0; i < last; i++)
        if (set->scene.trace.requests[i].size > 0 && layout[i] < layout[last])
            return false;
    return true;
}

bool does_harm(struct set *set, struct change change)
{
    if (time_left_ns(set->supervisor) <= 0)
        return false;
    if (!set->rehearser)
        set->rehearser = start(set);
    struct worker *worker = set->rehearser;

    if (perform(set, worker, CHECKER_REHEARSE, change, hang_limit(set->scene_blocks)))
        return ends_in_one_piece(set, set->layout) &&
               !ends_in_one_piece(set, (const uintptr_t *)worker->shared.pointers);
    enum fault_kind kind = worker->fault.kind;
    if (kind != FAULT_NONE)
        stop_rehearsing(set);
    return kind != FAULT_TIMEOUT;
}

static enum verdict verdict_on(struct fault fault)
{
    if (fault.kind == FAULT_TIMEOUT)
        return VERDICT_UNASKED;
    bool aborted = fault.kind == FAULT_CRASH && fault.detail == SIGABRT;
    bool reported = aborted || fault.kind == FAULT_EXIT || fault.kind == FAULT_CHECKER_OBJECTED;
    return reported ? VERDICT_OBJECTED : VERDICT_CRASHED;
}

static enum verdict ask(struct set *set, struct worker *worker, struct change change,
                        uint64_t most_blocks)
{
    if (!worker_do(worker, TASK_CHECK, set->scene.pause))
        return VERDICT_UNASKED;
    return perform(set, worker, CHECKER_ASK, change, most_blocks) ? VERDICT_SILENT
                                                                  : verdict_on(worker->fault);
}

enum verdict ask_about_sound_heap(struct set *set, char **output)
{
    struct worker *worker = start(set);
    const struct checker_exchange *exchange = worker->shared.scratch;
    enum verdict verdict = ask(set, worker, (struct change){0}, MOST_SOUND_BLOCKS);

    set->checker_blocks = exchange->blocks;
    if (verdict != VERDICT_SILENT)
        *output = output_text(&worker->output);
    worker_stop(worker);
    return verdict;
}

enum verdict ask_about(struct set *set, struct change change)
{
    stop_rehearsing(set);
    struct worker *worker = start(set);
    ((struct checker_exchange *)worker->shared.scratch)->quiet = true;
    enum verdict verdict = ask(set, worker, change, hang_limit(set->checker_blocks));
    worker_stop(worker);
    return verdict;
}

static char *listen_to(struct set *set, struct change change)
{
    struct worker *worker = start(set);
    ask(set, worker, change, hang_limit(set->checker_blocks));
    char *output = output_text(&worker->output);
    worker_stop(worker);
    return output;
}

bool remarks_on(struct set *set, struct change change)
{
    char *usual = listen_to(set, (struct change){0}), *now = listen_to(set, change);
    bool differs = now && (!usual || strcmp(usual, now) != 0);
    free(usual);
    free(now);
    return differs;
}
