#include "worker/tasks.h"

#include <string.h>

#include "base/common.h"
#include "checker/task.h"
#include "cost/task.h"
#include "edition/adapter.h"
#include "explain/task.h"
#include "heap/memlib_driver.h"
#include "latency/task.h"
#include "replay/checked.h"
#include "replay/probes.h"
#include "replay/timed.h"
#include "view/task.h"

struct build_facts linked_facts(void)
{
    extern const char __start_submission_facts[];
    struct build_facts facts;
    memcpy(&facts, __start_submission_facts, sizeof facts);
    return facts;
}

static void open_submission(struct session *session)
{
    session->allocator = session->job.inspected ? inspected_allocator() : plain_allocator();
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
