/*
 * Joins the submission that is linked into this program to the tasks that call it.
 */
#include <string.h>

#include "mm.h"
#include "util/util.h"
#include "worker/access_log.h"
#include "worker/checker.h"
#include "worker/cost.h"
#include "worker/heap.h"
#include "worker/words.h"
#include "worker/worker.h"

/*
 * A build exports mm.h's names, with a prefix if it is the instrumented one. Any may be missing:
 * files without mm_calloc or mm_checkheap are common.
 */
#define WEAK __attribute__((weak))
WEAK void *mm_calloc(size_t count, size_t size);
WEAK mm_check_result_t mm_checkheap(int lineno);
WEAK __typeof__(mm_init) instrumented_mm_init;
WEAK __typeof__(mm_malloc) instrumented_mm_malloc;
WEAK __typeof__(mm_free) instrumented_mm_free;
WEAK __typeof__(mm_realloc) instrumented_mm_realloc;
WEAK __typeof__(mm_calloc) instrumented_mm_calloc;
WEAK __typeof__(mm_checkheap) instrumented_mm_checkheap;

/* The linker marks the ends of the sections in which build/isolate.c puts the constructors. */
WEAK extern constructor *const __start_plain_constructors[], *const __stop_plain_constructors[];
WEAK extern constructor *const __start_instrumented_constructors[];
WEAK extern constructor *const __stop_instrumented_constructors[];

#if MM_EDITION == 2017
#define STARTS(init) (init())
#define APPROVES(checkheap) (checkheap(0))
#else
#define STARTS(init) (init() >= 0)
#define APPROVES(checkheap) (checkheap(0), true)
#endif

static bool plain_init(void)
{
    return STARTS(mm_init);
}

static bool plain_checkheap(void)
{
    return APPROVES(mm_checkheap);
}

static bool instrumented_init(void)
{
    return STARTS(instrumented_mm_init);
}

static bool instrumented_checkheap(void)
{
    return APPROVES(instrumented_mm_checkheap);
}

struct allocator plain_allocator(void)
{
    return (struct allocator){
        .init = plain_init,
        .malloc = mm_malloc,
        .free = mm_free,
        .realloc = mm_realloc,
        .calloc = mm_calloc,
        .checkheap = mm_checkheap ? plain_checkheap : NULL,
        .constructors = __start_plain_constructors,
        .constructors_end = __stop_plain_constructors,
    };
}

struct allocator instrumented_allocator(void)
{
    return (struct allocator){
        .init = instrumented_mm_init ? instrumented_init : NULL,
        .malloc = instrumented_mm_malloc,
        .free = instrumented_mm_free,
        .realloc = instrumented_mm_realloc,
        .calloc = instrumented_mm_calloc,
        .checkheap = instrumented_mm_checkheap ? instrumented_checkheap : NULL,
        .constructors = __start_instrumented_constructors,
        .constructors_end = __stop_instrumented_constructors,
    };
}

struct build_info linked_info(void)
{
    extern const char __start_submission_info[];
    struct build_info info;
    memcpy(&info, __start_submission_info, sizeof info);
    return info;
}

static void open_submission(struct session *session)
{
    session->allocator = session->job.instrumented ? instrumented_allocator() : plain_allocator();
    if (!session->allocator.init)
        fatal("this program has no instrumented build of the allocator");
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
    case TASK_PREPARE:
        prepare_simulated_heap(session, argument);
        break;
    case TASK_TIME:
        time_passes(session, (uint32_t)argument, empty_simulated_heap, PASSES_COMPARED);
        break;
    case TASK_CONTRACT:
        perform_probe(session, (size_t)argument);
        break;
    case TASK_EXPLAIN:
        perform_explain_task(session, argument);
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
    case TASK_VIEW:
        perform_view_task(session, argument);
        break;
    }
}

const struct worker_code submission_code = {open_submission, perform};
