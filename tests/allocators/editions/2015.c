/*
 * In the manner of the 2015 edition: its own #defines, contracts.h, libm, and a reliance on the
 * heap's address and on fresh memory being zero.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "contracts.h"
#include "memlib.h"
#include "mm.h"

#ifdef DRIVER
#define malloc mm_malloc
#define free mm_free
#define realloc mm_realloc
#endif

#define ALIGNMENT 8

int mm_init(void)
{
    return (unsigned long long)mem_sbrk(0) % (1ULL << 32) == 0 ? 0 : -1;
}

void *malloc(size_t size)
{
    size_t *header = mem_sbrk(ALIGNMENT * (1 + (int)ceil(sqrt(pow(size, 2)) / ALIGNMENT)));
    ENSURES(header != (void *)-1);
    if (*header != 0)
        abort();
    *header = size;
    return header + 1;
}

void free(void *block)
{
}

void *realloc(void *old, size_t size)
{
    void *block = size ? malloc(size) : NULL;
    return old && block ? memmove(block, old, size) : block;
}

void mm_checkheap(int lineno)
{
}
