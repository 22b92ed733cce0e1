/*
 * A bump allocator: each block goes just after the last, and no memory is ever used twice.
 * Nothing could be simpler or waste more. Start here for what every allocator must get right:
 * alignment, sizes that overflow, and a mem_sbrk that fails.
 *
 * A block:     | size : 8 | payload ...                  |
 *                         ^ aligned
 *
 * The heap:    | padding | block | block | block | spare |
 *                                                ^ top   ^ the break
 *
 * The size counts the whole block, and is there for realloc, which must know how much to copy.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

struct header {
    uint64_t size;
};

/* Puts the first payload on an aligned address. Aligned block sizes do the same for the rest. */
#define PADDING (MM_ALIGNMENT - sizeof(struct header))

/* No heap exceeds 4 GiB. Refusing more at the start means that no later sum can overflow. */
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
    return (size_t)((const struct header *)payload - 1)->size - sizeof(struct header);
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
    header->size = block_size;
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

/* Checks nothing yet. The assignment lists what a full checker covers. */
mm_check_result_t mm_checkheap(int lineno)
{
    (void)lineno;
    return MM_HEAP_SOUND;
}
