/*
 * Probes the parts of the contract that no trace can ask about.
 */
#include "worker/worker.h"

#include <stdio.h>

#include "memlib.h"
#include "util/util.h"
#include "worker/heap.h"
#include "worker/protocol.h"

enum { BLOCK_BYTES = 1000, PHASE = 0 };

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

PRINTF_LIKE(2, 3) static void announce(struct session *session, const char *format, ...)
{
    struct probe_notes *notes = session->shared.scratch;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notes->call, sizeof notes->call, format, arguments);
    va_end(arguments);
    enter_stage(session, STAGE_REQUEST, NO_BLOCK);
}

static bool expect(struct session *session, bool holds, const char *otherwise)
{
    struct probe_notes *notes = session->shared.scratch;
    if (!holds)
        snprintf(notes->problem, sizeof notes->problem, "%s", otherwise);
    return holds;
}

static bool is_usable(struct session *session, void *block, size_t size)
{
    enum fault_kind kind =
        placement_claim(&session->placement, (uintptr_t)block, size, mem_heapsize());
    return expect(session, block != NULL, "returned NULL although memory was available") &&
           expect(session, kind == FAULT_NONE, "returned something that is not a usable block");
}

/* A filled block, or NULL after noting the problem. */
static unsigned char *allocate(struct session *session, size_t size, const char *when)
{
    announce(session, "malloc(%zu)%s", size, when);
    unsigned char *block = session->allocator.malloc(size);
    if (!is_usable(session, block, size))
        return NULL;
    payload_fill(block, PHASE, 0, size);
    return block;
}

static void release(struct session *session, void *block, size_t size)
{
    placement_release(&session->placement, (uintptr_t)block, size);
    announce(session, "free");
    session->allocator.free(block);
}

static bool calloc_zeroes(struct session *session)
{
    for (size_t count = 1; count <= 1024; count *= 4) {
        size_t size = count * 12;
        unsigned char *block = allocate(session, size, "");
        if (!block)
            return false;
        release(session, block, size);

        announce(session, "calloc(%zu, 12)", count);
        block = session->allocator.calloc(count, 12);
        if (!is_usable(session, block, size))
            return false;
        for (size_t i = 0; i < size; i++)
            if (block[i] != 0)
                return expect(session, false, "returned a block that is not all zero");
    }
    return true;
}

static bool refuses(struct session *session, const void *result)
{
    return expect(session, result == NULL, "did not return NULL");
}

static bool calloc_refuses_overflow(struct session *session)
{
    for (size_t size = 2; size <= 512; size *= 16) {
        size_t count = SIZE_MAX / size + 9;
        announce(session, "calloc(%#zx, %zu), whose product overflows,", count, size);
        if (!refuses(session, session->allocator.calloc(count, size)))
            return false;
    }
    return true;
}

static bool malloc_refuses_overflow(struct session *session)
{
    for (size_t i = 0; i < COUNT_OF(huge_sizes); i++) {
        announce(session, "malloc(%#zx)", huge_sizes[i]);
        if (!refuses(session, session->allocator.malloc(huge_sizes[i])))
            return false;
    }
    return allocate(session, BLOCK_BYTES, ", after an impossible size,") != NULL;
}

static bool survives(struct session *session, const unsigned char *block)
{
    return expect(session, payload_damage(block, PHASE, BLOCK_BYTES) == PAYLOAD_INTACT,
                  "damaged a block that is still in use");
}

static bool realloc_refuses_overflow(struct session *session)
{
    unsigned char *block = allocate(session, BLOCK_BYTES, "");
    for (size_t i = 0; block && i < COUNT_OF(huge_sizes); i++) {
        announce(session, "realloc(block, %#zx)", huge_sizes[i]);
        if (!refuses(session, session->allocator.realloc(block, huge_sizes[i])) ||
            !survives(session, block))
            return false;
    }
    return block != NULL;
}

/* Later blocks would overlap `block`, or damage it, if the failed call had freed it. */
static bool recovers(struct session *session, unsigned char *block)
{
    mem_set_limit(session->job.heap_limit);
    for (size_t size = 8; size <= 64 * BLOCK_BYTES; size += size / 2)
        if (!survives(session, block) || !allocate(session, size, ", after mem_sbrk had failed,"))
            return false;
    release(session, block, BLOCK_BYTES);
    return allocate(session, BLOCK_BYTES, ", after mem_sbrk had failed,") != NULL;
}

/* Stops the heap where it is, and returns a size that it cannot hold. */
static size_t exhaust_heap(void)
{
    mem_set_limit(mem_heapsize());
    return mem_heapsize() + BLOCK_BYTES;
}

static bool malloc_survives_exhaustion(struct session *session)
{
    unsigned char *block = allocate(session, BLOCK_BYTES, "");
    if (!block)
        return false;
    size_t size = exhaust_heap();
    announce(session, "malloc, when mem_sbrk failed,");
    return refuses(session, session->allocator.malloc(size)) && recovers(session, block);
}

static bool realloc_survives_exhaustion(struct session *session)
{
    unsigned char *block = allocate(session, BLOCK_BYTES, "");
    if (!block)
        return false;
    size_t size = exhaust_heap();
    announce(session, "realloc, when mem_sbrk failed,");
    return refuses(session, session->allocator.realloc(block, size)) && recovers(session, block);
}

const struct probe probes[PROBE_COUNT] = {
    {"calloc-zeroes", true, calloc_zeroes},
    {"calloc-overflow", true, calloc_refuses_overflow},
    {"malloc-overflow", false, malloc_refuses_overflow},
    {"realloc-overflow", false, realloc_refuses_overflow},
    {"malloc-out-of-memory", false, malloc_survives_exhaustion},
    {"realloc-out-of-memory", false, realloc_survives_exhaustion},
};

void perform_probe(struct session *session, size_t number)
{
    announce(session, "mm_init");
    if (start_allocator(session))
        probes[number].passes(session);
}
