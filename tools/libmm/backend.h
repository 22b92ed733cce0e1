/*
 * The lab's allocator, made fit for a real process: started on first use, on real memory, behind
 * a lock that survives fork. Blocks are aligned to BACKEND_ALIGNMENT, and no more can be assumed.
 */
#ifndef PRELOAD_BACKEND_H
#define PRELOAD_BACKEND_H

#include <stddef.h>

/* What every edition guarantees. Many files hard-code it, whatever MM_ALIGNMENT says. */
#define BACKEND_ALIGNMENT ((size_t)8)

/* Sizes are never 0 and blocks are never NULL: not every edition's files cope with those. */
void *backend_allocate(size_t size);
void *backend_resize(void *block, size_t old_size, size_t size);
void backend_free(void *block);

/* Prints "libmm.so: problem" without allocating, and aborts. */
_Noreturn void backend_abort(const char *problem);

#endif
