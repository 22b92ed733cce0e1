/*
 * Finds a short trace that fails as a long one did.
 */
#include <signal.h>
#include <stdlib.h>

#include "analysis/diagnosis/diagnosis.h"
#include "driver/supervise.h"
#include "trace/trace.h"
#include "util/util.h"

/*
 * Delta debugging: try to do without a stretch of the trace, first long stretches and then ever
 * shorter ones. There are three ways to do without one, and each undoes what stalls the others.
 */

enum cut_kind {
    CUT_LINEAGES, /* blocks go whole, so the heap is as tidy as it was */
    CUT_REQUESTS, /* frees and reallocs go too, and their blocks stay */
    CUT_AND_PAD,  /* one block takes the room of those that go */
    CUT_KIND_COUNT
};

struct cut {
    enum cut_kind kind;
    uint32_t start, end; /* lineages, or requests */
};

/* A guess at what an allocator adds to a block. A wrong one costs only a failed attempt. */
enum { BLOCK_OVERHEAD = 16 };

static uint32_t count_units(const struct trace *trace, enum cut_kind kind)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < trace->count; i++)
        count += kind == CUT_REQUESTS ||
                 (trace->requests[i].origin == NO_BLOCK && !is_free_null(&trace->requests[i]));
    return count;
}

static bool is_cut(struct cut cut, const struct lineages *lineages, uint32_t request)
{
    uint32_t unit = cut.kind == CUT_REQUESTS ? request : lineages->of_request[request];
    return unit >= cut.start && unit < cut.end;
}

static uint64_t room_of(struct cut cut, const struct trace *trace, const struct lineages *lineages)
{
    uint64_t bytes = 0;
    for (uint32_t i = cut.start; i < cut.end; i++)
        bytes += trace->requests[lineages->all[i].last].size + BLOCK_OVERHEAD;
    return bytes;
}

/* If its block has gone, a free goes too and a realloc becomes a malloc: no NULL is made up. */
static void add_survivor(struct builder *builder, struct request request, uint64_t id)
{
    request.id = id;
    if (request.origin == NO_BLOCK || builder_block(builder, id) != NO_BLOCK)
        add_request(builder, &request);
    else if (makes_block(&request))
        add_malloc(builder, id, request.size);
}

static struct trace apply(struct cut cut, const struct trace *trace)
{
    struct lineages lineages = find_lineages(trace);
    struct builder builder = builder_start(trace->path, WEIGHT_BOTH);
    for (uint32_t i = 0; i < trace->count; i++) {
        if (cut.kind == CUT_AND_PAD && i == lineages.all[cut.start].first)
            add_malloc(&builder, cut.start, room_of(cut, trace, &lineages));
        if (!is_cut(cut, &lineages, i))
            add_survivor(&builder, trace->requests[i], lineages.of_request[i]);
    }
    lineages_free(&lineages);
    return builder_finish(&builder);
}

struct trace trace_prefix(const struct trace *trace, uint32_t count)
{
    struct trace prefix = *trace;
    prefix.count = count;
    return apply((struct cut){CUT_REQUESTS, 0, 0}, &prefix);
}

static bool try_cut(struct cut cut, struct trace *trace, const struct judge *judge)
{
    struct trace candidate = apply(cut, trace);
    bool is_shorter = candidate.count > 0 && candidate.count < trace->count;
    uint32_t needed = is_shorter ? judge->requests_to_fail(judge->context, &candidate) : 0;
    if (needed > 0) {
        trace_free(trace);
        *trace = trace_prefix(&candidate, needed);
    }
    trace_free(&candidate);
    return needed > 0;
}

static bool has_time(const struct judge *judge)
{
    return effort_ns(judge->run) < judge->deadline_ns && run_time_left_ns(judge->run) > 0;
}

static void sweep(enum cut_kind kind, uint32_t length, struct trace *trace,
                  const struct judge *judge)
{
    for (uint32_t start = 0, units;
         start < (units = count_units(trace, kind)) && has_time(judge);) {
        struct cut cut = {kind, start, length < units - start ? start + length : units};
        if (!try_cut(cut, trace, judge))
            start += length;
    }
}

/* Returns early once the trace has halved: long cuts that failed before may work now. */
static void take_round(struct trace *trace, const struct judge *judge)
{
    uint32_t count = trace->count;
    for (uint32_t length = count; length > 1 && trace->count > count / 2;) {
        length = (length + 1) / 2;
        for (enum cut_kind kind = 0; kind < CUT_KIND_COUNT; kind++)
            sweep(kind, length, trace, judge);
    }
}

void shrink(struct trace *trace, const struct judge *judge)
{
    for (uint32_t before = UINT32_MAX; trace->count < before && has_time(judge);) {
        before = trace->count;
        take_round(trace, judge);
    }
}

uint64_t peak_until(const struct trace *trace, uint32_t count)
{
    uint64_t live = 0, peak = 0;
    for (const struct request *request = trace->requests; count-- > 0; request++) {
        live += request->size -
                (request->origin == NO_BLOCK ? 0 : trace->requests[request->origin].size);
        peak = live > peak ? live : peak;
    }
    return peak;
}

/* A compiler may turn recursion into a loop in one build only. */
static bool is_endless(const struct fault *fault)
{
    return fault->kind == FAULT_HANG || fault->kind == FAULT_STACK_OVERFLOW;
}

bool are_alike(const struct fault *a, const struct fault *b)
{
    if ((a->stage == STAGE_CHECKER) != (b->stage == STAGE_CHECKER))
        return false;
    return a->kind == b->kind || (is_endless(a) && is_endless(b));
}

/* A candidate that is wrongly taken to hang is merely lost; the final one is given longer. */
#define CANDIDATE_HANG_NS 3000000
#define FINAL_HANG_NS 30000000

static struct fault time_once(struct worker *worker, const struct trace *trace)
{
    if (!worker_do(worker, TASK_PREPARE, 0) || !worker_do(worker, TASK_TIME, 1))
        return worker->fault;
    uintptr_t *layout = must_calloc(trace->count, sizeof *layout);
    for (uint32_t i = 0; i < trace->count; i++)
        layout[i] = (uintptr_t)worker->shared.pointers[i];
    struct fault fault = verify_layout(trace, layout, worker->answer.heap_bytes);
    free(layout);
    return fault;
}

/* A call may touch every byte of the heap, at a few nanoseconds each, unless the heap is sparse. */
static struct fault replay_plainly(const struct replay *replay, const struct trace *trace,
                                   int64_t hang_ns)
{
    enum { NS_PER_BYTE = 2 };
    struct worker *worker = start_replay(replay, trace, replay->job);
    struct fault fault = {0};

    worker->hang_ns =
        hang_ns +
        (is_sparse(worker->limits.heap_limit) ? 0 : (int64_t)trace->peak_bytes * NS_PER_BYTE);
    if (replay->pass == PASS_TIMED)
        fault = time_once(worker, trace);
    else if (!worker_do(worker, TASK_CHECK, trace->count) ||
             (replay->pass == PASS_SECOND && !worker_do(worker, TASK_RECHECK, trace->count)))
        fault = worker->fault;
    worker_stop(worker);
    return fault;
}

/* The failure that a shorter trace must have too. */
struct standard {
    const struct replay *replay;
    const struct fault *fault;
    uint64_t max_peak; /* dropping frees would run any allocator out of memory */
    bool takes_any_damage;
};

static bool is_damage(const struct fault *fault)
{
    return fault->stage != STAGE_CHECKER &&
           ((fault->kind == FAULT_CRASH && fault->detail == SIGSEGV) ||
            fault->kind == FAULT_STRAY_WRITE || fault->kind == FAULT_PAYLOAD_CHANGED ||
            fault->kind == FAULT_OVERLAP);
}

static bool meets(const struct standard *standard, const struct fault *fault)
{
    if (standard->takes_any_damage)
        return is_damage(fault);
    return are_alike(fault, standard->fault) &&
           (fault->kind != FAULT_CRASH || fault->detail == standard->fault->detail);
}

/* The driver replays a checker's failure without it, and a timed pass follows a checked one. */
static bool is_masked(const struct standard *standard, const struct trace *trace)
{
    struct replay first = *standard->replay;
    if (standard->fault->stage != STAGE_CHECKER && first.pass == PASS_FIRST)
        return false;
    first.job = usual_replay(first.run, 0).job;
    first.pass = PASS_FIRST;
    return replay_plainly(&first, trace, CANDIDATE_HANG_NS).kind != FAULT_NONE;
}

static uint32_t requests_to_fail(void *context, const struct trace *trace)
{
    const struct standard *standard = context;
    if (trace->peak_bytes > standard->max_peak)
        return 0;
    struct fault fault = replay_plainly(standard->replay, trace, CANDIDATE_HANG_NS);
    struct trace prefix = *trace;
    if (!meets(standard, &fault))
        return 0;
    if (standard->replay->pass == PASS_FIRST)
        prefix.count = fault.request == NO_BLOCK ? 1 : fault.request + 1;
    return is_masked(standard, &prefix) ? 0 : prefix.count;
}

struct trace make_random_trace(uint64_t seed, uint32_t count, uint32_t ids,
                               const struct trace *model)
{
    enum { SIZE_BITS = 11 };
    struct random random = {seed};
    struct builder builder = builder_start(model ? model->path : "random", WEIGHT_BOTH);
    for (uint32_t i = 0; i < count; i++) {
        const struct request *like =
            model ? &model->requests[random_below(&random, model->count)] : NULL;
        uint64_t id = random_below(&random, ids);
        uint64_t size =
            like ? like->size : 1 + random_below(&random, 8u << random_below(&random, SIZE_BITS));
        if (builder_block(&builder, id) == NO_BLOCK && size > 0)
            add_malloc(&builder, id, size);
        else if (like && like->kind == REQUEST_REALLOC && size > 0)
            add_realloc(&builder, id, size);
        else
            add_free(&builder, id);
    }
    return builder_finish(&builder);
}

/* A bug that a long trace meets by chance is hard to cut down to, but a busy short one may meet it
 * too. */
static void try_likenesses(struct trace *trace, const struct judge *judge)
{
    enum { LONG = 30, MAX_LENGTH = 200, IDS = 12, ATTEMPTS = 24 };
    for (uint64_t seed = 0; seed < ATTEMPTS && trace->count > LONG && has_time(judge); seed++) {
        uint32_t length = trace->count > MAX_LENGTH ? MAX_LENGTH : trace->count - 1;
        struct trace likeness = make_random_trace(seed, length, IDS, trace);
        uint32_t needed = likeness.count ? judge->requests_to_fail(judge->context, &likeness) : 0;
        if (needed > 0) {
            trace_free(trace);
            *trace = trace_prefix(&likeness, needed);
        }
        trace_free(&likeness);
    }
}

struct trace find_shortest(const struct replay *replay, const struct trace *trace,
                           const struct fault *fault, int64_t deadline_ns)
{
    enum { SHORT_ENOUGH = 10 };
    uint64_t limit = replay->run->supervisor.limits.heap_limit;
    struct standard standard = {
        replay, fault, fault->kind == FAULT_OUT_OF_MEMORY ? trace->peak_bytes : limit, false};
    struct trace shortest = trace_prefix(trace, trace->count);
    struct judge judge = {requests_to_fail, &standard, replay->run, deadline_ns};
    try_likenesses(&shortest, &judge);
    shrink(&shortest, &judge);
    /* How damage shows may depend on a payload's bytes, and those change with each request dropped.
     */
    if (shortest.count > SHORT_ENOUGH && is_damage(fault) && replay->pass == PASS_FIRST) {
        standard.takes_any_damage = true;
        shrink(&shortest, &judge);
    }

    struct fault again = replay_plainly(replay, &shortest, FINAL_HANG_NS);
    if (meets(&standard, &again) || again.kind == FAULT_TIMEOUT)
        return shortest;
    bool is_shrunk = shortest.count < trace->count;
    trace_free(&shortest);
    return is_shrunk ? trace_prefix(trace, trace->count) : (struct trace){0};
}
