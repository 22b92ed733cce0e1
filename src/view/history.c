#include "view/history.h"

#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "replay/growth.h"

struct history checked_history(const struct trace_result *result)
{
    return (struct history){
        .trace = result->trace,
        .served = result->trace->count,
        .layout = result->layout,
        .growth = result->growth,
        .heap_bytes = result->heap_bytes,
    };
}

bool ends_in_failure(const struct trace_result *result)
{
    return result->outcome == OUTCOME_FAILED && !result->failure.timed_pass;
}

/* A call that never returned leaves no heap to look at, so the replay stops just before it. */
static uint32_t last_moment(const struct trace_result *result)
{
    const struct fault *fault = &result->failure.fault;
    if (!ends_in_failure(result))
        return result->trace->count;
    if (fault->request == NO_BLOCK)
        return 0;
    bool died = fault->kind >= FAULT_CRASH || fault->pc != 0;
    bool never_called = fault->kind == FAULT_PAYLOAD_CHANGED &&
                        fault->block == result->trace->requests[fault->request].origin;
    return died || never_called ? fault->request : fault->request + 1;
}

static void take_history(const struct worker *worker, struct history *history)
{
    history->is_replayed = true;
    history->growth = take_growth(worker, history->served);
    history->heap_bytes = history->growth[history->served];
    history->layout = must_calloc(history->served, sizeof *history->layout);
    memcpy(history->layout, worker->shared.pointers, history->served * sizeof *history->layout);
}

static const char *replay(struct run *run, struct history *history)
{
    /* Some failures depend on what the payloads hold, so they are filled as they were before. */
    struct job job = {.level =
                          run->settings.level > CHECK_PLACEMENT ? CHECK_PAYLOADS : CHECK_PLACEMENT};
    const char *problem = NULL;
    ask_for_growth(&job, history->trace);
    struct worker *worker = worker_start(&run->supervisor, history->trace, job);

    if (worker_do(worker, TASK_CHECK, history->served))
        take_history(worker, history);
    else if (worker->fault.kind == FAULT_TIMEOUT)
        problem = "the run's time limit is up";
    else if (worker->fault.request + 1 != history->served)
        problem = "it fails differently when it is replayed";
    else
        take_history(worker, history);
    worker_stop(worker);
    return problem;
}

const char *find_history(struct run *run, const struct trace_result *result,
                         struct history *history)
{
    const struct fault *fault = &result->failure.fault;
    *history = (struct history){.trace = result->trace};
    if (counts_as_passed(result)) {
        *history = checked_history(result);
        return NULL;
    }
    if (result->outcome == OUTCOME_SKIPPED)
        return "it was skipped";
    if (ends_in_failure(result) && fault->request == NO_BLOCK)
        return "it failed before its first request";
    history->served = last_moment(result);
    return replay(run, history);
}

void history_free(struct history *history)
{
    if (history->is_replayed) {
        free(history->layout);
        free(history->growth);
    }
    *history = (struct history){0};
}

uint32_t peak_moment(const struct history *history)
{
    uint32_t peak = history->trace->peak_request + 1;
    return peak < history->served ? peak : history->served;
}
