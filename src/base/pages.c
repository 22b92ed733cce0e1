#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/common.h"

void *pages_map(size_t bytes)
{
    void *pages = mmap(NULL, bytes ? bytes : 1, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        fatal_errno("cannot map %zu bytes", bytes);
    return pages;
}

void pages_unmap(void *pages, size_t bytes)
{
    if (pages && munmap(pages, bytes ? bytes : 1) != 0)
        fatal_errno("cannot unmap %zu bytes", bytes);
}

void pages_set_inherited(void *start, size_t bytes, bool inherited)
{
    uintptr_t page = (uintptr_t)getpagesize();
    uintptr_t first = ((uintptr_t)start + page - 1) / page * page;
    uintptr_t end = ((uintptr_t)start + bytes) / page * page;
    /* Advice only: a kernel that refuses the one has refused the other. */
    if (first < end)
        (void)madvise((void *)first, end - first, inherited ? MADV_DOFORK : MADV_DONTFORK);
}
