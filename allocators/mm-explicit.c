/*
 * An explicit free list. It improves on mm-implicit.c in three ways:
 *
 *  - Free blocks are linked through their unused payloads, so a search skips allocated blocks.
 *  - A footer is read only to merge with a free block, so allocated blocks have none. Instead,
 *    each header has a bit that says whether the block before it is free.
 *  - The heap grows only by what the free block at its end lacks.
 *
 * Allocated:   | header | payload ...                      |
 * Free:        | header | next | prev | unused ...| footer |       each field is one word
 *                       ^ aligned
 *
 * A header:    the whole block's size | AFTER_FREE | ALLOCATED
 *
 * The heap:    | padding | prologue | free | allocated | free | allocated | epilogue |
 *                          ^  ^       ^  ^               ^  ^
 *                          |  +-------+  +---------------+  |
 *                          +--------------------------------+
 *
 * The list is a ring through the prologue, a block that is never free. So it is never empty, and
 * linking and unlinking have no special cases. The epilogue is a lone header of size 0.
 *
 * The weakness: one list holds every size, so a large request wades through all the small blocks.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

/* All four policies apply. FIT=address is first fit on a list that is kept in address order. */
#ifndef MM_FIT
#define MM_FIT MM_FIT_FIRST
#endif

struct block {
    size_t header;
    struct block *next; /* the links exist only while the block is free */
    struct block *prev;
};

#define ALLOCATED ((size_t)1)
#define AFTER_FREE ((size_t)2)
#define FLAGS (ALLOCATED | AFTER_FREE)

#define WORD sizeof(size_t)
#define PADDING (MM_ALIGNMENT - WORD)

/* Any block may be freed one day, and will then need links and a footer. */
#define MIN_BLOCK (sizeof(struct block) + WORD)

/* Adding a header to a larger size could wrap round. */
#define MAX_REQUEST (SIZE_MAX / 2)

/* mem_sbrk may take an int. */
#define MAX_STEP ((size_t)1 << 30)

_Static_assert(MIN_BLOCK % MM_ALIGNMENT == 0, "every block's size is aligned");

static struct block *prologue;
#if MM_FIT == MM_FIT_NEXT
static struct block *rover; /* the place in the ring where the last search ended */
#endif

/* For the checker. Without footers, nothing else shows that a header has swallowed a neighbour. */
static size_t allocated_blocks;

static inline size_t size_of(const struct block *block)
{
    return block->header & ~FLAGS;
}

static inline bool is_free(const struct block *block)
{
    return !(block->header & ALLOCATED);
}

static inline bool is_after_free(const struct block *block)
{
    return block->header & AFTER_FREE;
}

static inline struct block *block_after(struct block *block)
{
    return (struct block *)((char *)block + size_of(block));
}

static inline size_t *footer_of(struct block *block)
{
    return (size_t *)block_after(block) - 1;
}

/* Only if that block is free: otherwise the word before this header is somebody's payload. */
static inline struct block *block_before(struct block *block)
{
    return (struct block *)((char *)block - ((size_t *)block)[-1]);
}

static inline void *payload_of(struct block *block)
{
    return (char *)block + WORD;
}

static inline struct block *block_of(void *payload)
{
    return (struct block *)((char *)payload - WORD);
}

static inline struct block *epilogue(void)
{
    return block_of((char *)mem_heap_hi() + 1);
}

static inline size_t block_size_for(size_t request)
{
    size_t size = (request + WORD + MM_ALIGNMENT - 1) / MM_ALIGNMENT * MM_ALIGNMENT;
    return size < MIN_BLOCK ? MIN_BLOCK : size;
}

/* A free block never follows another, so its own AFTER_FREE is always clear. */
static inline void mark_free(struct block *block, size_t size)
{
    block->header = size;
    *footer_of(block) = size;
    block_after(block)->header |= AFTER_FREE;
}

static inline void link_after(struct block *place, struct block *block)
{
    block->prev = place;
    block->next = place->next;
    place->next->prev = block;
    place->next = block;
}

static inline void unlink_block(struct block *block)
{
#if MM_FIT == MM_FIT_NEXT
    if (rover == block)
        rover = block->next;
#endif
    block->prev->next = block->next;
    block->next->prev = block->prev;
}

/* At the front, which takes no time; or in address order, which fragments less but takes a walk. */
static void link_block(struct block *block)
{
    struct block *place = prologue;
#if MM_FIT == MM_FIT_ADDRESS
    while (place->next != prologue && place->next < block)
        place = place->next;
#endif
    link_after(place, block);
}

#if MM_FIT == MM_FIT_NEXT
static struct block *find_fit(size_t size)
{
    struct block *start = rover;
    do {
        if (rover != prologue && size_of(rover) >= size)
            return rover;
        rover = rover->next;
    } while (rover != start);
    return NULL;
}
#elif MM_FIT == MM_FIT_BEST
static struct block *find_fit(size_t size)
{
    struct block *best = NULL;
    for (struct block *block = prologue->next; block != prologue; block = block->next) {
        if (size_of(block) == size)
            return block;
        if (size_of(block) > size && (!best || size_of(block) < size_of(best)))
            best = block;
    }
    return best;
}
#else
static struct block *find_fit(size_t size)
{
    for (struct block *block = prologue->next; block != prologue; block = block->next) {
        if (size_of(block) >= size)
            return block;
    }
    return NULL;
}
#endif

/* Puts `block` on the list, merged with whichever neighbours are free. */
static void release(struct block *block)
{
    struct block *after = block_after(block);
    size_t size = size_of(block);

    if (is_free(after)) {
        unlink_block(after);
        size += size_of(after);
    }
    if (is_after_free(block)) {
        /* The block before is on the list already, and simply gets longer. */
        block = block_before(block);
        size += size_of(block);
    } else {
        link_block(block);
    }
    mark_free(block, size);
}

/* Turns the epilogue into the header of `size` new free bytes. */
static bool extend_heap(size_t size)
{
    void *old_break = mem_sbrk((mem_increment_t)size);
    if (old_break == (void *)-1)
        return false;

    struct block *block = block_of(old_break);
    block->header |= size;
    block_after(block)->header = ALLOCATED;
    release(block);
    return true;
}

/* Extends the heap until it ends in a free block of `size` bytes. Returns that, or NULL. */
static struct block *grow_to_fit(size_t size)
{
    for (;;) {
        struct block *end = epilogue();
        struct block *last = is_after_free(end) ? block_before(end) : end;
        if (size_of(last) >= size)
            return last;
        size_t missing = size - size_of(last);
        if (!extend_heap(missing < MAX_STEP ? missing : MAX_STEP))
            return NULL;
    }
}

/* What is split off inherits the block's place in the list, so any order there is kept. */
static void place(struct block *block, size_t size)
{
    size_t rest = size_of(block) - size;

    if (rest < MIN_BLOCK) {
        block->header |= ALLOCATED;
        block_after(block)->header &= ~AFTER_FREE;
    } else {
        block->header = size | ALLOCATED;
        mark_free(block_after(block), rest);
        link_after(block, block_after(block));
    }
    unlink_block(block);
}

mm_init_result_t mm_init(void)
{
    char *start = mem_sbrk(PADDING + MIN_BLOCK + WORD);
    if (start == (void *)-1)
        return MM_INIT_FAILED;

    prologue = (struct block *)(start + PADDING);
    *prologue = (struct block){MIN_BLOCK | ALLOCATED, prologue, prologue};
    epilogue()->header = ALLOCATED;
    allocated_blocks = 0;
#if MM_FIT == MM_FIT_NEXT
    rover = prologue;
#endif
    return MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    if (size > MAX_REQUEST)
        return NULL;

    size_t block_size = block_size_for(size);
    struct block *block = find_fit(block_size);
    if (!block)
        block = grow_to_fit(block_size);
    if (!block)
        return NULL;
    place(block, block_size);
    allocated_blocks++;
    return payload_of(block);
}

void mm_free(void *ptr)
{
    if (!ptr)
        return;
    release(block_of(ptr));
    allocated_blocks--;
}

/* A block stays where it is if it is large enough, and at least half of it would be used. */
void *mm_realloc(void *ptr, size_t size)
{
    if (!ptr)
        return mm_malloc(size);
    if (size == 0) {
        mm_free(ptr);
        return NULL;
    }

    size_t capacity = size_of(block_of(ptr)) - WORD;
    if (size <= capacity && size >= capacity / 2)
        return ptr;
    void *moved = mm_malloc(size);
    if (moved) {
        memcpy(moved, ptr, capacity < size ? capacity : size);
        mm_free(ptr);
    }
    return moved;
}

void *mm_calloc(size_t count, size_t size)
{
    if (size != 0 && count > SIZE_MAX / size)
        return NULL;
    void *payload = mm_malloc(count * size);
    return payload ? memset(payload, 0, count * size) : NULL;
}

/*
 * The heap checker. It finds the free blocks twice, by walking the heap and by following the
 * links, and compares. It follows no size or link until it has checked it.
 */

struct census {
    size_t free_blocks;
    uintptr_t address_sum; /* tells apart two sets of blocks that are equal only in number */
};

static void count_free(struct census *census, const struct block *block)
{
    census->free_blocks++;
    census->address_sum += (uintptr_t)block;
}

static void expect(bool truth, int lineno, const struct block *where, const char *problem)
{
    if (!truth) {
        size_t offset = (uintptr_t)where - (uintptr_t)mem_heap_lo();
        fprintf(stderr, "mm_checkheap(%d): at heap+%#zx, %s\n", lineno, offset, problem);
        exit(1);
    }
}

static void check_block(int lineno, struct block *block, const struct block *end)
{
    size_t size = size_of(block);

    expect(size >= MIN_BLOCK, lineno, block, "a block is below the minimum size");
    expect(size % MM_ALIGNMENT == 0, lineno, block, "a block's size is not aligned");
    expect(size <= (uintptr_t)end - (uintptr_t)block, lineno, block,
           "a block runs past the end of the heap");
    expect(is_after_free(block_after(block)) == is_free(block), lineno, block,
           "the next header's AFTER_FREE bit is wrong about this block");
    if (is_free(block)) {
        expect(*footer_of(block) == size, lineno, block, "header and footer disagree");
        expect(!is_after_free(block), lineno, block, "two free blocks are side by side");
    }
}

static struct census check_blocks(int lineno, const struct block *end)
{
    struct census census = {0, 0};
    size_t blocks = 0;

    for (struct block *block = prologue; block != end; block = block_after(block)) {
        check_block(lineno, block, end);
        blocks += block != prologue;
        if (is_free(block))
            count_free(&census, block);
    }
    expect(blocks - census.free_blocks == allocated_blocks, lineno, end,
           "the walk has not met as many allocated blocks as were handed out");
    return census;
}

/* A link is good only if it is returned. That also rules out any cycle but the whole ring. */
static void check_link(int lineno, const struct block *block, const struct block *end)
{
    uintptr_t next = (uintptr_t)block->next;

    expect(next >= (uintptr_t)prologue && next <= (uintptr_t)end - MIN_BLOCK, lineno, block,
           "a next link leads out of the heap");
    expect(next % MM_ALIGNMENT == PADDING, lineno, block, "a next link is not aligned");
    expect(block->next->prev == block, lineno, block, "next and prev links disagree");
#if MM_FIT == MM_FIT_ADDRESS
    expect(block->next > block || block->next == prologue, lineno, block,
           "the list is not in address order");
#endif
}

static struct census check_list(int lineno, const struct block *end)
{
    struct census census = {0, 0};

    check_link(lineno, prologue, end);
    for (struct block *block = prologue->next; block != prologue; block = block->next) {
        expect(is_free(block), lineno, block, "an allocated block is on the free list");
        check_link(lineno, block, end);
        count_free(&census, block);
    }
    return census;
}

#if MM_FIT == MM_FIT_NEXT
static void check_rover(int lineno)
{
    struct block *block = prologue->next;
    while (block != rover && block != prologue)
        block = block->next;
    expect(block == rover, lineno, rover, "the rover is not on the free list");
}
#endif

mm_check_result_t mm_checkheap(int lineno)
{
    const struct block *end = epilogue();

    expect((char *)prologue == (char *)mem_heap_lo() + PADDING, lineno, prologue,
           "the pointer to the prologue has moved");
    expect(prologue->header == (MIN_BLOCK | ALLOCATED), lineno, prologue,
           "the prologue is damaged");
    expect((end->header & ~AFTER_FREE) == ALLOCATED, lineno, end, "the epilogue is damaged");

    struct census walked = check_blocks(lineno, end);
    struct census listed = check_list(lineno, end);
    expect(walked.free_blocks == listed.free_blocks && walked.address_sum == listed.address_sum,
           lineno, prologue, "the list does not hold exactly the heap's free blocks");
#if MM_FIT == MM_FIT_NEXT
    check_rover(lineno);
#endif
    return MM_HEAP_SOUND;
}
