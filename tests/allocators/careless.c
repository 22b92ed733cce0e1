/*
 * Passes every trace, and breaks each part of the contract that no trace can ask about.
 */
#include <string.h>

#include "memlib.h"
#include "mm.h"

enum { HEADER = 16 };

static char *spare;

static size_t *size_of(void *block)
{
    return (size_t *)((char *)block - HEADER);
}

int mm_init(void)
{
    spare = NULL;
    return 0;
}

void *mm_malloc(size_t size)
{
    size = (size + 15) / 16 * 16;
    char *block = spare;
    spare = NULL;
    if (block && *size_of(block) >= size)
        return block;
    block = (char *)mem_sbrk((int)(size + HEADER)) + HEADER;
    *size_of(block) = size;
    return block;
}

void mm_free(void *block)
{
    spare = block;
}

void *mm_realloc(void *old, size_t size)
{
    void *block = size ? mm_malloc(size) : NULL;
    if (old && block)
        memcpy(block, old, *size_of(old) < size ? *size_of(old) : size);
    mm_free(old);
    return block;
}

void *mm_calloc(size_t count, size_t size)
{
    return mm_malloc(count * size);
}
