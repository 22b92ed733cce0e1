/*
 * stress SCENARIO SEED: puts the allocator that it is linked with through seeded random requests,
 * verifying every payload and calling mm_checkheap after each. Exits with 1 on any fault.
 *
 *   random      ordinary requests of all kinds, on several heaps in turn
 *   exhaust     the same on heaps so small that mem_sbrk keeps failing
 *   overflow    sizes that wrap round or truncate in careless arithmetic
 *   huge        ordinary requests at the far end of a heap of 4 GiB (2 GiB at 32 bits)
 *   giant       one block nearly that large, which is more than mem_sbrk's int can ask for
 *   reuse       once everything is freed, one block of nearly the heap's size fits with no growth
 *   damage      one word of the heap spoiled at a time: the checker must neither crash nor hang
 */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "memlib.h"
#include "mm.h"
#include "util/util.h"
#include "worker/heap.h"

#define SLOTS 150
#define MIB ((size_t)1 << 20)

/* Of a larger payload only this much at each end is written, so that a huge heap costs little. */
#define EDGE ((size_t)64 << 10)

struct slot {
    unsigned char *payload;
    size_t size;
    unsigned char filler;
};

struct run {
    struct random random;
    struct slot slots[SLOTS];
    size_t refusals;
};

static void require(bool truth, const char *problem)
{
    if (!truth) {
        fprintf(stderr, "stress: %s, on a heap of %zu bytes\n", problem, mem_heapsize());
        exit(STATUS_FAILED);
    }
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool holds_only(const unsigned char *bytes, size_t size, unsigned char filler)
{
    size_t edge = smaller(size, EDGE);
    return size == 0 || (*bytes == filler && memcmp(bytes, bytes + 1, edge - 1) == 0 &&
                         memcmp(bytes, bytes + size - edge, edge) == 0);
}

static void verify(const struct slot *slot)
{
    require(holds_only(slot->payload, slot->size, slot->filler), "a payload changed");
}

static void check_placement(const struct run *run, const struct slot *slot)
{
    uintptr_t start = (uintptr_t)slot->payload;

    require(start % MM_ALIGNMENT == 0, "a payload is not aligned");
    require(start >= HEAP_START && slot->size <= mem_heapsize() &&
                start - HEAP_START <= mem_heapsize() - slot->size,
            "a payload is outside the heap");
    for (const struct slot *other = run->slots; other < run->slots + SLOTS; other++) {
        require(other == slot || start >= (uintptr_t)other->payload + other->size ||
                    (uintptr_t)other->payload >= start + slot->size,
                "two payloads overlap");
    }
}

/* Records the answer to a request. After a refusal, the slot must still hold what it held. */
static void accept(struct run *run, struct slot *slot, void *payload, size_t size)
{
    if (!payload) {
        run->refusals++;
        verify(slot);
        return;
    }
    *slot = (struct slot){payload, size, (unsigned char)(1 + random_below(&run->random, 255))};
    check_placement(run, slot);
    size_t edge = smaller(size, EDGE);
    memset(slot->payload, slot->filler, edge);
    memset(slot->payload + size - edge, slot->filler, edge);
}

static void allocate(struct run *run, struct slot *slot, size_t size)
{
    bool zeroed = random_below(&run->random, 4) == 0;
    void *payload = zeroed ? mm_calloc(size, 1) : mm_malloc(size);
    require(!zeroed || !payload || holds_only(payload, size, 0), "calloc did not zero");
    accept(run, slot, payload, size);
}

static void resize(struct run *run, struct slot *slot, size_t size)
{
    void *payload = mm_realloc(slot->payload, size);
    require(!payload || holds_only(payload, smaller(size, slot->size), slot->filler),
            "realloc lost bytes");
    accept(run, slot, payload, size);
}

static void release(struct run *run, struct slot *slot)
{
    if (slot->payload && random_below(&run->random, 8) == 0)
        require(!mm_realloc(slot->payload, 0), "realloc to size 0 returned a block");
    else
        mm_free(slot->payload);
    *slot = (struct slot){NULL, 0, 0};
}

/* Every order of magnitude up to 2^bits is equally likely. */
static size_t random_size(struct run *run, unsigned bits)
{
    uint64_t bound = (uint64_t)2 << random_below(&run->random, bits);
    return 1 + (size_t)random_below(&run->random, bound);
}

static void make_requests(struct run *run, int count, unsigned size_bits)
{
    while (count-- > 0) {
        struct slot *slot = &run->slots[1 + random_below(&run->random, SLOTS - 1)];
        uint64_t choice = random_below(&run->random, 10);
        verify(slot);
        if (choice == 0)
            resize(run, slot, slot->size + random_size(run, 5));
        else if (choice < 3)
            resize(run, slot, random_size(run, size_bits));
        else if (slot->payload || choice == 3)
            release(run, slot);
        else
            allocate(run, slot, random_size(run, size_bits));
        mm_checkheap(__LINE__);
    }
}

static bool start_heap(struct run *run, uint64_t limit)
{
    /* A guarded heap touches all of its memory, which a huge one cannot afford. */
    require(mem_open(limit, limit <= 256 * MIB), "cannot map the heap");
    memset(run->slots, 0, sizeof run->slots);
    run->refusals = 0;
    return mm_init() == MM_INIT_OK;
}

static void finish_heap(struct run *run)
{
    for (struct slot *slot = run->slots; slot < run->slots + SLOTS; slot++) {
        verify(slot);
        release(run, slot);
        mm_checkheap(__LINE__);
    }
    require(!mem_stray_write(4096), "a write went past the break");
}

static void try_random(struct run *run)
{
    for (unsigned size_bits = 4; size_bits <= 16; size_bits += 4) {
        require(start_heap(run, 256 * MIB), "mm_init failed");
        mm_checkheap(__LINE__);
        mm_free(mm_malloc(0));
        make_requests(run, 2500, size_bits);
        require(run->refusals == 0, "a request was refused while there was memory");
        finish_heap(run);
    }
}

/* A realloc that fails must not have moved its block, even with a hole before it to move into. */
static void refuse_to_grow_last(struct run *run)
{
    require(start_heap(run, MIB), "mm_init failed");
    allocate(run, &run->slots[0], 3 * MIB / 8);
    allocate(run, &run->slots[1], 4 * MIB / 8);
    release(run, &run->slots[0]);
    allocate(run, &run->slots[0], 2 * MIB); /* so that no merging is still put off */
    resize(run, &run->slots[1], 2 * MIB);
    require(run->refusals == 2, "the wrong requests were refused");
    finish_heap(run);
}

static void try_exhaust(struct run *run)
{
    size_t refusals = 0;
    for (uint64_t limit = 0; limit < 100000; limit = 2 * limit + random_size(run, 6)) {
        if (!start_heap(run, limit)) {
            require(mem_refused_increment() > 0, "mm_init failed while there was memory");
            continue;
        }
        make_requests(run, 600, 13);
        refusals += run->refusals;
        finish_heap(run);
    }
    require(refusals > 0, "the heap never ran out");
    refuse_to_grow_last(run);
}

static void require_refusal(struct run *run, size_t size)
{
    require(!mm_malloc(size), "malloc granted an impossible size");
    require(!mm_calloc(1, size), "calloc granted an impossible size");
    require(!mm_realloc(run->slots[0].payload, size), "realloc granted an impossible size");
    require(mem_refused_increment() >= 0, "mem_sbrk was given a negative increment");
    verify(&run->slots[0]);
    mm_checkheap(__LINE__);
}

static void try_overflow(struct run *run)
{
    static const size_t edges[] = {INT32_MAX, UINT32_MAX, SIZE_MAX / 2, SIZE_MAX};

    require(start_heap(run, 16 * MIB), "mm_init failed");
    allocate(run, &run->slots[0], 5000);
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        for (size_t size = edges[i] - 300; size != edges[i] + 300 && size != 0; size++)
            require_refusal(run, size);
        make_requests(run, 100, 10);
    }
    require(!mm_calloc(SIZE_MAX / 2 + 2, 2) && !mm_calloc(16, SIZE_MAX / 16 + 2),
            "calloc's product wrapped round");
    finish_heap(run);
}

/* Fills the heap with blocks of `size` bytes, chained through their first word onto `chain`. */
static void *add_ballast(void *chain, size_t size)
{
    for (void **block; (block = mm_malloc(size)); chain = block)
        *block = chain;
    return chain;
}

static void *drop_ballast(void **chain)
{
    void *rest = *chain;
    mm_free(chain);
    mm_checkheap(__LINE__);
    return rest;
}

static void try_huge(struct run *run)
{
    require(start_heap(run, HEAP_LIMIT_MAX), "mm_init failed");
    void *ballast = add_ballast(NULL, 60 * MIB);
    make_requests(run, 1000, 12);
    require(run->refusals == 0, "a request was refused while there was memory");

    for (size_t size = 32 * MIB; size >= 16; size /= 2)
        ballast = add_ballast(ballast, size);
    require(HEAP_LIMIT_MAX - mem_heapsize() < MIB, "the end of the heap went unused");
    make_requests(run, 1000, 12);
    while (ballast)
        ballast = drop_ballast(ballast);
    make_requests(run, 1000, 12);
    finish_heap(run);
}

static void try_giant(struct run *run)
{
    size_t size = (size_t)(HEAP_LIMIT_MAX - MIB);

    require(start_heap(run, HEAP_LIMIT_MAX), "mm_init failed");
    accept(run, &run->slots[0], mm_malloc(size), size);
    make_requests(run, 300, 8);
    require(run->refusals == 0, "a request was refused while there was memory");
    finish_heap(run);
}

/* Half of the blocks have one of a few small sizes, which brings out any special handling. */
static void fill_and_empty(struct run *run, size_t count, unsigned size_bits)
{
    void **blocks = calloc(count, sizeof *blocks);
    size_t least = random_size(run, 6);

    require(blocks, "out of memory");
    for (size_t i = 0; i < 2 * count; i++) {
        void **block = &blocks[i < count ? i : random_below(&run->random, count)];
        size_t size = i % 2 ? least + random_size(run, 4) : random_size(run, size_bits);
        require((*block = mm_realloc(*block, size)), "a request was refused");
    }
    for (size_t left = count; left > 0; left--) {
        size_t i = random_below(&run->random, left);
        mm_free(blocks[i]);
        blocks[i] = blocks[left - 1];
    }
    free(blocks);
}

static void try_reuse(struct run *run)
{
    enum { FIXED_OVERHEAD = 1024, OVERHEAD_SHARE = 200 };

    for (int trial = 0; trial < 60; trial++) {
        require(start_heap(run, 256 * MIB), "mm_init failed");
        fill_and_empty(run, 200 + random_size(run, 14), 3 + trial % 10);

        size_t size = mem_heapsize(), overhead = FIXED_OVERHEAD + size / OVERHEAD_SHARE;
        allocate(run, &run->slots[0], size - smaller(size - 1, overhead));
        require(run->refusals == 0 && mem_heapsize() == size, "an empty heap had to grow");
        finish_heap(run);
    }
}

/* Returns the checker's verdict on a copy of the heap in which `word` holds `value`. */
static bool is_reported(uint32_t *word, uint32_t value)
{
    int status;
    pid_t child = fork();
    require(child >= 0, "cannot fork");
    if (child == 0) {
        close(STDERR_FILENO);
        alarm(60);
        *word = value;
        mm_checkheap(__LINE__);
        _exit(STATUS_PASSED);
    }
    require(waitpid(child, &status, 0) == child, "cannot wait");
    require(WIFEXITED(status), "the checker crashed or hung on a damaged heap");
    return WEXITSTATUS(status) != STATUS_PASSED;
}

/* A word of four equal bytes is payload or unused. Any other is likely to be metadata. */
static void try_damage(struct run *run)
{
    int reports = 0;

    require(start_heap(run, MIB), "mm_init failed");
    make_requests(run, 400, 5);
    for (int trials = 0; trials < 100;) {
        uint32_t *word = (uint32_t *)mem_heap_lo() + random_below(&run->random, mem_heapsize() / 4);
        uint64_t noise = random_next(&run->random);
        uint32_t values[] = {*word ^ (1U << noise % 32), *word + 16, *word - 16, (uint32_t)noise};
        if (!holds_only((unsigned char *)word, 4, (unsigned char)*word))
            reports += is_reported(word, values[trials++ % COUNT_OF(values)]);
    }
    require(reports > 0, "the checker reported no damage at all");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*try)(struct run *run);
    } scenarios[] = {
        {"random", try_random}, {"exhaust", try_exhaust}, {"overflow", try_overflow},
        {"huge", try_huge},     {"giant", try_giant},     {"damage", try_damage},
        {"reuse", try_reuse},
    };

    /* memlib asks for huge pages, with which a touch or a fork would cost 2 MiB. Advice only. */
    (void)prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (size_t i = 0; argc == 3 && i < COUNT_OF(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            struct run run = {.random = {strtoull(argv[2], NULL, 10)}};
            scenarios[i].try(&run);
            return STATUS_PASSED;
        }
    }
    fputs("usage: stress random|exhaust|overflow|huge|giant|reuse|damage SEED\n", stderr);
    return STATUS_FAULT;
}
