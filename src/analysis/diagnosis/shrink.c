/*
 * Finds and saves a short trace that fails as a long one did.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/diagnosis/diagnosis.h"
#include "config.h"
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
    return judge->has_time(judge->context);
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

bool shrink(struct trace *trace, const struct judge *judge)
{
    for (uint32_t before = UINT32_MAX; trace->count < before && has_time(judge);) {
        before = trace->count;
        take_round(trace, judge);
    }
    return has_time(judge) || trace->count <= 1;
}

/* A candidate that is wrongly taken to hang is merely lost; the final one is given longer. */
#define CANDIDATE_HANG_NS 3000000
#define FINAL_HANG_NS 50000000

struct standard {
    const struct diagnosis *diagnosis;
    struct source *source;
    int64_t deadline_ns;
};

static bool is_before_deadline(void *context)
{
    const struct standard *standard = context;
    const struct run *run = standard->diagnosis->replay.run;
    return spent_ns(run) < standard->deadline_ns && run_time_left_ns(run) > 0;
}

/* A call may touch every byte of the heap, at a few nanoseconds each. */
static struct fault replay_candidate(const struct replay *replay, const struct trace *trace,
                                     int64_t hang_ns)
{
    enum { NS_PER_BYTE = 2 };
    uint64_t bytes =
        replay->fault.kind == FAULT_OUT_OF_MEMORY ? replay->fault.heap_bytes : trace->peak_bytes;
    return replay_plainly(replay, trace, hang_ns + (int64_t)(uint32_t)bytes * NS_PER_BYTE);
}

/* Dropping frees would run any allocator out of memory. */
static bool is_fair(const struct diagnosis *diagnosis, const struct trace *trace)
{
    return trace->peak_bytes <= (diagnosis->replay.fault.kind == FAULT_OUT_OF_MEMORY
                                     ? diagnosis->result->trace->peak_bytes
                                     : diagnosis->replay.run->supervisor.limits.heap_limit);
}

static bool is_wanted(const struct replay *replay, const struct fault *fault)
{
    return are_alike(fault, &replay->fault) &&
           (fault->kind != FAULT_CRASH || fault->detail == replay->fault.detail);
}

/* The driver replays a checker's failure without it, and a timed pass follows a checked one. */
static bool is_masked(const struct replay *replay, const struct trace *trace)
{
    if (replay->fault.stage != STAGE_CHECKER && !replay->timed_passes)
        return false;
    struct replay first = *replay;
    first.job =
        (struct job){.level = replay->run->settings.level ? CHECK_PAYLOADS : CHECK_PLACEMENT};
    first.timed_passes = 0;
    return replay_candidate(&first, trace, CANDIDATE_HANG_NS).kind != FAULT_NONE;
}

static struct fault watch_for_blame(const struct standard *standard, const struct trace *trace)
{
    const struct diagnosis *diagnosis = standard->diagnosis;
    const struct replay *replay = &diagnosis->replay;
    struct traced_run *traced_run = replay_watched(replay, trace, usual_request(replay, trace, 0));
    struct fault fault = traced_run->fault;
    struct blame blame = fault.kind ? find_blame(standard->source, traced_run) : (struct blame){0};
    free(traced_run);
    return are_same_blame(&diagnosis->blame, &blame) ? fault : (struct fault){0};
}

/* The instrumented build tells a hang in a fraction of the time that waiting for it takes. */
static uint32_t requests_to_fail(void *context, const struct trace *trace)
{
    const struct standard *standard = context;
    const struct diagnosis *diagnosis = standard->diagnosis;
    const struct replay *replay = &diagnosis->replay;
    bool has_blame = diagnosis->is_reproduced && diagnosis->blame.backtrace.count > 0;
    bool counts_steps = has_blame && replay->fault.kind == FAULT_HANG;
    if (!is_fair(diagnosis, trace))
        return 0;

    struct fault fault = counts_steps ? watch_for_blame(standard, trace)
                                      : replay_candidate(replay, trace, CANDIDATE_HANG_NS);
    if (!is_wanted(replay, &fault))
        return 0;
    struct trace prefix = *trace;
    if (!replay->timed_passes)
        prefix.count = fault.request == NO_BLOCK ? 1 : fault.request + 1;
    if (is_masked(replay, &prefix) ||
        (has_blame && !counts_steps && !watch_for_blame(standard, &prefix).kind))
        return 0;
    return prefix.count;
}

/* False only on access log: the run itself has shown that the trace's first part fails. */
static bool still_fails(const struct replay *replay, const struct trace *trace, bool is_shrunk)
{
    struct fault fault = replay_candidate(replay, trace, FINAL_HANG_NS);
    return is_wanted(replay, &fault) ||
           (fault.kind == FAULT_TIMEOUT && (!is_shrunk || replay->fault.kind != FAULT_HANG));
}

void find_shortest(struct diagnosis *diagnosis, struct source *source, int64_t deadline_ns)
{
    struct standard standard = {diagnosis, source, deadline_ns};
    struct judge judge = {requests_to_fail, is_before_deadline, &standard};
    uint32_t count = diagnosis->prefix.count;

    diagnosis->shortest = trace_prefix(&diagnosis->prefix, count);
    diagnosis->is_minimal = shrink(&diagnosis->shortest, &judge);
    if (diagnosis->shortest.count < count &&
        still_fails(&diagnosis->replay, &diagnosis->shortest, true))
        return;

    diagnosis->is_minimal &= diagnosis->shortest.count == count;
    trace_free(&diagnosis->shortest);
    diagnosis->shortest = trace_prefix(&diagnosis->prefix, count);
    if (!still_fails(&diagnosis->replay, &diagnosis->shortest, false)) {
        trace_free(&diagnosis->shortest);
        diagnosis->shortest = (struct trace){0};
    }
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_taken(const char *path, const struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++)
        if (is_same_file(path, result->traces[i].trace->path) ||
            is_same_file(path, result->traces[i].failure.reproducer))
            return true;
    return false;
}

/* As when a reproducer is replayed. */
static bool is_saved_already(const struct diagnosis *diagnosis, const char *path)
{
    const struct trace *input = diagnosis->result->trace;
    return diagnosis->shortest.count == input->count && is_same_file(path, input->path);
}

char *choose_path(const struct diagnosis *diagnosis, const struct result *result)
{
    const char *folder = diagnosis->replay.run->settings.failure_folder;
    const char *name = file_name(diagnosis->result->trace->path);
    int stem = (int)(strlen(name) - (ends_with(name, ".rep") ? strlen(".rep") : 0));
    char *path = must_format("%s/%.*s.rep", folder, stem, name);

    for (unsigned copy = 2; !is_saved_already(diagnosis, path) && is_taken(path, result); copy++) {
        free(path);
        path = must_format("%s/%.*s-%u.rep", folder, stem, name, copy);
    }
    return path;
}

static void append_command(char **text, const struct replay *replay, const char *path)
{
    const struct run *run = replay->run;
    char *driver = shell_word(run->settings.driver), *file = shell_word(path);
    append(text, "%s", driver);
    if (replay->job.level == CHECK_ALWAYS)
        append(text, " -D");
    if (run->settings.level == CHECK_PLACEMENT)
        append(text, " -d 0");
    if (run->supervisor.limits.heap_limit != (uint64_t)LAB_HEAP_LIMIT_MIB << 20)
        append(text, " --heap-limit %" PRIu64, run->supervisor.limits.heap_limit);
    append(text, " -%c %s", replay->timed_passes ? 'f' : 'c', file);
    free(driver);
    free(file);
}

/* With no header, request N is on line N. */
static bool save(const struct diagnosis *diagnosis, const char *path)
{
    const struct trace *trace = &diagnosis->shortest;
    return is_saved_already(diagnosis, path) ||
           (make_folders(diagnosis->replay.run->settings.failure_folder) &&
            trace_save(path, trace, DIALECT_HEADERLESS, NULL));
}

void save_shortest(const struct diagnosis *diagnosis, const char *path, const char *shown_path)
{
    struct failure *failure = &diagnosis->result->failure;
    char **text = &failure->explanation;
    uint32_t count = diagnosis->shortest.count;
    int error = save(diagnosis, path) ? 0 : errno;

    append(text, "%sshortest trace that fails this way (%u request%s%s): ", *text ? "\n" : "",
           count, plural(count), diagnosis->is_minimal ? "" : ", as far as time allowed");
    if (error) {
        append(text, "cannot be saved as %s: %s", path, strerror(error));
        return;
    }
    append_command(text, &diagnosis->replay, shown_path);
    failure->reproducer = must_copy(path);
}
