/*
 * Where a replay put every block, and which blocks are live after any request.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/views/views.h"
#include "driver/supervise.h"
#include "util/util.h"

struct layout_log checked_layout_log(const struct trace_result *result)
{
    return (struct layout_log){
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

uint32_t failure_request_count(const struct trace_result *result)
{
    const struct fault *fault = &result->failure.fault;
    if (fault->request == NO_BLOCK)
        return 0;
    bool died = (fault->kind >= FAULT_CRASH || fault->pc != 0) && fault->stage != STAGE_CHECKER;
    bool never_called = fault->kind == FAULT_PAYLOAD_CHANGED &&
                        fault->block == result->trace->requests[fault->request].origin;
    return died || never_called ? fault->request : fault->request + 1;
}

uintptr_t noticed_address(const struct fault *fault)
{
    if (fault->kind == FAULT_OVERLAP)
        return fault->address > fault->block_address ? fault->address : fault->block_address;
    bool names_a_byte = fault->kind == FAULT_PAYLOAD_CHANGED || fault->kind == FAULT_REALLOC_LOST ||
                        fault->kind == FAULT_STRAY_WRITE;
    return names_a_byte ? fault->address : 0;
}

uintptr_t damaged_address(const struct failure *failure)
{
    return failure->bad_word ? failure->bad_word : noticed_address(&failure->fault);
}

static void take_layout_log(const struct worker *worker, struct layout_log *layout_log)
{
    layout_log->is_replayed = true;
    layout_log->growth = take_growth(worker, layout_log->served);
    layout_log->heap_bytes = layout_log->growth[layout_log->served];
    layout_log->layout = must_calloc(layout_log->served, sizeof *layout_log->layout);
    memcpy(layout_log->layout, worker->shared.pointers,
           layout_log->served * sizeof *layout_log->layout);
}

enum check_level replay_level(const struct run *run)
{
    return run->settings.level < CHECK_PAYLOADS ? run->settings.level : CHECK_PAYLOADS;
}

static const char *replay(struct run *run, struct layout_log *layout_log)
{
    struct job job = {.level = replay_level(run)};
    const char *problem = NULL;
    ask_for_growth(&job, layout_log->trace);
    struct worker *worker = worker_start(&run->supervisor, layout_log->trace, job);

    bool failed = !worker_do(worker, TASK_CHECK, layout_log->served);
    if (worker->fault.kind == FAULT_TIMEOUT)
        problem = "the run's time limit is up";
    else if (failed && worker->fault.request + 1 != layout_log->served)
        problem = "it fails differently when it is replayed";
    else
        take_layout_log(worker, layout_log);
    worker_stop(worker);
    return problem;
}

const char *find_layout_log(struct run *run, const struct trace_result *result,
                            struct layout_log *layout_log)
{
    const struct fault *fault = &result->failure.fault;
    *layout_log = (struct layout_log){.trace = result->trace};
    if (counts_as_passed(result)) {
        *layout_log = checked_layout_log(result);
        return NULL;
    }
    if (result->outcome == OUTCOME_SKIPPED)
        return "it was skipped";
    if (fails_when_checked(result) && fault->request == NO_BLOCK)
        return "it failed before its first request";
    layout_log->served =
        fails_when_checked(result) ? failure_request_count(result) : result->trace->count;
    return replay(run, layout_log);
}

void layout_log_free(struct layout_log *layout_log)
{
    if (layout_log->is_replayed) {
        free(layout_log->layout);
        free(layout_log->growth);
    }
    *layout_log = (struct layout_log){0};
}

uint32_t peak_request_count(const struct layout_log *layout_log)
{
    const struct trace *trace = layout_log->trace;
    if (!layout_log->is_replayed)
        return trace->count ? trace->peak_request + 1 : 0;

    uint32_t peak = 0;
    uint64_t live = 0, peak_bytes = 0;
    for (uint32_t request = 0; request < layout_log->served; request++) {
        if (frees_placed_block(layout_log, request))
            live -= trace->requests[trace->requests[request].origin].size;
        if (is_placed(layout_log, request))
            live += trace->requests[request].size;
        if (live > peak_bytes) {
            peak_bytes = live;
            peak = request + 1;
        }
    }
    return peak;
}

enum { RADIX_BITS = 11, DIGITS = 1 << RADIX_BITS };

static void sort_by_digit(const struct extent *from, struct extent *to, uint32_t count, int shift)
{
    uint32_t next[DIGITS + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        next[(from[i].offset >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (uint32_t i = 0; i < count; i++)
        to[next[(from[i].offset >> shift) % DIGITS]++] = from[i];
}

/* A radix sort, since every run does this for every trace, and qsort is several times slower. */
static void sort_by_offset(struct snapshot *snapshot)
{
    struct extent *spare = must_calloc(snapshot->count, sizeof *spare);
    for (int shift = 0; snapshot->heap_bytes >> shift != 0; shift += RADIX_BITS) {
        struct extent *unsorted = snapshot->blocks;
        sort_by_digit(unsorted, spare, snapshot->count, shift);
        snapshot->blocks = spare;
        spare = unsorted;
    }
    free(spare);
}

static void note_extremes(struct snapshot *snapshot, struct extent block)
{
    if (snapshot->lowest.request == NO_BLOCK || block.offset < snapshot->lowest.offset)
        snapshot->lowest = block;
    if (end_of(block) >= end_of(snapshot->highest))
        snapshot->highest = block;
}

struct snapshot take_snapshot(const struct layout_log *layout_log, uint32_t request_count,
                              uint64_t heap_bytes)
{
    struct snapshot snapshot = {
        .blocks = must_resize(NULL, request_count, sizeof *snapshot.blocks),
        .request_count = request_count,
        .lowest.request = NO_BLOCK,
        .highest.request = NO_BLOCK,
    };
    bool *is_gone = must_calloc(request_count, sizeof *is_gone);

    /* Backwards, so that a block's end is known by the time that it is met. */
    for (uint32_t request = request_count; request-- > 0;) {
        uint32_t origin = layout_log->trace->requests[request].origin;
        if (origin != NO_BLOCK)
            is_gone[origin] = true;
        if (!is_placed(layout_log, request))
            continue;
        struct extent block = extent_of(layout_log, request);
        note_extremes(&snapshot, block);
        if (!is_gone[request])
            snapshot.blocks[snapshot.count++] = block;
    }
    free(is_gone);

    /* The size is only a worker's claim, and the blocks have been checked. */
    uint64_t reach = end_of(snapshot.highest);
    snapshot.heap_bytes = heap_bytes > reach ? heap_bytes : reach;
    sort_by_offset(&snapshot);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    free(snapshot->blocks);
    *snapshot = (struct snapshot){0};
}
