/*
 * Zeroed memory straight from the kernel, which costs nothing until it is touched. For large,
 * sparse tables, and for a worker's state, which should not share a heap with a submission.
 */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

/* Fatal on failure. */
void *pages_map(size_t bytes) __attribute__((returns_nonnull));

/* Does nothing for NULL. */
void pages_unmap(void *pages, size_t bytes);

/*
 * Whether processes forked from now on get the whole pages within any range. Copying page tables is
 * most of the cost of a fork. Memory must be inheritable again before it is freed.
 */
void pages_set_inherited(void *start, size_t bytes, bool inherited);

#endif
