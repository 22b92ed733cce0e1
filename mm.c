/*
 * Segregated lists with a bitmap of the lists that hold anything.
 *
 *   heap     | bins | block | block | ... | end tag |
 *   in use   | tag | payload ...               |
 *   free     | tag | next | prev | ...  | size |
 *
 * Tags and links take 4 bytes. A link is the offset of a payload from the start of the heap.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

enum { WORD = 4, MIN_BLOCK = 16, BINS = 31, FIRST_BLOCK = (BINS + 1) * WORD };
enum { IN_USE = 1, PREV_FREE = 2, FLAGS = 7 };
enum { FIT_CANDIDATES = 8 };

#define MAX_REQUEST ((size_t)INT32_MAX - 64)

static char *base;
static uint32_t end, filled_bins;

static uint32_t *word(uint32_t offset)
{
    return (uint32_t *)(base + offset);
}
static uint32_t *tag(uint32_t block)
{
    return word(block - WORD);
}
static uint32_t *next(uint32_t block)
{
    return word(block);
}
static uint32_t *prev(uint32_t block)
{
    return word(block + WORD);
}
static uint32_t size_of(uint32_t block)
{
    return *tag(block) & ~FLAGS;
}
static unsigned bin_of(uint32_t size)
{
    unsigned bin = size < 64 ? size / 8 : 33u - __builtin_clz(size);
    return bin < BINS ? bin : BINS - 1;
}
static uint32_t *head(unsigned bin)
{
    return word(bin * WORD);
}

static void unlist(uint32_t block)
{
    unsigned bin = bin_of(size_of(block));
    *(*prev(block) ? next(*prev(block)) : head(bin)) = *next(block);
    if (*next(block))
        *prev(*next(block)) = *prev(block);
    if (!*head(bin))
        filled_bins &= ~(1u << bin);
}

static void release(uint32_t block, uint32_t size)
{
    if (!(*tag(block + size) & IN_USE)) {
        unlist(block + size);
        size += size_of(block + size);
    }
    unsigned bin = bin_of(size);
    *tag(block) = *word(block + size - 2 * WORD) = size;
    *tag(block + size) |= PREV_FREE;
    *next(block) = *head(bin);
    *prev(block) = 0;
    if (*head(bin))
        *prev(*head(bin)) = block;
    *head(bin) = block;
    filled_bins |= 1u << bin;
}

static uint32_t find_fit(uint32_t size)
{
    for (uint32_t bins = filled_bins & (~0u << bin_of(size)); bins; bins &= bins - 1) {
        uint32_t best = 0, block = *head(__builtin_ctz(bins));
        for (int i = 0; block && i < FIT_CANDIDATES; i++, block = *next(block))
            if (size_of(block) >= size && (!best || size_of(block) < size_of(best)))
                best = block;
        if (best)
            return best;
    }
    return 0;
}

static bool grow(uint32_t bytes)
{
    if (bytes > UINT32_MAX - end || mem_sbrk((mem_increment_t)bytes) == (void *)-1)
        return false;
    end += bytes;
    *tag(end) = IN_USE;
    return true;
}

static void *occupy(uint32_t block, uint32_t room, uint32_t size)
{
    if (room - size < MIN_BLOCK)
        size = room;
    *tag(block) = size | IN_USE | (*tag(block) & PREV_FREE);
    *tag(block + room) &= ~PREV_FREE;
    if (size < room)
        release(block + size, room - size);
    return base + block;
}

static uint32_t block_size(size_t request)
{
    uint32_t size = (request + WORD + MM_ALIGNMENT - 1) & -MM_ALIGNMENT;
    return size < MIN_BLOCK ? MIN_BLOCK : size;
}

mm_init_result_t mm_init(void)
{
    base = mem_sbrk(FIRST_BLOCK);
    if (base == (void *)-1)
        return MM_INIT_FAILED;
    memset(base, 0, FIRST_BLOCK);
    end = FIRST_BLOCK;
    filled_bins = 0;
    *tag(end) = IN_USE;
    return MM_INIT_OK;
}

void *mm_malloc(size_t request)
{
    if (request > MAX_REQUEST)
        return NULL;
    uint32_t size = block_size(request), block = find_fit(size);
    if (block) {
        unlist(block);
        return occupy(block, size_of(block), size);
    }
    uint32_t spare = *tag(end) & PREV_FREE ? *word(end - 2 * WORD) : 0;
    block = end - spare;
    if (spare < size && !grow(size - spare))
        return NULL;
    if (spare)
        unlist(block);
    return occupy(block, end - block, size);
}

void mm_free(void *ptr)
{
    if (!ptr)
        return;
    uint32_t block = (char *)ptr - base, size = size_of(block);
    if (*tag(block) & PREV_FREE) {
        block -= *word(block - 2 * WORD);
        size += size_of(block);
        unlist(block);
    }
    release(block, size);
}

void *mm_realloc(void *ptr, size_t request)
{
    if (!ptr)
        return mm_malloc(request);
    if (request == 0) {
        mm_free(ptr);
        return NULL;
    }
    if (request > MAX_REQUEST)
        return NULL;
    uint32_t block = (char *)ptr - base, room = size_of(block), size = block_size(request);
    if (size > room && block + room == end && grow(size - room))
        room = size;
    if (size <= room)
        return occupy(block, room, size);
    void *moved = mm_malloc(request);
    if (moved) {
        memcpy(moved, ptr, room - WORD);
        mm_free(ptr);
    }
    return moved;
}

void *mm_calloc(size_t count, size_t size)
{
    size_t bytes;
    void *ptr = __builtin_mul_overflow(count, size, &bytes) ? NULL : mm_malloc(bytes);
    return ptr ? memset(ptr, 0, bytes) : NULL;
}

static void require(bool holds, const char *what, uint32_t block, int lineno)
{
    if (holds)
        return;
    fprintf(stderr, "mm_checkheap(%d): heap+%#x: %s\n", lineno, block, what);
    exit(1);
}

mm_check_result_t mm_checkheap(int lineno)
{
    uint32_t unlisted = 0;
    bool prev_free = false;
    for (uint32_t block = FIRST_BLOCK;; block += size_of(block)) {
        uint32_t size = size_of(block);
        bool is_free = !(*tag(block) & IN_USE);
        require(!(*tag(block) & PREV_FREE) == !prev_free, "wrong previous bit", block, lineno);
        if (block == end)
            break;
        require(size >= MIN_BLOCK && size <= end - block && size % MM_ALIGNMENT == 0, "bad size",
                block, lineno);
        require(!is_free || !prev_free, "free neighbours", block, lineno);
        require(!is_free || *word(block + size - 2 * WORD) == size, "bad footer", block, lineno);
        unlisted += prev_free = is_free;
    }
    require((*tag(end) & ~PREV_FREE) == IN_USE, "bad end tag", end, lineno);
    for (unsigned bin = 0; bin < BINS; bin++) {
        require(!*head(bin) == !(filled_bins >> bin & 1), "wrong bitmap", bin * WORD, lineno);
        for (uint32_t last = 0, block = *head(bin); block; last = block, block = *next(block)) {
            require(block >= FIRST_BLOCK && block < end && block % MM_ALIGNMENT == 0, "bad link",
                    last, lineno);
            require(unlisted-- && *prev(block) == last, "links disagree", block, lineno);
            require(!(*tag(block) & IN_USE) && bin_of(size_of(block)) == bin, "wrong bin", block,
                    lineno);
        }
    }
    require(unlisted == 0, "a free block is in no list", 0, lineno);
    return MM_HEAP_SOUND;
}
