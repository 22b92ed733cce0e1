/*
 * Gives a running worker its tasks, watches it, and collects what it leaves.
 */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "driver/supervise.h"
#include "util/util.h"
#include "worker/heap.h"

/* How often a busy worker is looked at, unless its limit on one call is shorter. */
#define TICK_NS 10000000

/* Filling a 4 GiB block is one long step of the driver's, and no hang of the allocator's. */
#define DRIVER_HANG_SECONDS (6 * LAB_HANG_SECONDS)

int64_t worker_cpu_ns(struct worker *worker)
{
    /* The clock of a process that has just died cannot be read; its last value stands. */
    struct timespec time;
    if (worker->pid && clock_gettime(worker->cpu_clock, &time) == 0)
        worker->cpu_ns = (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
    return worker->cpu_ns;
}

int64_t time_left_ns(const struct supervisor *supervisor, struct limits limits)
{
    int64_t wall = limits.deadline_ns ? limits.deadline_ns - now_ns() : INT64_MAX;
    int64_t cpu = limits.cpu_limit_ns ? limits.cpu_limit_ns - supervisor->cpu_used_ns : INT64_MAX;
    return wall < cpu ? wall : cpu;
}

struct limits limits_within(const struct supervisor *supervisor, int64_t cpu_ns)
{
    struct limits limits = supervisor->limits;
    int64_t limit = supervisor->cpu_used_ns + (cpu_ns > 0 ? cpu_ns : 1);
    if (!limits.cpu_limit_ns || limit < limits.cpu_limit_ns)
        limits.cpu_limit_ns = limit;
    return limits;
}

/* Killing a process that is already on its way out does not change its status. */
int worker_kill(struct worker *worker)
{
    int status;
    worker_cpu_ns(worker);
    if (kill(worker->pid, SIGKILL) != 0 || TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0)) < 0)
        fatal_errno("cannot stop a worker");
    worker->pid = 0;
    output_read(&worker->output);
    return status;
}

static bool is_request(const struct worker *worker, uint32_t request)
{
    return request == NO_BLOCK || request < worker->job.count;
}

static bool is_in_range(const struct worker *worker, struct fault fault)
{
    return fault.kind < FAULT_KIND_COUNT && fault.stage < STAGE_COUNT &&
           is_request(worker, fault.request) && is_request(worker, fault.block);
}

static void settle(struct worker *worker, struct fault fault)
{
    if (fault.kind != FAULT_NONE && !is_in_range(worker, fault))
        fault = fault_of_kind(FAULT_TAMPERED);
    /* A graded submission could claim this, to pass its own failure off as ours. */
    if (fault.kind == FAULT_NO_MEMORY && worker->supervisor->confinement != CONFINE_FULLY)
        fatal("the system has no memory for the simulated heap");
    worker->fault = fault;
    worker->busy = false;
}

static void take_answer(struct worker *worker)
{
    struct fault fault = worker->shared.box->fault;
    worker->answer = worker->shared.box->answer;
    if (!worker->shared.box->is_done || fault.kind > FAULT_NO_MEMORY ||
        worker->answer.heap_bytes > worker->job.heap_limit)
        fault = fault_of_kind(FAULT_TAMPERED);
    settle(worker, fault);
}

static struct fault fault_here(const struct worker *worker, enum fault_kind kind, int64_t detail)
{
    return (struct fault){
        .kind = kind,
        .stage = worker->shared.box->progress.stage,
        .request = worker->shared.box->progress.request,
        .block = NO_BLOCK,
        .address = UNKNOWN_ADDRESS,
        .detail = detail,
    };
}

/* memlib keeps the addresses around the heap readable, so a fault there was a write. */
static bool is_beside_heap(const struct worker *worker, uintptr_t address)
{
    return address >= HEAP_START - HEAP_CHUNK &&
           address < (uint64_t)HEAP_START + worker->job.heap_limit + HEAP_CHUNK;
}

static void take_death(struct worker *worker)
{
    int status = worker_kill(worker);
    if (WIFEXITED(status)) {
        settle(worker, fault_here(worker, FAULT_EXIT, WEXITSTATUS(status)));
        return;
    }
    struct fault fault = fault_here(worker, FAULT_CRASH, WTERMSIG(status));
    struct fault noted = worker->shared.box->fault;
    if (noted.kind == FAULT_CRASH || noted.kind == FAULT_STACK_OVERFLOW) {
        bool stray = is_beside_heap(worker, noted.address) && noted.pc != noted.address;
        fault.kind = stray ? FAULT_STRAY_WRITE : noted.kind;
        fault.address = noted.address;
        fault.pc = noted.pc;
        fault.heap_bytes = noted.heap_bytes;
    }
    settle(worker, fault);
}

static void cut_short(struct worker *worker, enum fault_kind kind, int64_t detail)
{
    worker_kill(worker);
    settle(worker, fault_here(worker, kind, detail));
}

static int64_t tick_ns(const struct worker *worker)
{
    return worker->hang_ns && worker->hang_ns / 4 < TICK_NS ? worker->hang_ns / 4 : TICK_NS;
}

/* What the kernel says of a worker. It is all zeros if that cannot be read. */
struct process_state {
    bool is_idle; /* asleep or stopped, as opposed to waiting its turn on a busy machine */
    double system_seconds;
    double resident_bytes;
};

static struct process_state read_process_state(const struct worker *worker)
{
    enum { STATE = 3, SYSTEM_TICKS = 15, RESIDENT_PAGES = 24 }; /* numbered as in proc(5) */
    char *path = must_format("/proc/%ld/stat", (long)worker->pid);
    char *status = read_file(path, 4096, NULL);
    const char *field = status ? strrchr(status, ')') : NULL;
    struct process_state state = {0};
    for (int number = STATE; field && (field = strchr(field, ' ')); number++) {
        field++;
        if (number == STATE)
            state.is_idle = *field == 'S' || *field == 'T';
        else if (number == SYSTEM_TICKS)
            state.system_seconds = strtod(field, NULL) / (double)sysconf(_SC_CLK_TCK);
        else if (number == RESIDENT_PAGES)
            state.resident_bytes = strtod(field, NULL) * getpagesize();
    }
    free(status);
    free(path);
    return state;
}

/*
 * More than a call that ends has any use for: it may compare every pair of blocks, go over all of
 * its memory, take as long as all the calls before it, and still have a margin. A virtual machine
 * can be very slow to supply fresh pages, but that shows as the system's time, and a loop's does
 * not.
 */
static double longest_useful_seconds(const struct worker *worker, struct process_state state,
                                     bool has_hung)
{
    const double margin = !has_hung ? 0.4 : worker->gives_up_early ? 0.01 : 0.05;
    const double per_pair = 5e-9, per_byte = 2e-9, per_fresh_byte = 5e-8;
    double blocks = worker->seen.request == NO_BLOCK ? 0 : worker->seen.request;
    return margin + per_pair * blocks * blocks + per_byte * state.resident_bytes +
           fmin(state.system_seconds, per_fresh_byte * state.resident_bytes) +
           seconds_of(worker->seen_at_cpu_ns);
}

static int64_t hang_limit_ns(const struct worker *worker, struct process_state state,
                             enum stage stage)
{
    if (stage == STAGE_DRIVER || worker->trusted)
        return ns_of(DRIVER_HANG_SECONDS);
    if (worker->hang_ns)
        return worker->hang_ns;
    bool has_hung = worker->supervisor->has_hung[stage];
    double limit = has_hung ? LAB_REPEAT_HANG_SECONDS : LAB_HANG_SECONDS;
    if (worker->gives_up_early || has_hung)
        limit = fmin(limit, ceil(100 * longest_useful_seconds(worker, state, has_hung)) / 100);
    return ns_of(limit);
}

/*
 * A call has hung when it has used its CPU time. One that sleeps uses none, so the ticks that it
 * spends asleep count too.
 */
static void watch_for_hang(struct worker *worker, struct process_state state)
{
    struct progress now = worker->shared.box->progress;
    int64_t cpu = worker_cpu_ns(worker);
    if (state.is_idle) {
        worker->idle_ns += tick_ns(worker);
        worker->supervisor->cpu_used_ns += tick_ns(worker);
    }
    if (memcmp(&now, &worker->seen, sizeof now) != 0) {
        worker->seen = now;
        worker->seen_at_cpu_ns = cpu;
        worker->idle_ns = 0;
        return;
    }
    /* The checker has a budget of its own. Every other call of the allocator's shares one. */
    enum stage stage =
        now.stage == STAGE_DRIVER || now.stage == STAGE_CHECKER ? now.stage : STAGE_REQUEST;
    int64_t limit = hang_limit_ns(worker, state, stage);
    if (cpu - worker->seen_at_cpu_ns + worker->idle_ns >= limit) {
        worker->supervisor->has_hung[stage] |= worker->hang_ns == 0;
        cut_short(worker, FAULT_HANG, limit);
    }
}

/* No limit that the kernel offers tells the pages that are touched from those that are mapped. */
static void watch_sparse_heap(struct worker *worker, struct process_state state)
{
    enum { MAX_RESIDENT_BYTES = 512 << 20 };
    if (state.resident_bytes > MAX_RESIDENT_BYTES)
        cut_short(worker, FAULT_NOT_SPARSE, MAX_RESIDENT_BYTES);
}

static bool is_out_of_time(const struct worker *worker)
{
    const struct limits *limits = &worker->limits;
    int64_t used = worker->supervisor->cpu_used_ns + worker->cpu_ns;
    return !worker->trusted && ((limits->deadline_ns && now_ns() >= limits->deadline_ns) ||
                                (limits->cpu_limit_ns && used >= limits->cpu_limit_ns));
}

/* Waking for every printf costs more than the printf, so a flood is left to gather in its pipe. */
static void let_output_gather(const struct worker *worker)
{
    enum { FLOOD_BYTES = 64 * 1024, PAUSE_NS = 300000 };
    if (worker->output.total > FLOOD_BYTES && !worker->output.whole)
        (void)nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL); /* any part will do */
}

static void attend(struct worker *worker, const struct pollfd events[2])
{
    if (events[1].revents && !events[0].revents)
        let_output_gather(worker);
    if (events[1].revents)
        output_read(&worker->output);
    if (events[0].revents) {
        char byte;
        /* poll looks at the pipe last, so all that was printed before the answer has been read. */
        if (TEMP_FAILURE_RETRY(read(worker->channel, &byte, 1)) == 1)
            take_answer(worker);
        else
            take_death(worker);
        return;
    }
    if (now_ns() < worker->next_look_ns)
        return;
    worker->next_look_ns = now_ns() + tick_ns(worker);
    struct process_state state = read_process_state(worker);
    watch_for_hang(worker, state);
    if (worker->busy && is_sparse(worker->job.heap_limit))
        watch_sparse_heap(worker, state);
    if (worker->busy && is_out_of_time(worker))
        cut_short(worker, FAULT_TIMEOUT, 0);
}

struct worker *workers_wait(struct worker *const *workers, size_t count)
{
    struct pollfd events[count][2];
    struct timespec patience = {.tv_nsec = TICK_NS};
    for (size_t i = 0; i < count; i++) {
        struct worker *worker = workers[i];
        if (worker && !worker->busy)
            return worker;
        if (worker && tick_ns(worker) < patience.tv_nsec)
            patience.tv_nsec = (long)tick_ns(worker);
        events[i][0] = (struct pollfd){.fd = worker ? worker->channel : -1, .events = POLLIN};
        events[i][1] = (struct pollfd){.fd = worker ? worker->output.fd : -1, .events = POLLIN};
    }
    int ready = ppoll(events[0], 2 * count, &patience, NULL);
    if (ready < 0 && errno != EINTR)
        fatal_errno("cannot wait for a worker");

    struct worker *finished = NULL;
    for (size_t i = 0; i < count && ready >= 0; i++) {
        if (workers[i])
            attend(workers[i], events[i]);
        if (workers[i] && !workers[i]->busy)
            finished = workers[i];
    }
    return finished;
}

bool worker_finish(struct worker *worker)
{
    while (!workers_wait(&worker, 1))
        continue;
    return worker->fault.kind == FAULT_NONE;
}

void worker_begin(struct worker *worker, enum task task, uint64_t argument)
{
    if (worker->fault.kind != FAULT_NONE)
        return;
    worker->shared.box->task = task;
    worker->shared.box->argument = argument;
    worker->shared.box->is_done = false;
    if (worker->session) {
        session_perform(worker->session, worker->code);
        take_answer(worker);
        return;
    }
    worker->busy = true;
    worker->seen_at_cpu_ns = worker_cpu_ns(worker);
    worker->idle_ns = 0;
    worker->next_look_ns = now_ns() + tick_ns(worker);
    if (is_out_of_time(worker))
        cut_short(worker, FAULT_TIMEOUT, 0);
    else if (send(worker->channel, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) != 1)
        take_death(worker);
}

bool worker_do(struct worker *worker, enum task task, uint64_t argument)
{
    worker_begin(worker, task, argument);
    return worker_finish(worker);
}

void ask_for_growth(struct job *job, const struct trace *trace)
{
    job->notes_growth = true;
    job->scratch_bytes = ((uint64_t)trace->count + 1) * sizeof(uint64_t);
}

uint64_t *take_growth(const struct worker *worker, uint32_t served)
{
    const volatile uint64_t *claims = worker->shared.scratch;
    uint64_t *sizes = must_calloc((size_t)served + 1, sizeof *sizes), size = 0;
    for (uint32_t i = 0; i <= served; i++) {
        uint64_t claim = claims[i];
        if (claim > size && claim <= worker->limits.heap_limit)
            size = claim;
        sizes[i] = size;
    }
    return sizes;
}
