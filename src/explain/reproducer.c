#include "explain/reproducer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "config.h"
#include "explain/shrink.h"
#include "replay/worker.h"
#include "trace/write.h"

/* A candidate that is wrongly taken to hang is merely lost; the final one is given longer. */
#define CANDIDATE_HANG_NS 3000000
#define FINAL_HANG_NS 50000000

struct standard {
    const struct inquiry *inquiry;
    struct source *source;
    int64_t deadline_ns;
};

static bool has_time(void *context)
{
    const struct standard *standard = context;
    const struct run *run = standard->inquiry->trial.run;
    return effort_ns(run) < standard->deadline_ns && time_left_ns(&run->supervisor) > 0;
}

/* A call may touch every byte of the heap, at a few nanoseconds each. */
static struct fault replay(const struct trial *trial, const struct trace *trace, int64_t hang_ns)
{
    enum { NS_PER_BYTE = 2 };
    uint64_t bytes =
        trial->fault.kind == FAULT_OUT_OF_MEMORY ? trial->fault.heap_bytes : trace->peak_bytes;
    return replay_plainly(trial, trace, hang_ns + (int64_t)(uint32_t)bytes * NS_PER_BYTE);
}

/* Dropping frees would run any allocator out of memory. */
static bool is_fair(const struct inquiry *inquiry, const struct trace *trace)
{
    return trace->peak_bytes <= (inquiry->trial.fault.kind == FAULT_OUT_OF_MEMORY
                                     ? inquiry->result->trace->peak_bytes
                                     : inquiry->trial.run->supervisor.heap_limit);
}

static bool is_wanted(const struct trial *trial, const struct fault *fault)
{
    return are_alike(fault, &trial->fault) &&
           (fault->kind != FAULT_CRASH || fault->detail == trial->fault.detail);
}

/* The driver replays a checker's failure without it, and a timed pass follows a checked one. */
static bool is_masked(const struct trial *trial, const struct trace *trace)
{
    if (trial->fault.stage != STAGE_CHECKER && !trial->timed_passes)
        return false;
    struct trial first = *trial;
    first.job =
        (struct job){.level = trial->run->settings.level ? CHECK_PAYLOADS : CHECK_PLACEMENT};
    first.timed_passes = 0;
    return replay(&first, trace, CANDIDATE_HANG_NS).kind != FAULT_NONE;
}

static struct fault watch_for_culprit(const struct standard *standard, const struct trace *trace)
{
    const struct inquiry *inquiry = standard->inquiry;
    const struct trial *trial = &inquiry->trial;
    struct sighting *sighting = replay_watched(trial, trace, usual_question(trial, trace, 0));
    struct fault fault = sighting->fault;
    struct culprit culprit =
        fault.kind ? find_culprit(standard->source, sighting) : (struct culprit){0};
    free(sighting);
    return are_same_culprit(&inquiry->culprit, &culprit) ? fault : (struct fault){0};
}

/* The instrumented build tells a hang in a fraction of the time that waiting for it takes. */
static uint32_t requests_to_fail(void *context, const struct trace *trace)
{
    const struct standard *standard = context;
    const struct inquiry *inquiry = standard->inquiry;
    const struct trial *trial = &inquiry->trial;
    bool has_culprit = inquiry->is_reproduced && inquiry->culprit.chain.count > 0;
    bool counts_steps = has_culprit && trial->fault.kind == FAULT_HANG;
    if (!is_fair(inquiry, trace))
        return 0;

    struct fault fault =
        counts_steps ? watch_for_culprit(standard, trace) : replay(trial, trace, CANDIDATE_HANG_NS);
    if (!is_wanted(trial, &fault))
        return 0;
    struct trace prefix = *trace;
    if (!trial->timed_passes)
        prefix.count = fault.request == NO_BLOCK ? 1 : fault.request + 1;
    if (is_masked(trial, &prefix) ||
        (has_culprit && !counts_steps && !watch_for_culprit(standard, &prefix).kind))
        return 0;
    return prefix.count;
}

/* False only on evidence: the run itself has shown that the trace's first part fails. */
static bool still_fails(const struct trial *trial, const struct trace *trace, bool is_shrunk)
{
    struct fault fault = replay(trial, trace, FINAL_HANG_NS);
    return is_wanted(trial, &fault) ||
           (fault.kind == FAULT_TIMEOUT && (!is_shrunk || trial->fault.kind != FAULT_HANG));
}

void find_shortest(struct inquiry *inquiry, struct source *source, int64_t deadline_ns)
{
    struct standard standard = {inquiry, source, deadline_ns};
    struct judge judge = {requests_to_fail, has_time, &standard};
    uint32_t count = inquiry->prefix.count;

    inquiry->shortest = trace_prefix(&inquiry->prefix, count);
    inquiry->is_minimal = shrink(&inquiry->shortest, &judge);
    if (inquiry->shortest.count < count && still_fails(&inquiry->trial, &inquiry->shortest, true))
        return;

    inquiry->is_minimal &= inquiry->shortest.count == count;
    trace_free(&inquiry->shortest);
    inquiry->shortest = trace_prefix(&inquiry->prefix, count);
    if (!still_fails(&inquiry->trial, &inquiry->shortest, false)) {
        trace_free(&inquiry->shortest);
        inquiry->shortest = (struct trace){0};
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
static bool is_saved_already(const struct inquiry *inquiry, const char *path)
{
    const struct trace *input = inquiry->result->trace;
    return inquiry->shortest.count == input->count && is_same_file(path, input->path);
}

char *choose_path(const struct inquiry *inquiry, const struct result *result)
{
    const char *folder = inquiry->trial.run->settings.failure_folder;
    const char *name = file_name(inquiry->result->trace->path);
    int stem = (int)(strlen(name) - (ends_with(name, ".rep") ? strlen(".rep") : 0));
    char *path = must_format("%s/%.*s.rep", folder, stem, name);

    for (unsigned copy = 2; !is_saved_already(inquiry, path) && is_taken(path, result); copy++) {
        free(path);
        path = must_format("%s/%.*s-%u.rep", folder, stem, name, copy);
    }
    return path;
}

static void append_command(char **text, const struct trial *trial, const char *path)
{
    const struct run *run = trial->run;
    char *driver = shell_word(run->settings.driver), *file = shell_word(path);
    append(text, "%s", driver);
    if (trial->job.level == CHECK_ALWAYS)
        append(text, " -D");
    if (run->settings.level == CHECK_PLACEMENT)
        append(text, " -d 0");
    if (run->supervisor.heap_limit != (uint64_t)LAB_HEAP_LIMIT_MIB << 20)
        append(text, " --heap-limit %" PRIu64, run->supervisor.heap_limit);
    append(text, " -%c %s", trial->timed_passes ? 'f' : 'c', file);
    free(driver);
    free(file);
}

/* With no header, request N is on line N. */
static bool save(const struct inquiry *inquiry, const char *path)
{
    const struct trace *trace = &inquiry->shortest;
    return is_saved_already(inquiry, path) ||
           (make_folders(inquiry->trial.run->settings.failure_folder) &&
            trace_save(path, trace, DIALECT_HEADERLESS, NULL));
}

void save_shortest(const struct inquiry *inquiry, const char *path, const char *shown_path)
{
    struct failure *failure = &inquiry->result->failure;
    char **text = &failure->explanation;
    uint32_t count = inquiry->shortest.count;
    int error = save(inquiry, path) ? 0 : errno;

    append(text, "%sshortest trace that fails this way (%u request%s%s): ", *text ? "\n" : "",
           count, plural(count), inquiry->is_minimal ? "" : ", as far as time allowed");
    if (error) {
        append(text, "cannot be saved as %s: %s", path, strerror(error));
        return;
    }
    append_command(text, &inquiry->trial, shown_path);
    failure->reproducer = must_copy(path);
}
