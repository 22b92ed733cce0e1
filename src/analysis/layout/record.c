/*
 * Replays a trace on the unoptimized build, and checks the log that it leaves.
 */
#include "analysis/layout/recording.h"

#include <stdlib.h>
#include <string.h>

#include "driver/supervise.h"
#include "util/util.h"

/* For a call that sleeps, or loops in the C library, where no basic block is counted. */
#define WATCHED_HANG_NS 200000000

/* Output is told apart only for this many of the last calls, since each costs a round trip. */
enum { CALLS_WITH_OUTPUT = 256 };

/* Tools' time is not counted, so a share of the time on the wall keeps the clock moving. */
int64_t effort_ns(const struct run *run)
{
    enum { WALL_SHARE = 16 };
    return run->supervisor.cpu_used_ns + read_clock(CLOCK_THREAD_CPUTIME_ID) +
           now_ns() / WALL_SHARE;
}

int64_t deadline_after(const struct run *run, double seconds)
{
#ifdef __SANITIZE_ADDRESS__
    seconds *= 10;
#endif
    return effort_ns(run) + ns_of(seconds);
}

struct replay usual_replay(struct run *run, double seconds)
{
    return (struct replay){
        .run = run,
        .job = {.level = run->settings.level ? CHECK_PAYLOADS : CHECK_PLACEMENT},
        .options = {.stops_loops = true},
        .deadline_ns = deadline_after(run, seconds),
    };
}

struct worker *start_replay(const struct replay *replay, const struct trace *trace, struct job job)
{
    struct supervisor *supervisor = &replay->run->supervisor;
    struct limits limits = limits_within(supervisor, replay->deadline_ns - effort_ns(replay->run));
    return worker_start_within(supervisor, limits, trace, job);
}

struct watched_run {
    const struct replay *replay;
    struct worker *worker;
    struct access_log *log;
    uint32_t calls_made;
    char **outputs; /* by call, if they are kept */
};

/* `calls` is how many calls of the allocator the task makes. */
static bool give_task(struct watched_run *watched, enum watch_task task, uint32_t calls)
{
    struct worker *worker = watched->worker;
    bool is_well = worker_do(worker, TASK_EXPLAIN, task);
    watched->calls_made += calls;
    if (watched->outputs && calls > 0) {
        output_read(&worker->output);
        watched->outputs[watched->calls_made - 1] = output_text(&worker->output);
        worker->output = (struct output){.fd = worker->output.fd};
    }
    return is_well;
}

/* mm_init is the first of a pass's `count` + 1 calls. The last `slow` go one at a time. */
static bool take_pass(struct watched_run *watched, uint32_t count, uint32_t slow)
{
    uint32_t first_slow = count < slow ? 0 : count + 1 - slow;
    watched->log->stop = first_slow - 1;
    if (first_slow > 0 && !give_task(watched, WATCH_SERVE, first_slow))
        return false;
    for (uint32_t stop = first_slow; stop <= count; stop++) {
        watched->log->stop = stop;
        /* The driver itself never calls a checker before the first request. */
        bool checks = stop > 0 && count - stop < watched->replay->checks;
        if (!give_task(watched, WATCH_SERVE, 1) || (checks && !give_task(watched, WATCH_CHECK, 1)))
            return false;
    }
    return true;
}

static struct watched_run watch(const struct replay *replay, const struct trace *trace)
{
    struct job job = replay->job;
    job.build = BUILD_UNOPTIMIZED;
    job.use_checker = false;
    job.scratch_bytes = sizeof(struct access_log);

    struct watched_run watched = {.replay = replay, .worker = start_replay(replay, trace, job)};
    watched.log = watched.worker->shared.scratch;
    watched.log->options = replay->options;
    watched.worker->hang_ns = replay->options.stops_loops ? WATCHED_HANG_NS : INT64_MAX;
    if (replay->keeps_output)
        watched.outputs = must_calloc(3 * ((size_t)trace->count + 1), sizeof(char *));

    if (replay->pass == PASS_SECOND &&
        (!take_pass(&watched, trace->count, 0) || !give_task(&watched, WATCH_RESTART, 0)))
        return watched;
    take_pass(&watched, trace->count,
              replay->keeps_output && !replay->checks ? CALLS_WITH_OUTPUT : replay->checks);
    return watched;
}

/* The worker is stopped first, so that the log no longer changes. */
static struct fault take_fault(const struct watched_run *watched)
{
    struct fault fault = watched->worker->fault;
    if (watched->worker->pid)
        worker_kill(watched->worker);
    if (fault.kind == FAULT_EXIT && watched->log->end != LOG_OPEN)
        fault.kind = watched->log->end == LOG_LOOPED     ? FAULT_HANG
                     : watched->log->end == LOG_RECURSED ? FAULT_STACK_OVERFLOW
                                                         : FAULT_TIMEOUT;
    return fault;
}

static void take_sites(struct recording *recording, const struct access_log *log)
{
    uint32_t count = log->site_count - 1 < MAX_SITES ? log->site_count : 1;
    recording->site_count = count;
    recording->sites = must_calloc(count, sizeof *recording->sites);
    for (uint32_t i = 1; i < count; i++)
        recording->sites[i] =
            (struct site){log->sites[i].pc, log->sites[i].caller < i ? log->sites[i].caller : 0};
}

static bool is_in_range(const struct recording *recording, const struct event *event)
{
    if (event->kind >= EVENT_KIND_COUNT || event->site >= recording->site_count)
        return false;
    if (event->kind == EVENT_CALL)
        return event->size == STAGE_INIT ? event->value == NO_BLOCK
                                         : event->value < recording->trace->count &&
                                               event->size < STAGE_COUNT && recording->call_count;
    return recording->call_count > 0 && !recording->calls[recording->call_count - 1].has_returned &&
           (event->kind != EVENT_STORE || event->size - 1 < sizeof event->value);
}

static void add_call(struct recording *recording, const struct event *event)
{
    if (event->size == STAGE_INIT)
        recording->last_init = recording->call_count;
    recording->calls = make_room(recording->calls, recording->call_count, sizeof(struct call));
    recording->calls[recording->call_count++] = (struct call){
        .stage = (enum stage)event->size,
        .request = (uint32_t)event->value,
        .first = recording->event_count,
    };
}

static void note_growth(struct recording *recording, struct event *grow)
{
    uint64_t limit = recording->replay.run->supervisor.limits.heap_limit;
    uint64_t size = grow->address - HEAP_START;
    grow->is_done = size <= limit && grow->value <= limit - size;
    if (grow->is_done && grow->address + grow->value > recording->heap_end)
        recording->heap_end = grow->address + (uintptr_t)grow->value;
}

static void take_events(struct recording *recording, const struct access_log *log)
{
    uint32_t count = log->event_count <= MAX_EVENTS ? log->event_count : 0;
    recording->events = must_calloc(count + 1, sizeof *recording->events);
    for (uint32_t i = 0; i < count && is_in_range(recording, &log->events[i]); i++) {
        struct event event = log->events[i];
        if (event.kind == EVENT_CALL)
            add_call(recording, &event);
        if (recording->call_count == 0)
            break;
        if (event.kind == EVENT_GROW)
            note_growth(recording, &event);
        if (event.kind == EVENT_CALL || event.kind == EVENT_RESULT)
            event.depth = 0;
        recording->events[recording->event_count++] = event;
        recording->calls[recording->call_count - 1].end = recording->event_count;
        recording->calls[recording->call_count - 1].has_returned = event.kind == EVENT_RESULT;
    }
}

struct recording record(const struct replay *replay, const struct trace *trace)
{
    struct recording recording = {
        .replay = *replay,
        .trace = trace,
        .fault = fault_of_kind(FAULT_TIMEOUT),
        .heap_end = HEAP_START,
    };
    if (!replay->run->info->has_build[BUILD_UNOPTIMIZED] || replay->run->supervisor.in_process)
        return recording;

    struct watched_run watched = watch(replay, trace);
    recording.fault = take_fault(&watched);
    take_sites(&recording, watched.log);
    take_events(&recording, watched.log);
    worker_stop(watched.worker);

    for (uint32_t i = 0; watched.outputs && i < watched.calls_made; i++) {
        if (i < recording.call_count)
            recording.calls[i].output = watched.outputs[i];
        else
            free(watched.outputs[i]);
    }
    free(watched.outputs);
    link_events(&recording);
    return recording;
}

const char *why_unrecorded(const struct run *run)
{
    return !run->info->has_build[BUILD_UNOPTIMIZED] ? "this file has no unoptimized build to watch"
           : run->supervisor.in_process             ? "no build is watched under a debugger"
                                                    : "watching it takes too long";
}

void recording_free(struct recording *recording)
{
    for (uint32_t i = 0; i < recording->call_count; i++)
        free(recording->calls[i].output);
    free(recording->calls);
    free(recording->sites);
    free(recording->events);
    *recording = (struct recording){0};
}

struct experiment_result run_experiment(const struct recording *recording, uint32_t load,
                                        uint64_t flipped, bool is_lasting, uint32_t observed)
{
    const struct event *before = &recording->events[observed];
    struct replay replay = recording->replay;
    replay.options.experiment =
        (struct experiment){recording->events[load].serial, flipped, is_lasting, before->serial};
    replay.keeps_output = false;

    struct watched_run watched = watch(&replay, recording->trace);
    struct experiment_result outcome = {take_fault(&watched), .event = watched.log->events[0]};
    outcome.is_reached =
        watched.log->event_count > 0 && outcome.event.kind == before->kind &&
        watched.log->sites[outcome.event.site].pc == recording->sites[before->site].pc;
    widen_store(&outcome.event, before);
    worker_stop(watched.worker);
    return outcome;
}

const struct call *call_of(const struct recording *recording, uint32_t event)
{
    uint32_t low = 0, high = recording->call_count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (event < recording->calls[middle].end)
            high = middle;
        else
            low = middle + 1;
    }
    return &recording->calls[low];
}
