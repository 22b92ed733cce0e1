/*
 * In the manner of the 2002 edition: a team, a plain inline function, a checker with a signature
 * of its own, pointers kept in four bytes, and no thought for NULL.
 */
#include <string.h>

#include "memlib.h"
#include "mm.h"

team_t team = {"team", "first name", "first id", "", ""};

#define ALIGNMENT 8

char *heap;
unsigned first;

inline unsigned *size_of(void *block)
{
    return (unsigned *)((char *)block - ALIGNMENT);
}

static int mm_checkheap(const char *where, int verbose)
{
    return verbose ? puts(where) : 0;
}

int mm_init(void)
{
    heap = mem_heap_lo();
    first = 0;
    return mm_checkheap("mm_init", 0);
}

void *mm_malloc(size_t size)
{
    char *block = (char *)(unsigned long)first;
    first = 0;
    if (block && *size_of(block) >= size)
        return block;
    block = (char *)mem_sbrk((size + 2 * ALIGNMENT - 1) & ~(ALIGNMENT - 1)) + ALIGNMENT;
    *size_of(block) = size;
    return block;
}

void mm_free(void *block)
{
    first = *size_of(block) ? (unsigned long)block : 0;
}

void *mm_realloc(void *old, size_t size)
{
    void *block = mm_malloc(size);
    memcpy(block, old, *size_of(old) < size ? *size_of(old) : size);
    mm_free(old);
    return block;
}
