/*
 * Correct, but with the habits that make a student's file hard to wrap: no calloc or checker,
 * alignment fixed at 8, pointers kept in 32 bits, int sizes, no care for NULL, globals that are
 * named like the C library's functions, and printing from inside malloc.
 */
#include <stdint.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

team_t team = {"team", "", "", "", ""};

uintptr_t mmap;         /* the upper half of every address */
unsigned madvise;       /* the lower half of the block freed last, or 0 */
int pthread_mutex_lock; /* whether malloc has been called */

#define SIZE(payload) (((int *)(payload))[-1])

int mm_init(void)
{
    mmap = (uintptr_t)mem_heap_lo() & ~(uintptr_t)UINT32_MAX;
    madvise = 0;
    return mem_sbrk(8) == (void *)-1 ? -1 : 0;
}

void *mm_malloc(size_t request)
{
    int size = ((int)request + 7) & ~7;
    char *payload = (char *)(mmap | madvise);

    if (!pthread_mutex_lock++)
        printf("first request: %d bytes\n", size);
    if (request > INT32_MAX - 16)
        return NULL;
    if (madvise && SIZE(payload) == size) {
        madvise = 0;
        return payload;
    }
    payload = mem_sbrk(size + 8);
    if (payload == (void *)-1)
        return NULL;
    SIZE(payload + 8) = size;
    return payload + 8;
}

void mm_free(void *ptr)
{
    if (SIZE(ptr) > 0)
        madvise = (unsigned)(uintptr_t)ptr;
}

void *mm_realloc(void *ptr, size_t size)
{
    void *moved = mm_malloc(size);
    if (moved) {
        memcpy(moved, ptr, (size_t)SIZE(ptr) < size ? (size_t)SIZE(ptr) : size);
        mm_free(ptr);
    }
    return moved;
}
