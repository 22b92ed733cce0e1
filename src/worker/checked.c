/*
 * The checked pass: replays a trace with data in every block, and stops at the first fault.
 */
#include "worker/worker.h"

#include <string.h>

#include "memlib.h"
#include "util/util.h"
#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/protocol.h"

/* The checker runs at this many evenly spaced points, and at the peak and the end. */
enum { SPACED_CHECKS = 12 };

/* Once the checker has used this much of one trace, it is left only the peak and the end. */
#define CHECKER_BUDGET_NS 50000000

static bool has_payloads(const struct session *session)
{
    return session->job.level >= CHECK_PAYLOADS;
}

/* In a sparse heap, a large block has data only in this much at each end. */
enum { SPARSE_DATA = 128 };

static size_t data_at_start(const struct session *session, size_t size)
{
    return is_sparse(session->job.heap_limit) && size / 2 > SPARSE_DATA ? SPARSE_DATA : size;
}

static bool holds_data(struct session *session, uint32_t block, size_t offset, size_t length)
{
    const unsigned char *data = (unsigned char *)session->shared.pointers[block] + offset;
    size_t damage = payload_damage(data, session->blocks[block].phase, length);
    return damage == PAYLOAD_INTACT ||
           report_fault(session, FAULT_PAYLOAD_CHANGED, data + damage, block);
}

static bool is_intact(struct session *session, uint32_t block)
{
    size_t size = session->shared.steps[block].size, length = data_at_start(session, size);
    return holds_data(session, block, 0, length) &&
           (length == size || holds_data(session, block, size - length, length));
}

static bool are_all_intact(struct session *session)
{
    for (uint32_t i = 0; i < session->live_count; i++)
        if (!is_intact(session, session->live[i]))
            return false;
    return true;
}

/* Takes a block out of use, just before the allocator gets it back. */
static bool retire(struct session *session, uint32_t block)
{
    if (has_payloads(session) && !is_intact(session, block))
        return false;
    placement_release(&session->placement, (uintptr_t)session->shared.pointers[block],
                      session->shared.steps[block].size);

    uint32_t index = session->blocks[block].live_index;
    uint32_t moved = session->live[--session->live_count];
    session->live[index] = moved;
    session->blocks[moved].live_index = index;
    return true;
}

static uint32_t find_overlapped(const struct session *session, const void *payload, size_t size)
{
    for (uint32_t i = 0; i < session->live_count; i++) {
        uint32_t block = session->live[i];
        if (blocks_overlap((uintptr_t)payload, size, (uintptr_t)session->shared.pointers[block],
                           session->shared.steps[block].size))
            return block;
    }
    return NO_BLOCK;
}

static bool admit(struct session *session, uint32_t block)
{
    void *payload = session->shared.pointers[block];
    size_t size = session->shared.steps[block].size;
    enum fault_kind kind =
        placement_claim(&session->placement, (uintptr_t)payload, size, mem_heapsize());
    if (kind != FAULT_NONE)
        return report_fault(session, kind, payload,
                            kind == FAULT_OVERLAP ? find_overlapped(session, payload, size)
                                                  : NO_BLOCK);
    session->blocks[block].live_index = session->live_count;
    session->live[session->live_count++] = block;
    return true;
}

/* Checks the bytes that a realloc had to keep, if any, and fills the rest. */
static bool fill(struct session *session, uint32_t block)
{
    struct step step = session->shared.steps[block];
    unsigned char *payload = session->shared.pointers[block];
    size_t old_length = data_at_start(session, session->shared.steps[step.origin].size);
    size_t size = step.size, length = data_at_start(session, size);
    size_t kept = old_length < length ? old_length : length;
    uint16_t phase = kept ? session->blocks[step.origin].phase : payload_phase(block);

    size_t damage = payload_damage(payload, phase, kept);
    if (damage != PAYLOAD_INTACT)
        return report_fault(session, FAULT_REALLOC_LOST, payload + damage, step.origin);
    session->blocks[block].phase = phase;
    payload_fill(payload, phase, kept, length);
    if (length < size)
        payload_fill(payload + size - length, phase, 0, length);
    return true;
}

static void note_growth(struct session *session, uint32_t served)
{
    if (session->job.notes_growth)
        ((uint64_t *)session->shared.scratch)[served] = mem_heapsize();
}

static bool serve(struct session *session, uint32_t request)
{
    struct step step = session->shared.steps[request];
    void *old = session->shared.pointers[step.origin];

    enter_stage(session, STAGE_DRIVER, request);
    if (step.origin != session->job.count && !retire(session, step.origin))
        return false;
    enter_stage(session, STAGE_REQUEST, request);
    void *result = call_allocator(&session->allocator, step, old);
    enter_stage(session, STAGE_DRIVER, request);
    session->shared.pointers[request] = result;
    note_growth(session, request + 1);

    if (!stayed_inside(session, WATCHED_PAST_BREAK))
        return false;
    switch ((enum request_kind)step.kind) {
    case REQUEST_MALLOC:
        break;
    case REQUEST_REALLOC:
        if (step.size > 0)
            break;
        /* realloc(NULL, 0) is malloc(0), which may return a block. */
        return !result || !old || report_fault(session, FAULT_REALLOC_ZERO, result, NO_BLOCK);
    case REQUEST_FREE:
        return true;
    }
    return admit(session, request) && (!has_payloads(session) || fill(session, request));
}

static bool is_checker_due(const struct session *session, uint32_t request)
{
    const struct job *job = &session->job;
    if (job->level == CHECK_ALWAYS || request == job->peak_request || request + 1 == job->count)
        return true;
    uint32_t spacing = job->count / SPACED_CHECKS + 1;
    return request % spacing == 0 && session->checker_ns < CHECKER_BUDGET_NS;
}

static bool passes_checker(struct session *session, uint32_t request)
{
    if (!session->job.use_checker || !is_checker_due(session, request))
        return true;

    int64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (!call_checker(session, request))
        return false;
    enter_stage(session, STAGE_DRIVER, request);
    session->checker_ns += read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
    return true;
}

static bool check_request(struct session *session, uint32_t request)
{
    if (!serve(session, request))
        return false;

    bool thorough = session->job.level == CHECK_ALWAYS || request + 1 == session->job.count;
    if (thorough && has_payloads(session) && !are_all_intact(session))
        return false;
    if (request + 1 == session->job.count && !stayed_inside(session, SIZE_MAX))
        return false;
    return passes_checker(session, request);
}

bool check_until(struct session *session, uint32_t stop)
{
    if (!session->started) {
        session->started = true;
        if (!start_allocator(session) || !stayed_inside(session, WATCHED_PAST_BREAK))
            return false;
        note_growth(session, 0);
    }
    for (; session->done < stop; session->done++)
        if (!check_request(session, session->done))
            return false;
    return true;
}

void check_restart(struct session *session)
{
    while (session->live_count > 0) {
        uint32_t block = session->live[--session->live_count];
        placement_release(&session->placement, (uintptr_t)session->shared.pointers[block],
                          session->shared.steps[block].size);
    }
    mem_reset_brk();
    session->started = false;
    session->done = 0;
}

struct saved_pass check_save(const struct session *session)
{
    size_t live_bytes = session->live_count * sizeof *session->live;
    struct saved_pass saved = {
        .bytes = pages_map(live_bytes + globals_size() + mem_heapsize()),
        .heap_bytes = mem_heapsize(),
        .done = session->done,
        .live_count = session->live_count,
    };
    unsigned char *globals = mempcpy(saved.bytes, session->live, live_bytes);
    save_globals(globals);
    memcpy(globals + globals_size(), mem_heap_lo(), saved.heap_bytes);
    return saved;
}

bool check_resume(struct session *session, const struct saved_pass *saved)
{
    const uint32_t *live = (const void *)saved->bytes;
    const unsigned char *globals = (const void *)(live + saved->live_count);

    check_restart(session);
    if (!grow_heap_to(saved->heap_bytes))
        return report_fault(session, FAULT_OUT_OF_MEMORY, NULL, NO_BLOCK);
    load_globals(globals);
    memcpy(mem_heap_lo(), globals + globals_size(), saved->heap_bytes);
    session->started = true;
    session->done = saved->done;
    for (uint32_t i = 0; i < saved->live_count; i++)
        if (!admit(session, live[i]))
            return false;
    return true;
}

void check_again(struct session *session, uint32_t stop)
{
    check_restart(session);
    session->job.use_checker = false;
    if (check_until(session, stop) && has_payloads(session))
        are_all_intact(session);
}
