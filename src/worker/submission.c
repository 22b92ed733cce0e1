/*
 * Joins the submission that is linked into this program to the tasks that call it.
 */
#include <string.h>

#include "compile/interface.h"
#include "memlib.h"
#include "util/util.h"
#include "worker/access_log.h"
#include "worker/audit.h"
#include "worker/checker.h"
#include "worker/cost.h"
#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/worker.h"

/*
 * Each build exports mm.h's names with its own suffix. Any may be
 * missing: files without mm_calloc or mm_checkheap are common. The linker marks the ends of the
 * sections that compile/link.c makes.
 */
#define WEAK __attribute__((weak))
#define DECLARE_SECTION(type, section)                                                             \
    WEAK extern __typeof__(type) __start_##section[], __stop_##section[];
#define DECLARE_BUILD(constant, name, suffix, ...)                                                 \
    WEAK any_function name##_init __asm__("mm_init" suffix);                                       \
    WEAK void *name##_malloc(size_t) __asm__("mm_malloc" suffix);                                  \
    WEAK void name##_free(void *) __asm__("mm_free" suffix);                                       \
    WEAK void *name##_realloc(void *, size_t) __asm__("mm_realloc" suffix);                        \
    WEAK void *name##_calloc(size_t, size_t) __asm__("mm_calloc" suffix);                          \
    WEAK any_function name##_checkheap __asm__("mm_checkheap" suffix);                             \
    DECLARE_SECTION(constructor *const, name##_constructors)                                       \
    DECLARE_SECTION(char, name##_code)                                                             \
    DECLARE_SECTION(char, name##_data)                                                             \
    DECLARE_SECTION(char, name##_zeroed)

FOR_EACH_BUILD(DECLARE_BUILD)

struct linked_build {
    any_function *init, *checkheap;
    struct allocator allocator;
    struct range code, data, zeroed;
};

#define RANGE(section)                                                                             \
    {                                                                                              \
        (uintptr_t) __start_##section, (uintptr_t)__stop_##section                                 \
    }
#define LINKED_BUILD(constant, name, ...)                                                          \
    {name##_init,                                                                                  \
     name##_checkheap,                                                                             \
     {.malloc = name##_malloc,                                                                     \
      .free = name##_free,                                                                         \
      .realloc = name##_realloc,                                                                   \
      .calloc = name##_calloc,                                                                     \
      .constructors = __start_##name##_constructors,                                               \
      .constructors_end = __stop_##name##_constructors},                                           \
     RANGE(name##_code),                                                                           \
     RANGE(name##_data),                                                                           \
     RANGE(name##_zeroed)},

static const struct linked_build builds[BUILD_COUNT] = {FOR_EACH_BUILD(LINKED_BUILD)};
static const struct linked_build *running = &builds[BUILD_PLAIN];

static bool call_init(void)
{
    return init_succeeds(running->init);
}

static bool call_checkheap(int argument)
{
    return checker_approves(running->checkheap, argument);
}

/* For a file that has no mm_realloc. The old size is unknown, but the heap's end bounds it. */
static void *move_block(void *old, size_t size)
{
    void *block = size ? running->allocator.malloc(size) : NULL;
    if (old && block) {
        size_t rest = HEAP_START + mem_heapsize() - (uintptr_t)old;
        mem_copy_range(block, old, size < rest ? size : rest);
    }
    if (old && (block || !size))
        running->allocator.free(old);
    return block;
}

struct allocator choose_build(enum build_kind build)
{
    running = &builds[build];
    if (!running->init)
        fatal("this program lacks that build of the allocator");
    struct allocator allocator = running->allocator;
    allocator.init = call_init;
    allocator.realloc = allocator.realloc ? allocator.realloc : move_block;
    allocator.checkheap = running->checkheap ? call_checkheap : NULL;
    return allocator;
}

struct range instrumented_code(void)
{
    return running->code;
}

struct range instrumented_data(void)
{
    return running->data;
}

struct range instrumented_zeroed(void)
{
    return running->zeroed;
}

struct build_info linked_info(void)
{
    WEAK extern const char __start_submission_info[];
    struct build_info info;
    memcpy(&info, __start_submission_info, sizeof info);
    return info;
}

static void open_submission(struct session *session)
{
    session->allocator = choose_build(session->job.build);
    if (!mem_open(session->job.heap_limit, !session->job.unguarded))
        fatal_errno("cannot map the simulated heap");
}

static void perform(struct session *session, enum task task, uint64_t argument)
{
    switch (task) {
    case TASK_CHECK:
        check_until(session, (uint32_t)argument);
        break;
    case TASK_RESTART:
        check_restart(session);
        break;
    case TASK_RECHECK:
        check_again(session, (uint32_t)argument);
        break;
    case TASK_PREPARE:
        prepare_simulated_heap(session, argument);
        break;
    case TASK_TIME:
        time_passes(session, (uint32_t)argument, empty_simulated_heap, PASSES_COMPARED);
        break;
    case TASK_CALL:
        perform_single_call(session, (enum call_kind)argument);
        break;
    case TASK_EXPLAIN:
        perform_explain_task(session, argument);
        break;
    case TASK_AUDIT:
        perform_audit_task(session, argument);
        break;
    case TASK_CHECKER:
        perform_checker_task(session, argument);
        break;
    case TASK_COST:
        perform_cost_task(session, argument);
        break;
    case TASK_LATENCY:
        perform_latency_task(session, argument);
        break;
    }
}

const struct worker_code submission_code = {open_submission, perform};
