/*
 * A bump allocator that takes sizes of any width, with one fault named by the environment variable
 * FAULT; sound without it. Each fault needs a size or a heap past 4 GiB to show.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

#define GIB ((size_t)1 << 30)

enum { HEADER = 16 };

static int is(const char *name)
{
    const char *fault = getenv("FAULT");
    return fault && strcmp(fault, name) == 0;
}

int mm_init(void)
{
    return 0;
}

static size_t block_size(size_t size)
{
    size_t bytes = (size + 2 * HEADER - 1) / HEADER * HEADER;
    return is("cut-size") ? (uint32_t)bytes : bytes;
}

/* mem_sbrk may take no more than an int. */
static char *grow(size_t bytes)
{
    char *start = mem_sbrk(0);
    for (size_t step; bytes > 0; bytes -= step) {
        step = bytes < GIB ? bytes : GIB;
        if (mem_sbrk((int)step) == (void *)-1)
            return NULL;
    }
    return start;
}

void *mm_malloc(size_t size)
{
    char *block = grow(block_size(size));
    if (!block)
        return NULL;
    if (is("cut-offset"))
        block = (char *)mem_heap_lo() + (uint32_t)(block - (char *)mem_heap_lo());
    if (is("damages-end") && mem_heapsize() > 4 * GIB && block != mem_heap_lo())
        block[-1] = 0;
    for (size_t at = 0; is("touches-all") && at < size; at += 4096)
        block[HEADER + at] = 1;
    *(size_t *)block = size;
    return block + HEADER;
}

void mm_free(void *pointer)
{
    (void)pointer;
}

void *mm_realloc(void *pointer, size_t size)
{
    void *moved = size ? mm_malloc(size) : NULL;
    size_t old_size = pointer ? *(size_t *)((char *)pointer - HEADER) : 0;
    if (moved && pointer)
        memcpy(moved, pointer, old_size < size ? old_size : size);
    return moved;
}
