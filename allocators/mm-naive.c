/*
 * A bump allocator: each block goes just after the last, and no memory is ever used twice.
 * Nothing could be simpler or waste more. Start here for what every allocator must get right:
 * alignment, sizes that overflow, and a mem_sbrk that fails.
 *
 * A block:     | size : 4 | seal : 4 | payload ...                  |
 *                                    ^ aligned
 *
 * The heap:    | padding | block | block | block | spare |
 *                                                ^ top   ^ the break
 *
 * The size counts the whole block, and is there for realloc, which must know how much to copy.
 * The seal is there for mm_checkheap: only what is recorded twice can be checked.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

struct header {
    uint32_t size;
    uint32_t seal;
};

/* Puts the first payload on an aligned address. Aligned block sizes do the same for the rest. */
#define PADDING (MM_ALIGNMENT - sizeof(struct header))

/* No heap exceeds 4 GiB. Refusing more at the door means that no later sum can overflow. */
#define MAX_REQUEST (UINT32_MAX - 2 * MM_ALIGNMENT)

/* mem_sbrk may take an int, so a larger increment has to be made in steps. */
#define MAX_STEP ((size_t)1 << 30)

static size_t top; /* the offset at which the next block will start */

static inline struct header *header_at(size_t offset)
{
    return (struct header *)((char *)mem_heap_lo() + offset);
}

static inline size_t capacity_of(const void *payload)
{
    return ((const struct header *)payload - 1)->size - sizeof(struct header);
}

static inline uint32_t seal_for(uint32_t size)
{
    return ~size;
}

static inline size_t block_size_for(size_t request)
{
    return (request + sizeof(struct header) + MM_ALIGNMENT - 1) / MM_ALIGNMENT * MM_ALIGNMENT;
}

/* Makes room for `size` bytes after the top. If a late step fails, the early ones stay spare. */
static bool reserve(size_t size)
{
    for (size_t spare = mem_heapsize() - top; spare < size;) {
        size_t step = size - spare < MAX_STEP ? size - spare : MAX_STEP;
        if (mem_sbrk((mem_increment_t)step) == (void *)-1)
            return false;
        spare += step;
    }
    return true;
}

mm_init_result_t mm_init(void)
{
    top = PADDING;
    return mem_sbrk(PADDING) == (void *)-1 ? MM_INIT_FAILED : MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    if (size > MAX_REQUEST)
        return NULL;
    size_t block_size = block_size_for(size);
    if (!reserve(block_size))
        return NULL;

    struct header *header = header_at(top);
    header->size = (uint32_t)block_size;
    header->seal = seal_for(header->size);
    top += block_size;
    return header + 1;
}

void mm_free(void *ptr)
{
    (void)ptr;
}

void *mm_realloc(void *ptr, size_t size)
{
    if (!ptr)
        return mm_malloc(size);
    if (size == 0)
        return NULL;
    if (size <= capacity_of(ptr))
        return ptr;

    void *moved = mm_malloc(size);
    return moved ? memcpy(moved, ptr, capacity_of(ptr)) : NULL;
}

/* Memory from mem_sbrk is zero, and this allocator hands out no other kind. */
void *mm_calloc(size_t count, size_t size)
{
    if (size != 0 && count > SIZE_MAX / size)
        return NULL;
    return mm_malloc(count * size);
}

static void expect(bool truth, int lineno, size_t offset, const char *problem)
{
    if (!truth) {
        fprintf(stderr, "mm_checkheap(%d): at heap+%#zx, %s\n", lineno, offset, problem);
        exit(1);
    }
}

/* Returns the block's size, once it is known to be safe to step over. */
static size_t check_block(int lineno, size_t offset)
{
    const struct header *header = header_at(offset);

    expect(header->seal == seal_for(header->size), lineno, offset, "size and seal disagree");
    expect(header->size >= sizeof *header, lineno, offset, "a block is smaller than its header");
    expect(header->size % MM_ALIGNMENT == 0, lineno, offset, "a block's size is not aligned");
    expect(header->size <= top - offset, lineno, offset, "a block runs past the top");
    return header->size;
}

mm_check_result_t mm_checkheap(int lineno)
{
    expect(top <= mem_heapsize(), lineno, top, "the top is outside the heap");
    expect(top % MM_ALIGNMENT == PADDING, lineno, top, "the top is not aligned");

    for (size_t offset = PADDING; offset < top;)
        offset += check_block(lineno, offset);
    if (top < mem_heapsize())
        expect(header_at(top)->size == 0, lineno, top, "there is a block above the top");
    return MM_HEAP_SOUND;
}
