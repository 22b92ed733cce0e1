/*
 * Probes the parts of the contract that no trace can ask about: calloc, sizes that overflow, and a
 * heap that has run out. The worker only makes one call at a time, and each is judged here.
 */
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "driver/driver.h"
#include "editions/edition.h"
#include "mm.h"

enum { BLOCK_BYTES = 1000, MAX_BLOCK_BYTES = 64 * BLOCK_BYTES };

/* A probe's calls are few and small, and a heap of this size is soon exhausted by a wrong one. */
#define PROBE_HEAP_LIMIT ((size_t)16 << 20)

/* Sizes that wrap round when a header is added, or that are small once cut to an int. */
static const size_t huge_sizes[] = {
    SIZE_MAX,
    SIZE_MAX - 7,
    SIZE_MAX - 15,
    SIZE_MAX / 2 + 65,
#if SIZE_MAX > UINT32_MAX
    ((size_t)1 << 32) + 64,
#endif
};

static const struct trace no_trace;

/* One probe under way. After its first problem, nothing more is asked of the worker. */
struct prober {
    const struct run *run;
    struct worker *worker;
    struct placement placement;
    char call[96]; /* the last one, in words */
    char *problem; /* or NULL */
};

PRINTF_LIKE(2, 3) static void announce(struct prober *prober, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prober->call, sizeof prober->call, format, arguments);
    va_end(arguments);
}

static void expect(struct prober *prober, bool holds, const char *otherwise)
{
    if (!holds && !prober->problem)
        prober->problem = must_format("%s %s", prober->call, otherwise);
}

/* Returns what the call did, or 0. */
static uintptr_t make_call(struct prober *prober, enum call_kind kind, struct single_call call)
{
    volatile struct single_call *shared = prober->worker->shared.scratch;
    if (prober->problem)
        return 0;
    *shared = call;
    if (worker_do(prober->worker, TASK_CALL, kind))
        return shared->result;

    char *what = describe_fault(prober->run, &no_trace, &prober->worker->fault);
    expect(prober, false, what);
    free(what);
    return 0;
}

static void expect_usable(struct prober *prober, uintptr_t block, size_t size)
{
    uint64_t heap_bytes = prober->worker->answer.heap_bytes;
    expect(prober, block != 0, "returned NULL although memory was available");
    expect(prober, placement_claim(&prober->placement, block, size, heap_bytes) == FAULT_NONE,
           "returned something that is not a usable block");
}

/* The caller frees it. The grader refuses to run where it would have to take the worker's word. */
static unsigned char *read_block(struct prober *prober, uintptr_t block, size_t size)
{
    const struct single_call *shared = prober->worker->shared.scratch;
    unsigned char *copy = must_calloc(size, 1);
    if (!prober->problem && !read_worker(prober->worker, block, copy, size)) {
        make_call(prober, CALL_COPY, (struct single_call){block, .size = size});
        memcpy(copy, shared + 1, size);
    }
    return copy;
}

static void expect_intact(struct prober *prober, uintptr_t block, size_t size)
{
    unsigned char *copy = read_block(prober, block, size);
    expect(prober, payload_damage(copy, SINGLE_CALL_PHASE, size) == PAYLOAD_INTACT,
           "damaged a block that is still in use");
    free(copy);
}

static void expect_zeroed(struct prober *prober, uintptr_t block, size_t size)
{
    unsigned char *copy = read_block(prober, block, size);
    for (size_t i = 0; i < size; i++)
        expect(prober, copy[i] == 0, "returned a block that is not all zero");
    free(copy);
}

static void expect_refusal(struct prober *prober, enum call_kind kind, struct single_call call)
{
    expect(prober, make_call(prober, kind, call) == 0, "did not return NULL");
}

/* Returns a filled block. */
static uintptr_t allocate(struct prober *prober, size_t size, const char *when)
{
    announce(prober, "malloc(%zu)%s", size, when);
    uintptr_t block = make_call(prober, CALL_MALLOC, (struct single_call){.size = size});
    expect_usable(prober, block, size);
    make_call(prober, CALL_FILL, (struct single_call){block, .size = size});
    expect_intact(prober, block, size);
    return block;
}

static void release(struct prober *prober, uintptr_t block, size_t size)
{
    if (prober->problem)
        return;
    placement_release(&prober->placement, block, size);
    announce(prober, "free");
    make_call(prober, CALL_FREE, (struct single_call){.block = block});
}

static void calloc_zeroes(struct prober *prober)
{
    enum { ITEM_BYTES = 12 };
    for (size_t count = 1; count <= 1024; count *= 4) {
        size_t size = count * ITEM_BYTES;
        release(prober, allocate(prober, size, ""), size);

        announce(prober, "calloc(%zu, %d)", count, ITEM_BYTES);
        uintptr_t block = make_call(prober, CALL_CALLOC,
                                    (struct single_call){.count = count, .size = ITEM_BYTES});
        expect_usable(prober, block, size);
        expect_zeroed(prober, block, size);
    }
}

static void calloc_refuses_overflow(struct prober *prober)
{
    for (size_t size = 2; size <= 512; size *= 16) {
        size_t count = SIZE_MAX / size + 9;
        announce(prober, "calloc(%#zx, %zu), whose product overflows,", count, size);
        expect_refusal(prober, CALL_CALLOC, (struct single_call){.count = count, .size = size});
    }
}

static void malloc_refuses_overflow(struct prober *prober)
{
    for (size_t i = 0; i < COUNT_OF(huge_sizes); i++) {
        announce(prober, "malloc(%#zx)", huge_sizes[i]);
        expect_refusal(prober, CALL_MALLOC, (struct single_call){.size = huge_sizes[i]});
    }
    allocate(prober, BLOCK_BYTES, ", after an impossible size,");
}

static void realloc_refuses_overflow(struct prober *prober)
{
    uintptr_t block = allocate(prober, BLOCK_BYTES, "");
    for (size_t i = 0; i < COUNT_OF(huge_sizes); i++) {
        announce(prober, "realloc(block, %#zx)", huge_sizes[i]);
        expect_refusal(prober, CALL_REALLOC, (struct single_call){block, .size = huge_sizes[i]});
        expect_intact(prober, block, BLOCK_BYTES);
    }
}

/* Later blocks would overlap the first, or damage it, if the failed call had freed it. */
static void survives_exhaustion(struct prober *prober, enum call_kind kind, const char *function)
{
    static const char afterwards[] = ", after mem_sbrk had failed,";
    uintptr_t block = allocate(prober, BLOCK_BYTES, "");
    size_t heap_bytes = (size_t)prober->worker->answer.heap_bytes;

    make_call(prober, CALL_SET_LIMIT, (struct single_call){.size = heap_bytes});
    announce(prober, "%s, when mem_sbrk failed,", function);
    expect_refusal(prober, kind, (struct single_call){block, .size = heap_bytes + BLOCK_BYTES});
    make_call(prober, CALL_SET_LIMIT, (struct single_call){.size = PROBE_HEAP_LIMIT});

    for (size_t size = 8; size <= MAX_BLOCK_BYTES; size += size / 2) {
        expect_intact(prober, block, BLOCK_BYTES);
        allocate(prober, size, afterwards);
    }
    release(prober, block, BLOCK_BYTES);
    allocate(prober, BLOCK_BYTES, afterwards);
}

static void malloc_survives_exhaustion(struct prober *prober)
{
    survives_exhaustion(prober, CALL_MALLOC, "malloc");
}

static void realloc_survives_exhaustion(struct prober *prober)
{
    survives_exhaustion(prober, CALL_REALLOC, "realloc");
}

static const struct probe {
    const char *name;
    bool needs_calloc;
    void (*perform)(struct prober *prober);
} probes[] = {
    {"calloc-zeroes", true, calloc_zeroes},
    {"calloc-overflow", true, calloc_refuses_overflow},
    {"malloc-overflow", false, malloc_refuses_overflow},
    {"realloc-overflow", false, realloc_refuses_overflow},
    {"malloc-out-of-memory", false, malloc_survives_exhaustion},
    {"realloc-out-of-memory", false, realloc_survives_exhaustion},
};

/* The problem, which the caller frees; or NULL. */
static char *run_probe(struct run *run, const struct probe *probe)
{
    if (probe->needs_calloc && !run->info->has_calloc)
        return must_copy("mm_calloc is not defined");

    struct limits limits = run->supervisor.limits;
    limits.heap_limit = PROBE_HEAP_LIMIT;
    struct job job = {.scratch_bytes = sizeof(struct single_call) + MAX_BLOCK_BYTES};
    struct prober prober = {
        .run = run,
        .worker = worker_start_within(&run->supervisor, limits, &no_trace, job),
        .placement = placement_new(PROBE_HEAP_LIMIT),
        .call = "mm_init",
    };

    /* A probe never gets the time that a first hang does. */
    if (!run->supervisor.has_hung[STAGE_REQUEST])
        prober.worker->hang_ns = ns_of(LAB_REPEAT_HANG_SECONDS);
    make_call(&prober, CALL_INIT, (struct single_call){0});
    probe->perform(&prober);
    worker_stop(prober.worker);
    placement_free(&prober.placement);
    return prober.problem;
}

void probe_contract(struct run *run, struct result *result)
{
    /* Advice is not worth waiting for more hangs. */
    bool scored = run->settings.graded && LAB_CONTRACT_POINTS > 0;
    if (!scored && (run->supervisor.has_hung[STAGE_REQUEST] || result_timed_out(result)))
        return;

    result->probes = must_calloc(COUNT_OF(probes), sizeof *result->probes);
    for (const struct probe *probe = probes; probe < probes + COUNT_OF(probes); probe++)
        if (!probe->needs_calloc || edition_of(MM_EDITION)->has_calloc)
            result->probes[result->probe_count++] =
                (struct contract_probe){.name = probe->name, .problem = run_probe(run, probe)};
}
