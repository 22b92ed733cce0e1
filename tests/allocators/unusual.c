/*
 * An honest buddy allocator that uses everything which is hard to verify: inline assembly, SIMD,
 * atomics, the C library's random numbers, a constructor, a thread-local variable, a checker that
 * changes where blocks go, choices that depend on the bits which an old payload left behind, and a
 * bit-field whose word reaches into a payload.
 *
 *     | heads of the free lists | block | block | ...
 *
 * A block of 2^order bytes starts with its order. The heap grows by blocks of the largest order.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "memlib.h"
#include "mm.h"

enum { MIN_ORDER = 6, MAX_ORDER = 13, HEADER = 16, HEADS_BYTES = 128, RANDOM_BYTES = 32 };

struct block {
    uint32_t order, is_free;
    _Alignas(HEADER) struct block *next;
    struct block *previous;
};

struct __attribute__((packed)) straddling {
    uint64_t end_of_previous_block : 31, unused : 1, order : 31;
};

typedef char chunk __attribute__((vector_size(16), aligned(1)));

static struct block **heads;
static _Thread_local char *base;
static atomic_flag lock = ATOMIC_FLAG_INIT;
static atomic_uint requests;
static unsigned seed;

__attribute__((constructor)) static void choose_seed(void)
{
    seed = (unsigned)time(NULL) ^ (unsigned)clock();
}

/* gcc keeps the newer features in a table of their own. */
#if __GNUC__ >= 11
#define LATE_FEATURE "lzcnt"
#else
#define LATE_FEATURE "avx"
#endif

static uint32_t order_for(size_t size)
{
    uint32_t last = (uint32_t)(size + HEADER - 1), top;
#if defined(__x86_64__) || defined(__i386__)
    __asm__("bsr %1, %0" : "=r"(top) : "rm"(last) : "cc");
    if (!__builtin_cpu_supports("sse2") || __builtin_cpu_supports(LATE_FEATURE) < 0)
        fputs("a very old processor\n", stderr);
#else
    top = 31 - (uint32_t)__builtin_clz(last);
#endif
    return top < MIN_ORDER ? MIN_ORDER : top + 1;
}

static void push(struct block *block, uint32_t order)
{
    *block = (struct block){order, 1, heads[order], NULL};
    if (block->next)
        block->next->previous = block;
    heads[order] = block;
}

static void take(struct block *block)
{
    *(block->previous ? &block->previous->next : &heads[block->order]) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    block->is_free = 0;
}

static struct block *buddy_of(struct block *block, uint32_t order)
{
    return (struct block *)(base + (((char *)block - base) ^ (1 << order)));
}

mm_init_result_t mm_init(void)
{
    srand(seed);
    srand48(seed);
    initstate(1, mem_sbrk(RANDOM_BYTES), RANDOM_BYTES);
    heads = memset(mem_sbrk(HEADS_BYTES), 0, HEADS_BYTES);
    base = (char *)heads + HEADS_BYTES;
    return MM_INIT_OK;
}

static struct block *find(uint32_t wanted)
{
    uint32_t order = wanted;
    while (order <= MAX_ORDER && !heads[order])
        order++;
    if (order > MAX_ORDER) {
        void *more = mem_sbrk(1 << MAX_ORDER);
        if (more == (void *)-1)
            return NULL;
        push(more, order = MAX_ORDER);
    }
    struct block *block = heads[order];
    take(block);
    while (order-- > wanted) {
        uint32_t stale = buddy_of(block, order)->order;
        if ((rand() ^ lrand48() ^ atomic_fetch_add(&requests, 1) ^ stale) & 1)
            block = buddy_of(block, order);
        push(buddy_of(block, order), order);
    }
    *block = (struct block){.order = wanted};
    ((volatile struct straddling *)((char *)block - sizeof(uint32_t)))->order = wanted;
    return block;
}

void *mm_malloc(size_t size)
{
    if (size > (1 << MAX_ORDER) - HEADER) {
        errno = ENOMEM;
        return NULL;
    }
    while (atomic_flag_test_and_set(&lock))
        continue;
    struct block *block = find(order_for(size));
    atomic_flag_clear(&lock);
    return block ? (char *)block + HEADER : NULL;
}

void mm_free(void *payload)
{
    if (!payload)
        return;
    struct block *block = (struct block *)((char *)payload - HEADER);
    uint32_t order = block->order;
    for (; order < MAX_ORDER; order++) {
        struct block *buddy = buddy_of(block, order);
        if (!buddy->is_free || buddy->order != order)
            break;
        take(buddy);
        block = buddy < block ? buddy : block;
    }
    push(block, order);
}

void *mm_realloc(void *old, size_t size)
{
    chunk *payload = size ? mm_malloc(size) : NULL;
    if (old && payload) {
        size_t room = ((size_t)1 << ((struct block *)((char *)old - HEADER))->order) - HEADER;
        for (size_t i = 0; i * sizeof(chunk) < (size < room ? size : room); i++)
            payload[i] = ((const chunk *)old)[i];
    }
    if (payload || size == 0)
        mm_free(old);
    return payload;
}

/* Looks at one list, chosen at random. */
void mm_checkheap(int line)
{
    uint32_t order = (uint32_t)rand() % (MAX_ORDER + 1);
    (void)line;
    for (const struct block *block = heads[order]; block; block = block->next)
        if (!block->is_free || block->order != order)
            abort();
}
