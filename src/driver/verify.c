/*
 * Runs the checked passes, and checks their results from outside.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "driver/driver.h"
#include "driver/supervise.h"
#include "util/util.h"
#include "worker/heap.h"
#include "worker/protocol.h"
#include "worker/worker.h"

struct expected {
    uint16_t phase;
    bool live;
};

static struct expected *expect_blocks(const struct trace *trace, uint32_t done)
{
    struct expected *blocks = must_calloc(done, sizeof *blocks);
    for (uint32_t i = 0; i < done; i++) {
        const struct request *request = &trace->requests[i];
        blocks[i] = (struct expected){payload_phase(i), request->size > 0};
        if (request->origin == NO_BLOCK)
            continue;
        if (blocks[request->origin].live)
            blocks[i].phase = blocks[request->origin].phase;
        blocks[request->origin].live = false;
    }
    return blocks;
}

/* Slower than process_vm_readv, but a container that forbids that call still allows this. */
static bool read_through_proc(pid_t pid, uintptr_t address, unsigned char *copy, size_t bytes)
{
    char *path = must_format("/proc/%ld/mem", (long)pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (memory < 0)
        return false;
    for (ssize_t count = 1, done = 0; count > 0; done += count)
        count = pread(memory, copy + done, bytes - (size_t)done, (off_t)address + done);
    close(memory);
    return true;
}

bool read_worker(const struct worker *worker, uintptr_t address, unsigned char *copy, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        struct iovec here = {copy + done, bytes - done};
        struct iovec there = {(void *)(address + done), bytes - done};
        ssize_t count = process_vm_readv(worker->pid, &here, 1, &there, 1, 0);
        if (count <= 0)
            return errno == EFAULT || errno == ESRCH ||
                   read_through_proc(worker->pid, address, copy, bytes);
        done += (size_t)count;
    }
    return true;
}

bool can_audit(const struct worker *worker)
{
    return read_worker(worker, HEAP_START, &(unsigned char){0}, 1);
}

/* Kept from one heap to the next, since new pages cost more than the copying. */
struct heap_copy {
    unsigned char *bytes;
    size_t room;
};

/* What cannot be read is zero, and never what an earlier heap left. */
static bool copy_heap(struct heap_copy *copy, const struct worker *worker, size_t bytes)
{
    if (bytes > copy->room) {
        pages_unmap(copy->bytes, copy->room);
        copy->room = (bytes / HEAP_CHUNK + 2) * HEAP_CHUNK;
        copy->bytes = pages_map(copy->room);
        (void)madvise(copy->bytes, copy->room, MADV_HUGEPAGE); /* advice only */
        pages_set_inherited(copy->bytes, copy->room, false);
    } else {
        memset(copy->bytes, 0, bytes);
    }
    return read_worker(worker, HEAP_START, copy->bytes, bytes);
}

/*
 * A worker's own checks are not believed in a full test. So this reads the blocks that are live
 * after `done` requests out of the waiting worker, and returns the first that is damaged.
 */
static struct fault audit_payloads(struct heap_copy *heap, const struct worker *worker,
                                   const struct trace *trace, const uintptr_t *layout,
                                   uint32_t done)
{
    size_t heap_bytes = (size_t)worker->answer.heap_bytes;
    struct expected *blocks = expect_blocks(trace, done);
    struct fault fault = {.request = done - 1, .heap_bytes = heap_bytes};
    uint32_t first = 0;

    while (first < done && !blocks[first].live)
        first++;
    bool has_payloads = first < done && copy_heap(heap, worker, heap_bytes);
    for (uint32_t i = first; has_payloads && i < done && !fault.kind; i++) {
        size_t offset = layout[i] - HEAP_START, size = (size_t)trace->requests[i].size;
        if (!blocks[i].live)
            continue;
        bool inside = offset <= heap_bytes && size <= heap_bytes - offset;
        size_t damage = inside ? payload_damage(heap->bytes + offset, blocks[i].phase, size) : 0;
        fault.kind = damage == PAYLOAD_INTACT ? FAULT_NONE : FAULT_PAYLOAD_CHANGED;
        fault.block = i;
        fault.block_address = layout[i];
        fault.address = layout[i] + damage;
    }
    free(blocks);
    return fault;
}

/* A pass stops once at the peak, so that the heap can be measured there, and then runs to the end.
 */
struct checked_run {
    struct trace_result *result;
    uint32_t stop;
    bool with_checker;
    bool rechecking;
};

struct check_pool {
    struct run *run;
    struct worker **workers; /* NULL where a slot is free */
    struct checked_run *attempts;
    size_t size;
    bool whole_output;
    struct heap_copy heap;
    double work_done, work_in_all;
    int64_t stop_at_cpu_ns; /* 0 to wait for every trace */
};

static bool fits(const struct trace *trace, uint64_t heap_limit)
{
    return trace->peak_bytes <= heap_limit &&
           (trace->peak_bytes <= UINT32_MAX || is_sparse(heap_limit));
}

static void begin(struct check_pool *pool, size_t slot, struct trace_result *result,
                  bool with_checker)
{
    const struct trace *trace = result->trace;
    struct job job = {.level = pool->run->settings.level, .use_checker = with_checker};
    uint32_t stop = trace->count ? trace->peak_request + 1 : 0;

    if (pool->run->settings.record_growth)
        ask_for_growth(&job, trace);
    pool->attempts[slot] = (struct checked_run){result, stop, with_checker, false};
    pool->workers[slot] = worker_start(&pool->run->supervisor, trace, job);
    pool->workers[slot]->gives_up_early = gives_up_early(pool->run);
    worker_begin(pool->workers[slot], TASK_CHECK, stop);
}

static bool is_audited(const struct run *run)
{
    return run->settings.graded && run->settings.level >= CHECK_PAYLOADS &&
           !run->supervisor.in_process;
}

/* Takes the pointers that are new since the last stop. What was taken then is not read again. */
static struct fault take_layout(struct check_pool *pool, struct worker *worker,
                                const struct checked_run *attempt)
{
    struct trace_result *result = attempt->result;
    const struct trace *trace = result->trace;
    bool at_peak = attempt->stop <= trace->peak_request + 1;
    uint32_t from = at_peak ? 0 : trace->peak_request + 1;

    result->layout = must_resize(result->layout, trace->count, sizeof *result->layout);
    memcpy(result->layout + from, worker->shared.pointers + from,
           (attempt->stop - from) * sizeof *result->layout);
    if (at_peak)
        result->peak_heap_bytes = worker->answer.heap_bytes;
    result->heap_bytes = worker->answer.heap_bytes > result->peak_heap_bytes
                             ? worker->answer.heap_bytes
                             : result->peak_heap_bytes;

    struct fault fault = {0};
    if (attempt->stop == trace->count)
        fault = verify_layout(trace, result->layout, result->heap_bytes);
    if (!fault.kind && is_audited(pool->run))
        fault = audit_payloads(&pool->heap, worker, trace, result->layout, attempt->stop);
    return fault;
}

static void conclude(const struct run *run, struct trace_result *result, struct fault fault,
                     uint32_t pass)
{
    bool checker_failed = result->outcome == OUTCOME_FAILED;
    if (!fault.kind) {
        result->outcome = checker_failed ? OUTCOME_CHECKER_FAILED : OUTCOME_PASSED;
        return;
    }
    uint32_t objected_at = result->failure.line;
    record_failure(run, result, fault, pass);
    if (checker_failed && fault.kind != FAULT_TIMEOUT)
        append(&result->failure.message, " (mm_checkheap had failed first, at line %u)",
               objected_at);
}

static bool shows_whole_output(const struct run *run, const struct result *result)
{
    return !run->settings.graded && !run->supervisor.program &&
           (!run->settings.timed || result->trace_count == 1);
}

static void print_heading(FILE *out, const struct trace *trace, uint32_t served)
{
    if (served == 0) {
        fputs("[mm_init]\n", out);
        return;
    }
    char *call = describe_request(trace, served - 1);
    fprintf(out, "[line %u: %s]\n", trace->requests[served - 1].line, call);
    free(call);
}

/*
 * Replays the checked pass a request at a time, to learn which request printed what. That is too
 * slow to do before knowing that the allocator prints.
 */
static char *replay_output(struct supervisor *supervisor, const struct trace *trace, struct job job)
{
    struct worker *worker = worker_start(supervisor, trace, job);
    char *text, *printed;
    size_t length, printed_length;
    FILE *out = open_memstream(&text, &length);
    FILE *whole = worker->output.whole = open_memstream(&printed, &printed_length);
    if (!out || !whole)
        fatal("out of memory");

    for (uint32_t served = 0; served <= trace->count && !worker->fault.kind; served++) {
        rewind(whole);
        worker_do(worker, TASK_CHECK, served);
        if (fflush(whole) != 0 || printed_length == 0)
            continue;
        print_heading(out, trace, served);
        fwrite(printed, 1, printed_length, out);
        if (printed[printed_length - 1] != '\n')
            fputc('\n', out);
    }
    if (worker->output.total > MAX_WHOLE_OUTPUT)
        fprintf(out, "[all after the first %s is left out]\n", size_text(MAX_WHOLE_OUTPUT).text);
    worker_stop(worker);
    if (fclose(whole) != 0 || fclose(out) != 0)
        fatal("out of memory");
    free(printed);
    return text;
}

/* Nobody wants all that an endless loop prints. */
static char *take_output(const struct check_pool *pool, const struct worker *worker,
                         const struct trace *trace)
{
    bool endless = worker->fault.kind == FAULT_HANG || worker->fault.kind == FAULT_TIMEOUT;
    if (pool->whole_output && worker->output.total > 0 && !endless)
        return replay_output(&pool->run->supervisor, trace, worker->job);
    return output_text(&worker->output);
}

static int64_t pool_cpu_ns(const struct check_pool *pool)
{
    int64_t ns = pool->run->supervisor.cpu_used_ns;
    for (size_t slot = 0; slot < pool->size; slot++)
        ns += pool->workers[slot] ? pool->workers[slot]->cpu_ns : 0;
    return ns;
}

/* Enough for an ordinary allocator to finish the suite, in which an easier failure may turn up. */
#define SECONDS_AFTER_FAILURE 0.6

static bool is_overdue(const struct check_pool *pool)
{
    return pool->stop_at_cpu_ns && pool_cpu_ns(pool) > pool->stop_at_cpu_ns;
}

static void finish(struct check_pool *pool, size_t slot, struct fault fault)
{
    const struct checked_run *attempt = &pool->attempts[slot];
    struct trace_result *result = attempt->result;

    worker_stop(pool->workers[slot]);
    pool->workers[slot] = NULL;
    conclude(pool->run, result, fault, attempt->rechecking ? 2 : 0);
    if (fault.kind && fault.stage == STAGE_CHECKER && attempt->with_checker) {
        begin(pool, slot, result, false);
        return;
    }
    pool->work_done += result->trace->count;
    if (fault.kind && pool->run->settings.hurries_to_cause && !pool->stop_at_cpu_ns)
        pool->stop_at_cpu_ns = pool_cpu_ns(pool) + ns_of(SECONDS_AFTER_FAILURE);
}

/* A global that mm_init does not reset does its harm early in the next pass. */
enum { RECHECKED_REQUESTS = 5000 };

static uint32_t rechecked_count(const struct trace *trace)
{
    return trace->count < RECHECKED_REQUESTS ? trace->count : RECHECKED_REQUESTS;
}

/* Once a restart is done with the first pass's pointers, they go, or they could pass for new. */
static void begin_recheck(const struct run *run, struct worker *worker, const struct trace *trace)
{
    if (is_audited(run)) {
        worker_do(worker, TASK_RESTART, 0);
        memset(worker->shared.pointers, 0, rechecked_count(trace) * sizeof(void *));
    }
    worker_begin(worker, TASK_RECHECK, rechecked_count(trace));
}

static struct fault audit_recheck(struct heap_copy *heap, const struct worker *worker,
                                  const struct trace *trace)
{
    struct trace start = *trace;
    start.count = rechecked_count(trace);
    uintptr_t *layout = must_calloc(start.count, sizeof *layout);
    memcpy(layout, worker->shared.pointers, start.count * sizeof *layout);

    struct fault fault = verify_layout(&start, layout, worker->answer.heap_bytes);
    if (!fault.kind)
        fault = audit_payloads(heap, worker, trace, layout, start.count);
    free(layout);
    return fault;
}

/* The worker in `slot` has finished a task. */
static void advance(struct check_pool *pool, size_t slot)
{
    struct worker *worker = pool->workers[slot];
    struct checked_run *attempt = &pool->attempts[slot];
    struct trace_result *result = attempt->result;
    uint32_t count = result->trace->count;
    struct fault fault = worker->fault;

    if (attempt->rechecking) {
        if (!fault.kind && is_audited(pool->run))
            fault = audit_recheck(&pool->heap, worker, result->trace);
        if (fault.kind) {
            free(result->output);
            result->output = output_text(&worker->output);
        } else if (worker->answer.heap_bytes > result->heap_bytes) {
            result->heap_bytes = worker->answer.heap_bytes;
        }
        finish(pool, slot, fault);
        return;
    }
    if (!fault.kind)
        fault = take_layout(pool, worker, attempt);
    if (!fault.kind && attempt->stop < count) {
        attempt->stop = count;
        worker_begin(worker, TASK_CHECK, count);
        return;
    }
    if (!result->output)
        result->output = take_output(pool, worker, result->trace);
    if (!fault.kind && pool->run->settings.record_growth)
        result->growth = take_growth(worker, count);
    result->wrote_ahead = worker->answer.wrote_ahead;
    result->checked_ns = worker_cpu_ns(worker);

    attempt->rechecking = !fault.kind && pool->run->settings.timed;
    if (attempt->rechecking)
        begin_recheck(pool->run, worker, result->trace);
    else
        finish(pool, slot, fault);
}

static void show_progress(const struct check_pool *pool)
{
    double done = pool->work_done;
    for (size_t slot = 0; slot < pool->size; slot++) {
        const struct worker *worker = pool->workers[slot];
        uint32_t request = worker ? worker->shared.box->progress.request : NO_BLOCK;
        if (worker && request < pool->attempts[slot].result->trace->count)
            done += request;
    }
    report_progress(pool->run, "checking", done / pool->work_in_all);
}

/* The first slot that holds `worker`, which may be NULL; or the pool's size. */
static size_t find_slot(const struct check_pool *pool, const struct worker *worker)
{
    size_t slot = 0;
    while (slot < pool->size && pool->workers[slot] != worker)
        slot++;
    return slot;
}

static size_t count_busy(const struct check_pool *pool)
{
    size_t busy = 0;
    for (size_t slot = 0; slot < pool->size; slot++)
        busy += pool->workers[slot] != NULL;
    return busy;
}

static void abandon_all(struct check_pool *pool)
{
    for (size_t slot = 0; slot < pool->size; slot++) {
        if (!pool->workers[slot])
            continue;
        worker_stop(pool->workers[slot]);
        pool->workers[slot] = NULL;
        pool->attempts[slot].result->outcome = OUTCOME_UNFINISHED;
    }
}

static void wait_until_at_most(struct check_pool *pool, size_t busy)
{
    while (count_busy(pool) > busy) {
        struct worker *finished = workers_wait(pool->workers, pool->size);
        if (finished)
            advance(pool, find_slot(pool, finished));
        if (is_overdue(pool))
            abandon_all(pool);
        show_progress(pool);
    }
}

static int shortest_first(const void *a, const void *b)
{
    const struct trace_result *first = *(void *const *)a, *second = *(void *const *)b;
    uint32_t one = first->trace->count, other = second->trace->count;
    return one != other ? (one > other) - (one < other) : (first > second) - (first < second);
}

/* The caller frees it. A slow allocator then reaches its failure before its long traces. */
static struct trace_result **order_traces(const struct run *run, struct result *result)
{
    struct trace_result **order = must_calloc(result->trace_count, sizeof(struct trace_result *));
    for (size_t i = 0; i < result->trace_count; i++)
        order[i] = &result->traces[i];
    if (run->settings.hurries_to_cause)
        qsort(order, result->trace_count, sizeof(struct trace_result *), shortest_first);
    return order;
}

void check_traces(struct run *run, struct result *result)
{
    struct check_pool pool = {.run = run, .size = run->settings.jobs, .work_in_all = 1};
    bool with_checker = run->info->has_checker && run->settings.level >= CHECK_PAYLOADS;
    struct trace_result **order = order_traces(run, result);

    pool.whole_output = shows_whole_output(run, result);
    pool.workers = must_calloc(pool.size, sizeof(struct worker *));
    pool.attempts = must_calloc(pool.size, sizeof *pool.attempts);
    for (size_t i = 0; i < result->trace_count; i++)
        pool.work_in_all += result->traces[i].trace->count;

    for (size_t i = 0; i < result->trace_count; i++) {
        wait_until_at_most(&pool, pool.size - 1);
        if (!fits(order[i]->trace, run->supervisor.limits.heap_limit))
            order[i]->outcome = OUTCOME_SKIPPED;
        else if (is_overdue(&pool))
            order[i]->outcome = OUTCOME_UNFINISHED;
        else
            begin(&pool, find_slot(&pool, NULL), order[i], with_checker);
    }
    wait_until_at_most(&pool, 0);
    free(order);
    pages_unmap(pool.heap.bytes, pool.heap.room);
    free(pool.workers);
    free(pool.attempts);
}
