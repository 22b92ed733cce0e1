#include "base/pages.h"

#include <sys/mman.h>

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
