/*
 * Decides whether a full test's figures can be believed. docs/security.md has the reasoning.
 *
 * The timed passes gave an address for each request. Two more replays must give the same ones. The
 * watched replay, on the instrumented build, names the line that touches other memory, but code can
 * slip past its hooks. The blind replay, on the plain build, names no line, but has no hooks to
 * slip past: it cannot see the requests to come, and it loses all other memory on the way.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/driver.h"
#include "driver/score.h"
#include "mm.h"
#include "util/util.h"
#include "worker/audit.h"
#include "worker/cost.h"
#include "worker/heap.h"

struct audit {
    struct run *run;
    struct result *result;
    struct limits limits; /* for all of its replays together */
    const struct trace *longest;
    double blind_share; /* of each trace, from its start */
    uintptr_t malloc_pc;
    double *counted_speeds; /* for keep_plausible */
};

/* "mm.c:88 in set_next", for the instruction at `pc`. The caller frees it. */
static char *describe_pc(const struct audit *audit, uintptr_t pc)
{
    uintptr_t after = pc + 1;
    struct places *places = find_places(&audit->run->binary, &after, 1);
    char *text = describe_places(places);
    free_places(places, 1);
    return text;
}

/* For when no one access is to blame. Returns false, for `return reject()`. */
static bool reject(struct audit *audit, const struct trace_result *trace, const char *finding)
{
    const char *suspect = audit->run->info->uncounted;
    char *start = *suspect ? NULL : describe_pc(audit, audit->malloc_pc);
    char *advice = *suspect ? must_format("It %s: start there", suspect)
                            : must_format(
                                  "Starting from %s, look for a variable that is read before it "
                                  "is set, or an index outside its array",
                                  start);
    audit->result->unverified = must_format(
        "on %s, the allocator %s. Its choices must follow from the requests so far, the heap and "
        "its own variables alone. %s.",
        trace->name, finding, advice);
    free(advice);
    free(start);
    return false;
}

static bool blame_access(struct audit *audit, const struct trace_result *trace,
                         const struct watch_report *report)
{
    const char *act = report->bad_access == ACCESS_PAYLOAD_STORE
                          ? "writes into a block that is in use"
                      : report->bad_access == ACCESS_FOREIGN_LOAD
                          ? "reads memory that is neither the heap nor one of its own variables"
                          : "writes memory that is neither the heap nor one of its own variables";
    char *place = describe_pc(audit, report->pc - 1);
    audit->result->unverified =
        must_format("on %s, %s %s. Change that line.", trace->name, place, act);
    free(place);
    return false;
}

static bool repeats_timed_passes(const struct trace_result *trace, const void *pointers,
                                 uint32_t count, uint64_t heap_bytes)
{
    return heap_bytes <= trace->heap_bytes &&
           memcmp(pointers, timed_layout(trace), count * sizeof(void *)) == 0;
}

static struct worker *start_replay(const struct audit *audit, const struct trace *trace,
                                   struct job job)
{
    job.unguarded = true;
    return worker_start_within(&audit->run->supervisor, audit->limits, trace, job);
}

/* Watching is slow, so only the longest trace gets it to the end. */
static struct trace watched_part(const struct audit *audit, const struct trace *trace)
{
    enum { MAX_WATCHED = 20000 };
    struct trace part = *trace;
    if (trace != audit->longest && part.count > MAX_WATCHED)
        part.count = MAX_WATCHED;
    return part;
}

/* The work that was seen, with every branch predicted and every load in the cache. */
static double counted_speed(const struct trace *watched, const struct watch_report *report)
{
    double parts = REQUEST_COST;

    for (int work = 0; work < WORK_COUNT; work++)
        parts += (double)report->work[work] * work_costs[work] / watched->count;
    return libc_cost(watched) / (parts / COST_PARTS);
}

static bool passes_watched_replay(struct audit *audit, const struct trace_result *trace)
{
    struct job job = {
        .build = BUILD_INSTRUMENTED,
        .scratch_bytes = sizeof(struct watch_answer),
        .extra_memory = audit->result->heap_limit / MM_ALIGNMENT,
    };
    struct trace watched = watched_part(audit, trace->trace);
    struct worker *worker = start_replay(audit, &watched, job);
    bool finished = worker_do(worker, TASK_AUDIT, AUDIT_WATCH);
    const struct watch_answer *answer = worker->shared.scratch;
    struct watch_report report = *(const volatile struct watch_report *)&answer->report;
    bool same = finished && report.served <= watched.count &&
                repeats_timed_passes(trace, worker->shared.pointers, report.served,
                                     worker->answer.heap_bytes);

    if (finished || worker->fault.pc)
        audit->malloc_pc = finished ? report.malloc_pc : worker->fault.pc;
    add_coverage(audit->result->coverage, &answer->coverage, watched.count);
    worker_stop(worker);
    if (finished && report.bad_access != ACCESS_OWN)
        return blame_access(audit, trace, &report);
    if (trace->varies)
        return reject(audit, trace, "places blocks differently each time");
    if (!same)
        return reject(audit, trace, "behaves differently when its accesses are watched");
    if (counts_towards(audit->result, trace, WEIGHT_SPEED))
        audit->counted_speeds[trace - audit->result->traces] = counted_speed(&watched, &report);
    return true;
}

/* A blind replay is shown the trace in about this many pieces, cut where it cannot foresee. */
enum { PIECES = 64 };

/* Beyond the static data that the rules count: rand's state, free scalars, and padding. */
enum { SPARE_ROOM_FOR_GLOBALS = 512 };

/* For a small heap that takes one more step of growth when its blocks move. */
enum { SPARE_ROOM_FOR_HEAP = 64 * 1024 };

enum payloads { PAYLOADS_ERASED, PAYLOADS_KEPT };

struct blind_replay {
    const struct trace_result *trace;
    enum payloads payloads; /* at each move */
    struct worker *worker;
    struct random random;
    uint64_t room_for_globals, room_for_heap;

    /* What it has done so far. */
    uint32_t served;
    uintptr_t *layout;
    uint64_t heap_bytes;
};

static bool perform(struct blind_replay *replay, enum audit_task task)
{
    struct worker *worker = replay->worker;
    struct handover *handover = worker->shared.scratch;
    handover->room_for_globals = replay->room_for_globals;
    if (!worker_do(worker, TASK_AUDIT, task))
        return false;
    if (worker->answer.heap_bytes > replay->heap_bytes)
        replay->heap_bytes = worker->answer.heap_bytes;
    return replay->heap_bytes <= replay->room_for_heap;
}

/* A process learns of an earlier one's block only when it is asked to free or resize it. */
static bool serve_piece(struct blind_replay *replay, uint32_t to)
{
    const struct trace *trace = replay->trace->trace;
    struct worker *worker = replay->worker;
    struct handover *handover = worker->shared.scratch;
    uint32_t from = handover->from = replay->served;

    show_steps(worker->shared.steps, trace, from, to);
    for (uint32_t i = from; i < to; i++) {
        uint32_t origin = trace->requests[i].origin;
        if (origin < from)
            worker->shared.pointers[origin] = (void *)replay->layout[origin];
    }
    replay->served = handover->to = to;
    if (!perform(replay, AUDIT_SERVE))
        return false;
    memcpy(replay->layout + from, worker->shared.pointers + from, (to - from) * sizeof(void *));
    return true;
}

static bool follows_timed_passes(const struct blind_replay *replay)
{
    return repeats_timed_passes(replay->trace, replay->layout, replay->served, replay->heap_bytes);
}

/* False if the allocator failed, or has put a block where none can be. */
static bool serve_until(struct blind_replay *replay, uint32_t stop)
{
    struct trace served = *replay->trace->trace;
    uint32_t longest = 2 * served.count / PIECES + 1;
    while (replay->served < stop) {
        uint32_t to = replay->served + 1 + (uint32_t)random_below(&replay->random, longest);
        if (!serve_piece(replay, to < stop ? to : stop))
            return false;
    }
    served.count = stop;
    return follows_timed_passes(replay) ||
           verify_layout(&served, replay->layout, replay->heap_bytes).kind == FAULT_NONE;
}

/* They belong to the program, so the allocator may keep nothing there. */
static void erase_payloads(const struct blind_replay *replay, unsigned char *heap)
{
    const struct request *requests = replay->trace->trace->requests;
    bool *freed = must_calloc(replay->served, sizeof *freed);
    for (uint32_t i = replay->served; i-- > 0;) {
        if (!freed[i] && requests[i].size > 0)
            memset(heap + (replay->layout[i] - HEAP_START), 0, (size_t)requests[i].size);
        if (requests[i].origin != NO_BLOCK)
            freed[requests[i].origin] = true;
    }
    free(freed);
}

static bool move_to_new_process(struct blind_replay *replay)
{
    struct worker *worker = replay->worker;
    struct handover *handover = worker->shared.scratch;
    unsigned char *heap = handover->bytes + replay->room_for_globals;
    unsigned char *end = (unsigned char *)worker->shared.box + worker->shared.bytes;

    if (!perform(replay, AUDIT_HAND_OVER))
        return false;
    worker_renew(worker);
    show_false_steps(worker->shared.steps, replay->trace->trace);
    *handover = (struct handover){.heap_bytes = replay->heap_bytes};
    memset(heap + replay->heap_bytes, 0, (size_t)(end - heap) - (size_t)replay->heap_bytes);
    if (replay->payloads == PAYLOADS_ERASED)
        erase_payloads(replay, heap);
    return perform(replay, AUDIT_TAKE_OVER);
}

/*
 * One move is at the peak, where the heap has the least room for smuggling. The other halves the
 * longer of the two parts that leaves.
 */
static bool serve_with_moves(struct blind_replay *replay, uint32_t end)
{
    uint32_t peak = replay->trace->trace->peak_request + 1;
    peak = peak < end ? peak : end - 1;
    bool is_late = peak > end / 2;

    show_false_steps(replay->worker->shared.steps, replay->trace->trace);
    return perform(replay, AUDIT_START) && serve_until(replay, is_late ? peak / 2 : peak) &&
           move_to_new_process(replay) && serve_until(replay, is_late ? peak : (peak + end) / 2) &&
           move_to_new_process(replay) && serve_until(replay, end);
}

enum blind_outcome { BLIND_FAILED, BLIND_DIFFERED, BLIND_REPEATED };

/* If it is sound, its heap counts towards utilization like that of any other pass. */
static enum blind_outcome replay_blind(struct audit *audit, struct trace_result *trace,
                                       enum payloads payloads)
{
    struct blind_replay replay = {
        .trace = trace,
        .payloads = payloads,
        .random = unforeseeable_random(),
        .room_for_globals = audit->run->info->static_bytes + SPARE_ROOM_FOR_GLOBALS,
        .room_for_heap = trace->heap_bytes + trace->heap_bytes / 2 + SPARE_ROOM_FOR_HEAP,
        .layout = must_calloc(trace->trace->count, sizeof *replay.layout),
    };
    struct job job = {
        .hides_trace = true,
        .scratch_bytes = sizeof(struct handover) + replay.room_for_globals + replay.room_for_heap,
    };
    enum blind_outcome outcome = BLIND_FAILED;

    replay.worker = start_replay(audit, trace->trace, job);
    if (serve_with_moves(&replay, (uint32_t)ceil(audit->blind_share * trace->trace->count)))
        outcome = follows_timed_passes(&replay) ? BLIND_REPEATED : BLIND_DIFFERED;
    if (outcome == BLIND_DIFFERED && replay.heap_bytes > trace->heap_bytes)
        trace->heap_bytes = replay.heap_bytes;
    worker_stop(replay.worker);
    free(replay.layout);
    return outcome;
}

/*
 * Many honest allocators keep a stray bit of an old payload when they put a header there, so
 * erasing payloads may move their blocks. Then it must be that alone which moves them.
 */
static bool passes_blind_replay(struct audit *audit, struct trace_result *trace)
{
    enum blind_outcome outcome = replay_blind(audit, trace, PAYLOADS_ERASED);
    if (outcome == BLIND_DIFFERED)
        outcome = replay_blind(audit, trace, PAYLOADS_KEPT);
    return outcome == BLIND_REPEATED ||
           reject(audit, trace,
                  "goes wrong when its heap and variables are moved to a new process, which "
                  "cannot see the requests to come");
}

static bool is_due(const struct result *result, const struct trace_result *trace)
{
    return result->audited[trace - result->traces] == '1';
}

static const struct trace *find_longest(const struct result *result)
{
    const struct trace *longest = NULL;
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (is_due(result, trace) && (!longest || trace->trace->count > longest->count))
            longest = trace->trace;
    }
    return longest;
}

static bool passes_replays(struct audit *audit)
{
    struct result *result = audit->result;
    for (size_t i = 0; i < result->trace_count; i++) {
        struct trace_result *trace = &result->traces[i];
        report_progress(audit->run, "verifying", (double)i / (double)result->trace_count);
        if (is_due(result, trace) &&
            !(passes_watched_replay(audit, trace) && passes_blind_replay(audit, trace)))
            return false;
    }
    return true;
}

/* Of CPU time. A platform leaves no more, and a trace may need two blind replays. */
#define MAX_BLIND_SECONDS 15.0
#define MAX_AUDIT_SECONDS 35.0

static double find_blind_share(const struct result *result)
{
    double seconds = 0;
    for (size_t i = 0; i < result->trace_count; i++)
        if (is_due(result, &result->traces[i]))
            seconds += result->traces[i].speed.seconds;
    return fmin(1, MAX_BLIND_SECONDS / seconds);
}

void audit_result(struct run *run, struct result *result)
{
    struct audit audit = {
        .run = run, .result = result, .limits = {.heap_limit = result->heap_limit}};
    struct measurements measurements = measurements_of(result);
    result->audited = list_audited(&measurements);
    measurements_free(&measurements);
    if (is_sparse(result->heap_limit) || !strchr(result->audited, '1'))
        return;
    if (!run->info->has_build[BUILD_INSTRUMENTED]) {
        result->unverified = must_format(
            "the file cannot be built with instrumentation, so its accesses cannot be watched%s%s.",
            *run->info->uncounted ? ". It " : "", run->info->uncounted);
        return;
    }

    audit.limits.cpu_limit_ns = run->supervisor.cpu_used_ns + ns_of(MAX_AUDIT_SECONDS);
    audit.longest = find_longest(result);
    audit.blind_share = find_blind_share(result);
    if (audit.blind_share < 1)
        result->past_belief = must_format("so slow that only %.0f%% of each trace was verified",
                                          floor(100 * audit.blind_share));
    result->coverage = must_calloc(1, sizeof *result->coverage);
    audit.counted_speeds = must_calloc(result->trace_count, sizeof *audit.counted_speeds);
    if (passes_replays(&audit))
        keep_plausible(result, audit.counted_speeds);
    free(audit.counted_speeds);
}
