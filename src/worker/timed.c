/*
 * Timed passes: the bare requests, timed together or one by one.
 */
#include <string.h>

#include "memlib.h"
#include "util/util.h"
#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/worker.h"

void warm(const void *start, size_t bytes)
{
    enum { CACHE_LINE = 64 };
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE)
        (void)((const volatile char *)start)[offset];
}

void empty_simulated_heap(struct session *session)
{
    reset_globals(session);
    mem_reset_brk();
}

/* A new process faults once on each page that it uses, and that must not happen on the clock. */
static void touch_pages(struct range range, bool writing)
{
    enum { PAGE = 4096, MAX_TOUCHED = 16 << 20 };
    uintptr_t end = range.end - range.start < MAX_TOUCHED ? range.end : range.start + MAX_TOUCHED;
    for (uintptr_t address = range.start; address < end; address = (address | (PAGE - 1)) + 1) {
        volatile char *byte = (volatile char *)address, value = *byte;
        if (writing)
            *byte = value;
    }
}

/* Out of line, so that its buffer lies where the allocator's frames will. */
__attribute__((noinline, no_sanitize_address)) static void touch_program(void)
{
    static void *(*volatile const move)(void *, const void *, size_t) = memmove;
    char stack[16 * 1024];

    memset(stack, 0, sizeof stack);
    move(stack, stack + sizeof stack / 2, sizeof stack / 2);
    touch_pages(instrumented_code(), false);
    touch_pages(instrumented_data(), true);
    touch_pages(instrumented_zeroed(), true);
    (void)now_ns();
}

/* These were populated when they were mapped, but gVisor faults on each page all the same. */
static void touch_shared(const struct shared *shared)
{
    touch_pages((struct range){(uintptr_t)shared->steps, (uintptr_t)shared->pointers}, false);
    touch_pages((struct range){(uintptr_t)shared->pointers, (uintptr_t)shared->scratch}, true);
}

bool grow_heap_to(uint64_t bytes)
{
    while (mem_heapsize() < bytes) {
        uint64_t missing = bytes - mem_heapsize();
        if (mem_sbrk((mem_increment_t)(missing < HEAP_CHUNK ? missing : HEAP_CHUNK)) == (void *)-1)
            return false;
    }
    return true;
}

void prepare_simulated_heap(struct session *session, uint64_t bytes)
{
    if (session->passes == 0) {
        touch_program();
        touch_shared(&session->shared);
        grow_heap_to(bytes); /* if this fails, so will the pass, which reports it */
    } else if (!stayed_inside(session, SIZE_MAX)) {
        return;
    }
    empty_simulated_heap(session);
}

/*
 * Blocks hold no data here, so a realloc could skip its copy unnoticed. One byte is marked and
 * looked for afterwards, at an offset that the allocator cannot foresee. It is the second byte of
 * a word, since stale marks must not sway an allocator that keeps the flag bits of whatever it
 * overwrites.
 */
static inline bool resize(struct session *session, uint32_t request)
{
    struct step step = session->shared.steps[request];
    uint32_t old_size = session->shared.steps[step.origin].size;
    uint32_t kept = old_size < step.size ? old_size : step.size;
    size_t offset = (size_t)(kept * (random_next(&session->marks) >> 32) >> 32) / 4 * 4 + 1;
    unsigned char mark = (unsigned char)(request | 1);
    unsigned char *block = session->shared.pointers[step.origin];

    if (offset < kept && block)
        block[offset] = mark;
    block = session->allocator.realloc(block, step.size);
    session->shared.pointers[request] = block;
    return offset >= kept || !block || block[offset] == mark ||
           report_fault(session, FAULT_REALLOC_LOST, block + offset, step.origin);
}

/* Aligned and out of line, so that its speed does not depend on the code around it. */
__attribute__((noinline, aligned(256))) bool serve_bare(struct session *session, uint32_t from,
                                                        uint32_t to)
{
    const struct step *steps = session->shared.steps;
    void **pointers = session->shared.pointers;
    volatile uint32_t *current = &session->shared.box->progress.request;
    void *(*allocate)(size_t) = session->allocator.malloc;
    void (*release)(void *) = session->allocator.free;

    enter_stage(session, STAGE_REQUEST, from);
    for (uint32_t i = from; i < to; i++) {
        struct step step = steps[i];
        *current = i;
        switch ((enum request_kind)step.kind) {
        case REQUEST_MALLOC:
            pointers[i] = allocate(step.size);
            break;
        case REQUEST_REALLOC:
            if (!resize(session, i))
                return false;
            break;
        case REQUEST_FREE:
            release(pointers[step.origin]);
            break;
        }
    }
    return true;
}

/* The least of two tries and a bound, since even both may have been interrupted. */
static int64_t clock_overhead_ns(void)
{
    enum { MAX_OVERHEAD_NS = 2000 };
    int64_t first = now_ns(), second = now_ns(), third = now_ns();
    int64_t least = second - first < third - second ? second - first : third - second;
    return least < MAX_OVERHEAD_NS ? least : MAX_OVERHEAD_NS;
}

/* Adds the pass's time to the answer, less the cost of reading the clock. */
static bool time_pass(struct session *session)
{
    int64_t overhead = clock_overhead_ns();
    int64_t start = now_ns();

    session->passes++;
    if (!start_allocator(session) || !serve_bare(session, 0, session->job.count))
        return false;
    int64_t end = now_ns();

    enter_stage(session, STAGE_DRIVER, session->job.count - 1);
    session->shared.box->answer.timed_ns += end - start - overhead;
    session->shared.box->answer.passes++;
    return stayed_inside(session, WATCHED_PAST_BREAK);
}

/* The spare step's slot remembers the break. */
static bool repeats_last_pass(struct session *session)
{
    size_t bytes = session->job.count * sizeof(void *);
    void **last_break = &session->last_pointers[session->job.count];
    if (*last_break == mem_heap_hi() &&
        memcmp(session->last_pointers, session->shared.pointers, bytes) == 0)
        return true;
    *last_break = mem_heap_hi();
    memcpy(session->last_pointers, session->shared.pointers, bytes);
    return false;
}

void time_passes(struct session *session, uint32_t passes, heap_emptier *empty_heap,
                 enum pass_trust trust)
{
    session->shared.box->answer = (struct answer){0};
    while (passes > 0 && time_pass(session) && --passes > 0 &&
           (trust == PASSES_TRUSTED || repeats_last_pass(session)))
        empty_heap(session);
}

/* Two steps of a coarse clock. */
#define JITTER_NS 25

static inline bool is_disturbed(float ns, float min_ns)
{
    return ns > 1.25F * min_ns + JITTER_NS;
}

/*
 * A request does the same work in every pass, so a time well over its least was disturbed. The rest
 * are averaged, which resolves requests that are shorter than one step of the clock.
 */
static inline void add_time(struct times *times, int64_t elapsed_ns)
{
    float ns = (float)elapsed_ns;
    if (times->count == 0 || is_disturbed(times->min_ns, ns))
        *times = (struct times){.min_ns = ns};
    if (is_disturbed(ns, times->min_ns))
        return;
    times->min_ns = ns < times->min_ns ? ns : times->min_ns;
    times->total_ns += ns;
    times->count++;
}

static void time_nothing(struct times *times)
{
    for (uint32_t i = 0; i < IDLE_TIMES; i++) {
        int64_t start = now_ns();
        add_time(&times[i], now_ns() - start);
    }
}

static void time_requests(struct session *session, struct times *times)
{
    for (uint32_t i = 0; i < session->job.count; i++) {
        struct step step = session->shared.steps[i];
        void *old = session->shared.pointers[step.origin];

        enter_stage(session, STAGE_REQUEST, i);
        int64_t start = now_ns();
        void *block = call_allocator(&session->allocator, step, old);
        add_time(&times[i], now_ns() - start);
        session->shared.pointers[i] = block;
    }
}

void perform_latency_task(struct session *session, uint64_t argument)
{
    struct times *times = session->shared.scratch;
    (void)argument;
    time_nothing(times);
    if (start_allocator(session))
        time_requests(session, times + IDLE_TIMES);
}
