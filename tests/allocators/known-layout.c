/*
 * A bump allocator whose layout a test can work out. The heap starts with a table of 64 bytes and
 * grows 4096 at a time. The environment variable LAYOUT says how much room a payload takes:
 *
 *     tags     its size rounded up to 8, and 16 more
 *     powers   the next power of two, and at least 32
 *     bare     its size rounded up to 8
 *
 * With OVERRUN set too, freeing a block of 77 bytes writes into the payload after it.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

enum { TABLE = 64, GROWTH = 4096 };

static char layout;
static int overruns;
static size_t top;

mm_init_result_t mm_init(void)
{
    layout = *getenv("LAYOUT");
    overruns = getenv("OVERRUN") != NULL;
    top = TABLE;
    uint32_t *table = mem_sbrk(GROWTH);
    *table = 0xfeedface; /* the table's word */
    return MM_INIT_OK;
}

static size_t room_for(size_t size)
{
    size_t power = 32;
    while (layout == 'p' && power < size)
        power *= 2;
    return layout == 'p' ? power : (size + 7) / 8 * 8 + (layout == 't' ? 16 : 0);
}

void *mm_malloc(size_t size)
{
    if (size > INT32_MAX / 2)
        return NULL;
    while (top + room_for(size) > mem_heapsize())
        if (mem_sbrk(GROWTH) == (void *)-1)
            return NULL;
    uint64_t *payload = (uint64_t *)((char *)mem_heap_lo() + top);
    top += room_for(size);
    if (layout == 't')
        payload[-1] = 0xabc000000000 + size; /* the header */
    return payload;
}

void mm_free(void *payload)
{
    if (!payload || layout != 't')
        return;
    *(uint32_t *)payload = 0xdead; /* the mark of a free block */
    if (overruns && ((uint32_t *)payload)[-2] == 77)
        *(uint64_t *)((char *)payload + room_for(77) + 8) = 0; /* overruns */
}

/* No size is kept, so it copies what may be more than the old payload. */
void *mm_realloc(void *old, size_t size)
{
    void *payload = size ? mm_malloc(size) : NULL;
    return old && payload ? memmove(payload, old, size) : payload;
}
