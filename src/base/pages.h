/*
 * Zeroed memory straight from the kernel, which costs nothing until it is touched. For large,
 * sparse tables, and for a worker's state, which should not share a heap with a submission.
 */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stddef.h>

/* Fatal on failure. */
void *pages_map(size_t bytes) __attribute__((returns_nonnull));

/* Does nothing for NULL. */
void pages_unmap(void *pages, size_t bytes);

#endif
