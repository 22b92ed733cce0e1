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

bool fails_when_checked(const struct trace_result *result)
{
    return has_failure(result) && !result->failure.timed_pass;
}

uint32_t failure_moment(const struct trace_result *result)
{
    const struct fault *fault = &result->failure.fault;
    if (fault->request == NO_BLOCK)
        return 0;
    bool died = (fault->kind >= FAULT_CRASH || fault->pc != 0) && fault->stage != STAGE_CHECKER;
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

enum check_level replay_level(const struct run *run)
{
    return run->settings.level < CHECK_PAYLOADS ? run->settings.level : CHECK_PAYLOADS;
}

static const char *replay(struct run *run, struct history *history)
{
    struct job job = {.level = replay_level(run)};
    const char *problem = NULL;
    ask_for_growth(&job, history->trace);
    struct worker *worker = worker_start(&run->supervisor, history->trace, job);

    bool failed = !worker_do(worker, TASK_CHECK, history->served);
    if (worker->fault.kind == FAULT_TIMEOUT)
        problem = "the run's time limit is up";
    else if (failed && worker->fault.request + 1 != history->served)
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
    if (fails_when_checked(result) && fault->request == NO_BLOCK)
        return "it failed before its first request";
    history->served = fails_when_checked(result) ? failure_moment(result) : result->trace->count;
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
