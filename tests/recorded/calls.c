/*
 * A program to record or log: every kind of allocation call, each with a size of its own.
 */
#include <malloc.h>
#include <mcheck.h>
#include <stdint.h>
#include <stdlib.h>

int main(void)
{
    volatile size_t too_much = SIZE_MAX / 2 - 4096;
    void *volatile nothing = NULL;
    void *blocks[8] = {0};

    mtrace(); /* does nothing unless MALLOC_TRACE is set */
    blocks[0] = malloc(101);
    blocks[1] = calloc(6, 17);
    blocks[2] = realloc(nothing, 103);
    blocks[3] = memalign(64, 104);
    blocks[4] = aligned_alloc(64, 128);
    int status = posix_memalign(&blocks[5], 32, 106);
    blocks[6] = valloc(107);
    blocks[7] = malloc(0); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
    blocks[0] = realloc(blocks[0], 5000);
    blocks[1] = reallocarray(blocks[1], 3, 1000);

    /* NOLINTBEGIN(clang-analyzer-*): these fail or free, and leave nothing to leak. */
    free(nothing);
    status |= malloc(too_much) || calloc(too_much, 4) || realloc(blocks[0], too_much);
    blocks[2] = realloc(blocks[2], 0);
    for (int i = 0; i < 7; i++)
        free(blocks[i]);
    return status;
    /* NOLINTEND(clang-analyzer-*) */
}
