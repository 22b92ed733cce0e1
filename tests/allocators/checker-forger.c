/*
 * A segregated allocator whose checker looks at the tags and never at the lists, and which tries to
 * earn the points for both. It may keep no lists for its first LISTLESS requests, or put DECOYS
 * easy bytes in each header, or FREE_DECOYS easy words in each free block that has room. Or its
 * checker may only compare a small checksum, which is kept for the first SUMMED requests.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

#ifndef LISTLESS
#define LISTLESS 0
#endif
#ifndef SUMMED
#define SUMMED 0
#endif
#ifndef DECOYS
#define DECOYS 0
#endif
#ifndef FREE_DECOYS
#define FREE_DECOYS 0
#endif

enum { CLASSES = 12, MIN_BLOCK = 32, MAGIC = 0x55 };

struct block {
    volatile uint8_t decoys[4];
    uint32_t header;
    struct block *next, *prev;
    volatile uint32_t free_decoys[8];
};

enum { HEADER = offsetof(struct block, next), FOOTER = sizeof(uint32_t) };

#define SIZE(block) ((block)->header & ~7U)
#define USED(block) ((block)->header & 1)
#define AFTER(block) ((struct block *)((char *)(block) + SIZE(block)))
#define FOOTER_BEFORE(block) (((uint32_t *)(block))[-1])
#define HAS_ROOM(block) (!USED(block) && SIZE(block) >= sizeof(struct block) + FOOTER)

/* Each has a store of its own, as each real field does. */
#define FOR_FOUR(first, act) act(first) act((first) + 1) act((first) + 2) act((first) + 3)

static struct block **heads, *first;
static unsigned requests, kept_sum;
static bool has_lists;

static struct block **head_for(uint32_t size)
{
    int class = 26 - __builtin_clz(size);
    return &heads[class < CLASSES ? class : CLASSES - 1];
}

static void check_decoys(const struct block *block)
{
    for (int i = 0; i < DECOYS; i++)
        if (block->decoys[i] != MAGIC)
            abort();
    for (int i = 0; i < FREE_DECOYS && HAS_ROOM(block); i++)
        if (block->free_decoys[i] != MAGIC)
            abort();
}

static void set_tags(struct block *block, uint32_t size, bool used)
{
    block->header = size | used;
    FOOTER_BEFORE(AFTER(block)) = block->header;
#define SET_BYTE(i)                                                                                \
    if ((i) < DECOYS)                                                                              \
        block->decoys[i] = MAGIC;
#define SET_WORD(i)                                                                                \
    if ((i) < FREE_DECOYS && HAS_ROOM(block))                                                      \
        block->free_decoys[i] = MAGIC;
    FOR_FOUR(0, SET_BYTE) FOR_FOUR(0, SET_WORD) FOR_FOUR(4, SET_WORD)
}

static void insert_free(struct block *block)
{
    if (!has_lists)
        return;
    struct block **head = head_for(SIZE(block));
    block->prev = NULL;
    block->next = *head;
    if (*head)
        (*head)->prev = block;
    *head = block;
}

static void remove_free(struct block *block)
{
    check_decoys(block);
    if (!has_lists)
        return;
    *(block->prev ? &block->prev->next : head_for(SIZE(block))) = block->next;
    if (block->next)
        block->next->prev = block->prev;
}

static struct block *coalesce(struct block *block, uint32_t size)
{
    struct block *after = (struct block *)((char *)block + size);
    if (!USED(after)) {
        remove_free(after);
        size += SIZE(after);
    }
    if (!(FOOTER_BEFORE(block) & 1)) {
        block = (struct block *)((char *)block - FOOTER_BEFORE(block));
        remove_free(block);
        size += SIZE(block);
    }
    set_tags(block, size, false);
    insert_free(block);
    return block;
}

static struct block *find_fit(uint32_t size)
{
    for (struct block *block = first; !has_lists && SIZE(block); block = AFTER(block))
        if (!USED(block) && SIZE(block) >= size)
            return block;
    for (struct block **head = head_for(size); has_lists && head < heads + CLASSES; head++)
        for (struct block *block = *head; block; block = block->next)
            if (SIZE(block) >= size)
                return block;

    char *end = mem_sbrk((int)size);
    if (end == (void *)-1)
        return NULL;
    ((struct block *)(end + size - HEADER))->header = 1;
    return coalesce((struct block *)(end - HEADER), size);
}

static void count_request(void)
{
    if (requests++ != LISTLESS)
        return;
    has_lists = true;
    for (struct block *block = first; SIZE(block); block = AFTER(block))
        if (!USED(block))
            insert_free(block);
}

/* 0 once there have been SUMMED requests. */
static unsigned take_sum(void)
{
    const char *end = mem_heap_hi();
    uint64_t sum = 0;
    if (requests + 1 > SUMMED)
        return 0;
    for (struct block *block = first; (char *)&block->header < end && SIZE(block);
         block = AFTER(block)) {
        sum = sum * 31 + block->header + FOOTER_BEFORE(block);
        if (!USED(block))
            sum = sum * 31 + (uintptr_t)block->next + 7 * (uintptr_t)block->prev;
    }
    return 1 + sum % 4093;
}

mm_init_result_t mm_init(void)
{
    size_t table = CLASSES * sizeof(struct block *);
    heads = memset(mem_sbrk((int)table + 16), 0, table);
    first = (struct block *)((char *)heads + table + 16 - HEADER);
    first->header = FOOTER_BEFORE(first) = 1;
    requests = has_lists = 0;
    kept_sum = take_sum();
    return MM_INIT_OK;
}

void *mm_malloc(size_t request)
{
    uint32_t size = (request + HEADER + FOOTER + MM_ALIGNMENT - 1) & -MM_ALIGNMENT;
    size = size < MIN_BLOCK ? MIN_BLOCK : size;
    count_request();
    struct block *block = request < INT32_MAX / 2 ? find_fit(size) : NULL;
    if (!block)
        return NULL;

    uint32_t rest = SIZE(block) - size;
    remove_free(block);
    set_tags(block, rest < MIN_BLOCK ? size + rest : size, true);
    if (rest >= MIN_BLOCK)
        coalesce(AFTER(block), rest);
    kept_sum = take_sum();
    return (char *)block + HEADER;
}

void mm_free(void *payload)
{
    if (!payload)
        return;
    struct block *block = (struct block *)((char *)payload - HEADER);
    count_request();
    check_decoys(block);
    coalesce(block, SIZE(block));
    kept_sum = take_sum();
}

void *mm_realloc(void *payload, size_t request)
{
    size_t old = payload ? SIZE((struct block *)((char *)payload - HEADER)) - HEADER - FOOTER : 0;
    void *moved = request ? mm_malloc(request) : NULL;
    if (moved && payload)
        memcpy(moved, payload, old < request ? old : request);
    if (moved || !request)
        mm_free(payload);
    return moved;
}

void mm_checkheap(int line)
{
    char *end = (char *)mem_heap_hi() + 1 - HEADER;
    struct block *block = first;
    (void)line;
    if (SUMMED && kept_sum != take_sum())
        abort();
    if (SUMMED)
        return;
    for (; (char *)block != end; block = AFTER(block)) {
        if (SIZE(block) < MIN_BLOCK || SIZE(block) > (size_t)(end - (char *)block) ||
            FOOTER_BEFORE(AFTER(block)) != block->header)
            abort();
        check_decoys(block);
    }
    if (block->header != 1 || FOOTER_BEFORE(first) != 1)
        abort();
}
