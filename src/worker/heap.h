/*
 * The driver's side of memlib.c: what a replay needs beyond memlib.h. mm.c cannot reach these.
 */
#ifndef WORKER_HEAP_H
#define WORKER_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif

/* Fixed, so that addresses repeat from run to run. ASan keeps the usual one for itself. */
#if defined(__SANITIZE_ADDRESS__) || defined(SUPERVISOR_HAS_ASAN)
#define HEAP_START ((uintptr_t)(UINTPTR_MAX == UINT32_MAX ? 0x50000000 : 0x200000000000))
#else
#define HEAP_START ((uintptr_t)(UINTPTR_MAX == UINT32_MAX ? 0x40000000 : 0x800000000))
#endif
#define HEAP_LIMIT_MAX ((uint64_t)1 << (UINTPTR_MAX == UINT32_MAX ? 31 : 32))

/* A heap with a higher limit is sparse, and only a 64-bit program can have one. */
#define SPARSE_HEAP_LIMIT ((uint64_t)1 << 43)

static inline bool is_sparse(uint64_t heap_limit)
{
    return heap_limit > HEAP_LIMIT_MAX;
}

/* The heap is made writable this much at a time: one huge page, and a multiple of any page. */
#define HEAP_CHUNK ((size_t)2 << 20)

/* What a guarded heap holds just past its break. Not 0, the likeliest value of a stray write. */
#define HEAP_CANARY 0xA5

/*
 * Starts an empty heap of at most `limit` bytes, in place of any earlier one. A guarded heap
 * keeps a canary past its break, which makes mem_sbrk slower. False, with errno, on failure.
 */
bool mem_open(uint64_t limit, bool guarded);

/* Whether the system allows a sparse heap. Limits on addresses or on overcommitting may not. */
bool mem_can_be_sparse(void);

/* Moves the limit, to no more than mem_open was given. For making mem_sbrk fail. */
void mem_set_limit(uint64_t limit);

/* The last increment that mem_sbrk refused since the heap was empty; 0 if it refused none. */
int64_t mem_refused_increment(void);

/* Whether a refusal was the system's doing, below the limit, and so not the allocator's fault. */
bool mem_system_failed(void);

/* Whether mem_sbrk has grown a guarded heap over something that was written past its break. */
bool mem_wrote_ahead(void);

/* As memmove and memset, except that in a sparse heap a very long range has only its ends done. */
void *mem_copy_range(void *to, const void *from, size_t length);
void *mem_fill_range(void *to, int byte, size_t length);

/* The first byte known to have been written past the break, or NULL. Looks at `span` bytes. */
void *mem_stray_write(size_t span);

#endif
