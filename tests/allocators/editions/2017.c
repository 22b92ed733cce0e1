/*
 * In the manner of the 2017 edition, with Penn State's names for memlib as well as the usual ones.
 */
#include "memlib.h"
#include "mm.h"

#ifdef DRIVER
#define malloc mm_malloc
#define free mm_free
#define realloc mm_realloc
#define calloc mm_calloc
#define memset mem_memset
#define memcpy mm_memcpy
#endif

#define ALIGNMENT 16

bool mm_init(void)
{
    return mm_heapsize() == 0 && mm_pagesize() >= sizeof(max_align_t);
}

void *malloc(size_t size)
{
    char *header = mm_sbrk((intptr_t)((size + 2 * ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT));
    mem_write(header, size, 4);
    return header + ALIGNMENT;
}

void free(void *block)
{
}

void *realloc(void *old, size_t size)
{
    void *block = size ? malloc(size) : NULL;
    uint64_t old_size = old ? mem_read((char *)old - ALIGNMENT, 4) : 0;
    return old && block ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

void *calloc(size_t count, size_t size)
{
    return memset(malloc(count * size), 0, count * size);
}

bool mm_checkheap(int lineno)
{
    return mm_heap_lo() <= mm_heap_hi();
}
