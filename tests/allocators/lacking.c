/*
 * Segregated lists with boundary tags, from which one thing at a time can be taken: define LACKS as
 * one of the names below before including this file.
 */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

#ifndef LACKS
#define LACKS NOTHING
#endif

enum lack {
    NOTHING,
    REUSE,
    SPLIT,
    MERGE,
    MERGE_NEXT,
    MERGE_PREVIOUS,
    GROWTH,
    CHUNK,
    REALLOC,
    ROUNDING,
    TAGS,
    MIN_BLOCK,
    SEARCH_ALL,
    SEARCH_LIST,
    SEARCH_CLASS,
    SEARCH_FREE,
};

/* A block is known by its header's offset. A free one has two links after that, and a footer. */
enum { USED = 1, AFTER_FREE = 2, FLAGS = 7, NEXT = 4, PREV = 8, LISTS = 32, FIRST = 4 * LISTS + 4 };

static char *heap;

#define AT(offset) (*(uint32_t *)(heap + (offset)))
#define SIZE(block) (AT(block) & ~(uint32_t)FLAGS)

static uint32_t list_of(uint32_t size)
{
    return LACKS == SEARCH_LIST ? 0 : 4 * (31 - __builtin_clz(size));
}

static void link_block(uint32_t block)
{
    uint32_t list = list_of(SIZE(block)), prev = 0, next = AT(list);
    for (; LACKS == SEARCH_FREE && next && next < block; next = AT(next + NEXT))
        prev = next;
    AT(block + PREV) = prev;
    AT(block + NEXT) = next;
    AT(prev ? prev + NEXT : list) = block;
    if (next)
        AT(next + PREV) = block;
}

static void unlink_block(uint32_t block)
{
    uint32_t prev = AT(block + PREV), next = AT(block + NEXT);
    AT(prev ? prev + NEXT : list_of(SIZE(block))) = next;
    if (next)
        AT(next + PREV) = prev;
}

static uint32_t release(uint32_t block, bool backward)
{
    uint32_t size = SIZE(block);
    if (LACKS != MERGE && LACKS != MERGE_NEXT && !(AT(block + size) & USED)) {
        unlink_block(block + size);
        size += SIZE(block + size);
    }
    if (backward && AT(block) & AFTER_FREE) {
        block -= AT(block - 4);
        unlink_block(block);
        size += SIZE(block);
    }
    AT(block) = size | (AT(block) & AFTER_FREE);
    AT(block + size - 4) = size;
    AT(block + size) |= AFTER_FREE;
    link_block(block);
    return block;
}

static uint32_t find_fit(uint32_t size)
{
    uint32_t best = 0;
    for (uint32_t block = FIRST; LACKS == SEARCH_ALL && SIZE(block); block += SIZE(block))
        if (!(AT(block) & USED) && SIZE(block) >= size)
            return block;
    for (uint32_t list = list_of(size); LACKS != SEARCH_ALL && !best && list < 4 * LISTS;
         list += 4) {
        int tries = LACKS == SEARCH_LIST || LACKS == SEARCH_CLASS ? INT32_MAX : 12;
        for (uint32_t block = AT(list); block && tries-- > 0; block = AT(block + NEXT)) {
            if (SIZE(block) >= size && (!best || SIZE(block) < SIZE(best)))
                best = block;
            if (best && (SIZE(best) == size || LACKS == SEARCH_CLASS))
                break;
        }
    }
    return best;
}

static uint32_t grow(uint32_t size)
{
    uint32_t end = (uint32_t)mem_heapsize() - 4, top = AT(end) & AFTER_FREE ? AT(end - 4) : 0;
    if (top >= size)
        return end - top;
    size = LACKS == GROWTH ? 4 * size : size - top < 16 ? 16 : size - top;
    if (LACKS == CHUNK && size < 65536)
        size = 65536;
    if (mem_sbrk((int)size) == (void *)-1)
        return 0;
    AT(end) |= size;
    AT(end + size) = USED;
    return release(end, true);
}

static void trim(uint32_t block, uint32_t size)
{
    uint32_t rest = SIZE(block) - size;
    AT(block) |= USED;
    AT(block + SIZE(block)) &= ~(uint32_t)AFTER_FREE;
    if (LACKS != SPLIT && rest >= 16) {
        AT(block) -= rest;
        AT(block + size) = rest;
        release(block + size, false);
    }
}

static uint32_t block_size(size_t request)
{
    uint32_t size = ((uint32_t)request + (LACKS == TAGS ? 16 : 4) + 7) & ~7u;
    uint32_t least = LACKS == MIN_BLOCK ? 64 : 16;
    size = size < least ? least : size;
    return LACKS == ROUNDING ? 2u << (31 - __builtin_clz(size - 1)) : size;
}

int mm_init(void)
{
    heap = memset(mem_sbrk(FIRST + 4), 0, FIRST);
    AT(FIRST) = USED;
    return 0;
}

void *mm_malloc(size_t request)
{
    if (request > 1 << 28)
        return NULL;
    uint32_t size = block_size(request), block = find_fit(size);
    if (!block && !(block = grow(size)))
        return NULL;
    unlink_block(block);
    trim(block, size);
    return heap + block + 4;
}

void mm_free(void *payload)
{
    if (payload && LACKS != REUSE)
        release((uint32_t)((char *)payload - heap) - 4, LACKS != MERGE && LACKS != MERGE_PREVIOUS);
}

void *mm_realloc(void *payload, size_t request)
{
    if (!payload || request > 1 << 28)
        return mm_malloc(request);
    uint32_t block = (uint32_t)((char *)payload - heap) - 4, old = SIZE(block), next = block + old;
    uint32_t size = block_size(request), spare = AT(next) & USED ? 0 : SIZE(next);
    if (LACKS != REALLOC && request > 0 && old + spare < size && !SIZE(next + spare) &&
        grow(size - old))
        spare = SIZE(next);
    if (LACKS != REALLOC && request > 0 && old + spare >= size) {
        if (spare)
            unlink_block(next);
        AT(block) += spare;
        trim(block, size);
        return payload;
    }
    void *moved = request ? mm_malloc(request) : NULL;
    if (moved)
        memcpy(moved, payload, old - 4 < request ? old - 4 : request);
    if (moved || !request)
        mm_free(payload);
    return moved;
}
