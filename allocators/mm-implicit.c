/*
 * An implicit free list with boundary tags. Each block starts and ends with a tag that gives its
 * size, so the heap can be walked in both directions. malloc walks it to find a free block, and
 * splits off what it does not need; free merges a block with its free neighbours.
 *
 * A block:     | header : 8 | payload ...                  | footer : 8 |
 *                           ^ aligned
 *
 * A tag:       the whole block's size, plus 1 if it is allocated
 *
 * The heap:    | prologue : 8 | block | block | ... | block | epilogue : 8 |
 *                             ^ first_block
 *
 * The prologue and epilogue are lone tags that read as allocated blocks of size 0. With them,
 * every block has two neighbours, and the ends of the heap need no special cases.
 *
 * The weakness: a search visits allocated blocks too, so malloc slows down as the heap fills.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

#ifndef MM_FIT
#define MM_FIT MM_FIT_FIRST
#endif
#if MM_FIT == MM_FIT_ADDRESS
#error "An implicit list is always in address order. Choose FIT=first, FIT=next or FIT=best."
#undef MM_FIT /* so that no other message follows that one */
#define MM_FIT MM_FIT_FIRST
#endif

/* A block is known by the address of its header. */
typedef uint64_t tag_t;

/* Sizes are multiples of 8, so a tag's lowest bit is spare. */
#define ALLOCATED ((tag_t)1)
#define END_TAG ALLOCATED

#define OVERHEAD (2 * sizeof(tag_t))
#define MIN_BLOCK (OVERHEAD + MM_ALIGNMENT)

/* No heap is this large. Refusing more at the start means that no later sum can overflow. */
#define MAX_REQUEST (SIZE_MAX / 2)

/* The heap grows by at least a page, and by no more at once than fits mem_sbrk's int. */
#define MIN_STEP ((size_t)4096)
#define MAX_STEP ((size_t)1 << 30)

_Static_assert(OVERHEAD % MM_ALIGNMENT == 0, "the prologue and a header align the first payload");

static tag_t *first_block;
#if MM_FIT == MM_FIT_NEXT
static tag_t *rover; /* the block at which the last search ended */
#endif

static inline size_t size_of(const tag_t *tag)
{
    return (size_t)(*tag & ~ALLOCATED);
}

static inline bool is_free(const tag_t *tag)
{
    return !(*tag & ALLOCATED);
}

static inline bool fits(const tag_t *block, size_t size)
{
    return is_free(block) && size_of(block) >= size;
}

static inline tag_t *next_block(tag_t *block)
{
    return (tag_t *)((char *)block + size_of(block));
}

static inline tag_t *footer_of(tag_t *block)
{
    return next_block(block) - 1;
}

static inline tag_t *footer_before(tag_t *block)
{
    return block - 1;
}

static inline tag_t *previous_block(tag_t *block)
{
    return (tag_t *)((char *)block - size_of(footer_before(block)));
}

static inline void *payload_of(tag_t *block)
{
    return block + 1;
}

static inline tag_t *block_of(void *payload)
{
    return (tag_t *)payload - 1;
}

static inline void write_tags(tag_t *block, size_t size, bool allocated)
{
    *block = allocated ? size | ALLOCATED : size;
    *footer_of(block) = *block;
}

static inline size_t block_size_for(size_t request)
{
    return (request + OVERHEAD + MM_ALIGNMENT - 1) / MM_ALIGNMENT * MM_ALIGNMENT;
}

#if MM_FIT == MM_FIT_FIRST
/* The lowest block that fits. Splinters gather at the start, and every search wades through. */
static tag_t *find_fit(size_t size)
{
    for (tag_t *block = first_block; *block != END_TAG; block = next_block(block)) {
        if (fits(block, size))
            return block;
    }
    return NULL;
}
#endif

#if MM_FIT == MM_FIT_NEXT
/* The first block that fits, going round from where the last search ended. */
static tag_t *find_fit(size_t size)
{
    tag_t *start = rover;
    do {
        if (fits(rover, size))
            return rover;
        rover = *rover == END_TAG ? first_block : next_block(rover);
    } while (rover != start);
    return NULL;
}
#endif

#if MM_FIT == MM_FIT_BEST
/* The smallest block that fits. Only an exact fit ends the search early. */
static tag_t *find_fit(size_t size)
{
    tag_t *best = NULL;
    for (tag_t *block = first_block; *block != END_TAG; block = next_block(block)) {
        if (fits(block, size) && (!best || size_of(block) < size_of(best))) {
            best = block;
            if (size_of(best) == size)
                break;
        }
    }
    return best;
}
#endif

/* Frees `block`, merged with whichever neighbours are free. Returns the merged block. */
static tag_t *coalesce(tag_t *block)
{
    size_t size = size_of(block);

    if (is_free(next_block(block)))
        size += size_of(next_block(block));
    if (is_free(footer_before(block))) {
        block = previous_block(block);
        size += size_of(block);
    }
    write_tags(block, size, false);
#if MM_FIT == MM_FIT_NEXT
    /* A merge must not leave the rover in the middle of a block. */
    if (rover > block && rover < next_block(block))
        rover = block;
#endif
    return block;
}

/* Adds `size` free bytes to the heap. Returns the free block that now ends it, or NULL. */
static tag_t *extend_heap(size_t size)
{
    void *old_break = mem_sbrk((mem_increment_t)size);
    if (old_break == (void *)-1)
        return NULL;

    /* The old epilogue becomes the new block's header. */
    tag_t *block = block_of(old_break);
    write_tags(block, size, false);
    *next_block(block) = END_TAG;
    return coalesce(block);
}

/* Extends the heap until it ends in a free block of `size` bytes. It is sound after each step. */
static tag_t *grow_to_fit(size_t size)
{
    for (size_t missing = size;;) {
        size_t step = missing < MIN_STEP ? MIN_STEP : missing;
        tag_t *block = extend_heap(step < MAX_STEP ? step : MAX_STEP);
        if (!block || size_of(block) >= size)
            return block;
        missing = size - size_of(block);
    }
}

/* Allocates the first `size` bytes of a free block. The rest stays free if it can be a block. */
static void place(tag_t *block, size_t size)
{
    size_t rest = size_of(block) - size;

    if (rest < MIN_BLOCK) {
        write_tags(block, size_of(block), true);
    } else {
        write_tags(block, size, true);
        write_tags(next_block(block), rest, false);
    }
}

mm_init_result_t mm_init(void)
{
    tag_t *tags = mem_sbrk(2 * sizeof(tag_t));
    if (tags == (void *)-1)
        return MM_INIT_FAILED;

    tags[0] = END_TAG;
    tags[1] = END_TAG;
    first_block = &tags[1];
#if MM_FIT == MM_FIT_NEXT
    rover = first_block;
#endif
    return MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    if (size == 0 || size > MAX_REQUEST)
        return NULL;

    size_t block_size = block_size_for(size);
    tag_t *block = find_fit(block_size);
    if (!block)
        block = grow_to_fit(block_size);
    if (!block)
        return NULL;
    place(block, block_size);
    return payload_of(block);
}

void mm_free(void *ptr)
{
    if (ptr)
        coalesce(block_of(ptr));
}

/* Always moves the block. The old one is freed last, so that a failure leaves it as it was. */
void *mm_realloc(void *ptr, size_t size)
{
    if (!ptr)
        return mm_malloc(size);
    if (size == 0) {
        mm_free(ptr);
        return NULL;
    }

    void *moved = mm_malloc(size);
    if (!moved)
        return NULL;
    size_t old_size = size_of(block_of(ptr)) - OVERHEAD;
    memcpy(moved, ptr, old_size < size ? old_size : size);
    mm_free(ptr);
    return moved;
}

void *mm_calloc(size_t count, size_t size)
{
    if (size != 0 && count > SIZE_MAX / size)
        return NULL;
    void *payload = mm_malloc(count * size);
    return payload ? memset(payload, 0, count * size) : NULL;
}

/* The heap checker. It trusts no size until it has checked it, so no damage can crash it. */

static void expect(bool truth, int lineno, const tag_t *where, const char *problem)
{
    if (!truth) {
        size_t offset = (uintptr_t)where - (uintptr_t)mem_heap_lo();
        fprintf(stderr, "mm_checkheap(%d): at heap+%#zx, %s\n", lineno, offset, problem);
        exit(1);
    }
}

static void check_block(int lineno, tag_t *block, const tag_t *epilogue)
{
    /* Not size_of, which on a 32-bit machine would hide damage to the tag's upper half. */
    tag_t size = *block & ~ALLOCATED;
    size_t room = (uintptr_t)epilogue - (uintptr_t)block;

    expect(size >= MIN_BLOCK, lineno, block, "a block is below the minimum size");
    expect(size % MM_ALIGNMENT == 0, lineno, block, "a block's size is not aligned");
    expect(size <= room, lineno, block, "a block runs past the end of the heap");
    expect(*block == *footer_of(block), lineno, block, "header and footer disagree");
    expect(!is_free(block) || !is_free(footer_before(block)), lineno, block,
           "two free blocks are side by side");
}

#if MM_FIT == MM_FIT_NEXT
static void check_rover(int lineno)
{
    tag_t *block = first_block;
    while (block != rover && *block != END_TAG)
        block = next_block(block);
    expect(block == rover, lineno, rover, "the rover is not at the start of a block");
}
#endif

mm_check_result_t mm_checkheap(int lineno)
{
    tag_t *prologue = mem_heap_lo();
    tag_t *epilogue = block_of((char *)mem_heap_hi() + 1);

    expect(*prologue == END_TAG, lineno, prologue, "the prologue is damaged");
    expect(*epilogue == END_TAG, lineno, epilogue, "the epilogue is damaged");
    expect(first_block == prologue + 1, lineno, first_block, "first_block has moved");
    for (tag_t *block = first_block; block != epilogue; block = next_block(block))
        check_block(lineno, block, epilogue);
#if MM_FIT == MM_FIT_NEXT
    check_rover(lineno);
#endif
    return MM_HEAP_SOUND;
}
