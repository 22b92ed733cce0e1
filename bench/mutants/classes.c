/*
 * Segregated lists as students write them: small accessors, a table of lists in the heap, no
 * footers on blocks that are in use, and no checker.
 */
#include <stdint.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

enum { TAG = 8, SMALLEST = 32, STEP = 4096, CLASSES = 10, USED = 1, AFTER_USED = 2 };

struct block {
    uint64_t header;
    struct block *next, *prev;
};

static struct block **lists;

static size_t size_of(struct block *block)
{
    return (size_t)block->header & ~(size_t)15;
}

static struct block *after(struct block *block)
{
    return (struct block *)((char *)block + size_of(block));
}

static uint64_t *footer_before(struct block *block)
{
    return (uint64_t *)block - 1;
}

static int class_of(size_t bytes)
{
    int number = 0;
    while (number < CLASSES - 1 && bytes > (size_t)SMALLEST << number)
        number++;
    return number;
}

static void insert(struct block *block)
{
    int number = class_of(size_of(block));
    block->next = lists[number];
    block->prev = NULL;
    if (block->next != NULL)
        block->next->prev = block;
    lists[number] = block;
}

static void take_out(struct block *block)
{
    if (block->prev == NULL)
        lists[class_of(size_of(block))] = block->next;
    else
        block->prev->next = block->next;
    if (block->next != NULL)
        block->next->prev = block->prev;
}

static struct block *coalesce(struct block *block)
{
    size_t bytes = size_of(block);
    if (!(after(block)->header & USED)) {
        take_out(after(block));
        bytes += size_of(after(block));
    }
    if (!(block->header & AFTER_USED)) {
        block = (struct block *)((char *)block - *footer_before(block));
        take_out(block);
        bytes += size_of(block);
    }
    block->header = bytes | AFTER_USED;
    *footer_before(after(block)) = bytes;
    after(block)->header &= ~(uint64_t)AFTER_USED;
    insert(block);
    return block;
}

static struct block *extend(size_t bytes)
{
    char *end = mem_sbrk((int)bytes);
    if (end == (void *)-1)
        return NULL;
    struct block *block = (struct block *)(end - TAG);
    block->header = bytes | (block->header & AFTER_USED);
    after(block)->header = USED;
    return coalesce(block);
}

static struct block *find_fit(size_t bytes)
{
    for (int number = class_of(bytes); number < CLASSES; number++)
        for (struct block *block = lists[number]; block != NULL; block = block->next)
            if (size_of(block) >= bytes)
                return block;
    return NULL;
}

static void place(struct block *block, size_t bytes)
{
    size_t rest = size_of(block) - bytes;
    take_out(block);
    if (rest < SMALLEST) {
        block->header |= USED;
        after(block)->header |= AFTER_USED;
        return;
    }
    block->header = bytes | AFTER_USED | USED;
    block = after(block);
    block->header = rest | AFTER_USED;
    *footer_before(after(block)) = rest;
    insert(block);
}

mm_init_result_t mm_init(void)
{
    size_t table = (CLASSES * sizeof *lists + 15) / 16 * 16;
    char *start = mem_sbrk((int)table + 2 * TAG);
    if (start == (void *)-1)
        return MM_INIT_FAILED;
    lists = (struct block **)start;
    for (int number = 0; number < CLASSES; number++)
        lists[number] = NULL;
    *(uint64_t *)(start + table + TAG) = AFTER_USED | USED;
    return MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    if (size == 0)
        return NULL;
    size_t bytes = (size + TAG + 15) / 16 * 16;
    if (bytes < SMALLEST)
        bytes = SMALLEST;
    struct block *block = find_fit(bytes);
    if (block == NULL)
        block = extend(bytes > STEP ? bytes : STEP);
    if (block == NULL)
        return NULL;
    place(block, bytes);
    return (char *)block + TAG;
}

void mm_free(void *payload)
{
    if (payload != NULL)
        coalesce((struct block *)((char *)payload - TAG));
}

void *mm_realloc(void *old, size_t size)
{
    void *payload = mm_malloc(size);
    if (payload != NULL && old != NULL) {
        size_t kept = size_of((struct block *)((char *)old - TAG)) - TAG;
        memcpy(payload, old, kept < size ? kept : size);
    }
    if (payload != NULL || size == 0)
        mm_free(old);
    return payload;
}
