#include "view/words.h"

#include "base/clock.h"
#include "inspect/writers.h"
#include "replay/worker.h"

/* The instrumented build is many times slower, and a map is still of use without its words. */
#define REPLAY_SECONDS 2.0

static bool is_sound(const struct word_list *list, const struct trace *trace)
{
    if (list->count > MOST_WORD_RUNS)
        return false;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct word_run *run = &list->runs[i];
        if ((run->width != sizeof(uint32_t) && run->width != sizeof(uint64_t)) ||
            (run->request != NO_BLOCK && run->request >= trace->count))
            return false;
    }
    return true;
}

static bool has_same_blocks(const struct worker *worker, const struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->count; i++) {
        struct extent block = snapshot->blocks[i];
        if ((uintptr_t)worker->shared.pointers[block.request] != HEAP_START + block.offset)
            return false;
    }
    return true;
}

static const char *take_list(const struct worker *worker, const struct trace *trace,
                             const struct snapshot *snapshot, struct word_list *list)
{
    const struct fault *fault = &worker->fault;
    bool got_there = !fault->kind || (fault->kind < FAULT_CRASH && fault->pc == 0 &&
                                      fault->request + 1 == snapshot->moment);
    if (fault->kind == FAULT_TIMEOUT)
        return "replaying this far with the instrumented build takes too long";
    *list = *(const struct word_list *)worker->shared.scratch;
    if (!got_there || !is_sound(list, trace) || !has_same_blocks(worker, snapshot))
        return "the instrumented build behaves differently";
    return NULL;
}

static const char *replay(struct run *run, const struct trace *trace,
                          const struct snapshot *snapshot, struct word_list *list)
{
    struct supervisor hurried = run->supervisor;
    if (time_left_ns(&hurried) > ns_of(REPLAY_SECONDS))
        hurried.deadline_ns = now_ns() + ns_of(REPLAY_SECONDS);
    struct job job = {
        .level = replay_level(run),
        .inspected = true,
        .scratch_bytes = sizeof *list,
        .extra_memory = writers_memory(hurried.heap_limit),
    };
    struct worker *worker = worker_start(&hurried, trace, job);
    *(struct word_list *)worker->shared.scratch = *list;
    worker_do(worker, TASK_VIEW, snapshot->moment);
    const char *problem = take_list(worker, trace, snapshot, list);
    worker_stop(worker);
    return problem;
}

struct words find_words(struct run *run, const struct history *history,
                        const struct snapshot *snapshot, struct window window)
{
    struct words words = {.list = {.from = window.from, .to = window.to, .marked = window.marked}};
    if (!run->facts->has_inspected)
        words.problem = "there is no instrumented build of this allocator";
    else if (run->supervisor.in_process)
        words.problem = "the instrumented build is not run under a debugger";
    else
        words.problem = replay(run, history->trace, snapshot, &words.list);
    if (words.problem)
        words.list = (struct word_list){0};

    uintptr_t pcs[MOST_WORD_RUNS];
    for (uint32_t i = 0; i < words.list.count; i++)
        pcs[i] = words.list.runs[i].pc;
    words.places = find_places(&run->binary, pcs, words.list.count);
    return words;
}

void words_free(struct words *words)
{
    free_places(words->places, words->list.count);
}
