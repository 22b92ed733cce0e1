/*
 * The control: a file that is known to build and to start. When a student's does not, this one is
 * tried in the same way, which tells a fault of the file from a fault of the machine.
 */
#include <string.h>

#include "memlib.h"
#include "mm.h"

mm_init_result_t mm_init(void)
{
    enum { BYTES = 1 << 20 };
    void *start = mem_sbrk(BYTES);
    if (start == (void *)-1)
        return MM_INIT_FAILED;
    memset(start, 1, BYTES);
    return MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    (void)size;
    return NULL;
}

void mm_free(void *ptr)
{
    (void)ptr;
}

void *mm_realloc(void *ptr, size_t size)
{
    (void)ptr;
    return mm_malloc(size);
}
