/*
 * Calls mm.c, one thread at a time.
 *
 * An allocator that calls printf, assert or exit makes the C library call malloc while the heap is
 * half updated. Such nested requests go to the C library's own allocator, so that a student's
 * message appears instead of a deadlock.
 */
#include "libmm/backend.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "compile/interface.h"
#include "memlib.h"
#include "mm.h"
#include "worker/heap.h"

#pragma weak mm_realloc

void *__libc_malloc(size_t size);
void __libc_free(void *block);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t heap_limit; /* 0 until the heap is started */

/* Any other model of thread-local storage may call malloc on first use. */
static _Thread_local bool holding_lock __attribute__((tls_model("initial-exec")));

void backend_abort(const char *problem)
{
    fprintf(stderr, "libmm.so: %s\n", problem);
    abort();
}

static void take_lock(void)
{
    holding_lock = true;
    if (pthread_mutex_lock(&lock) != 0)
        backend_abort("cannot take the heap's lock");
}

static void drop_lock(void)
{
    if (pthread_mutex_unlock(&lock) != 0)
        backend_abort("cannot release the heap's lock");
    holding_lock = false;
}

/*
 * Forking under the lock gives the child a whole heap. The library is linked to start first, so
 * the lock is taken after every other library's fork handler, any of which may allocate.
 */
__attribute__((constructor)) static void prepare_for_fork(void)
{
    if (pthread_atfork(take_lock, drop_lock, drop_lock) != 0)
        backend_abort("cannot prepare for fork");
}

/* Under `ulimit -v`, or in a 32-bit process, only a smaller heap may fit. */
static void start_heap(void)
{
    int callers_errno = errno;
    uint64_t limit = HEAP_LIMIT_MAX;

    while (!mem_open(limit, false)) {
        limit /= 2;
        if (limit < HEAP_CHUNK)
            backend_abort("cannot map a heap: its addresses are taken, or memory is short");
    }
    if (!init_succeeds((any_function *)mm_init))
        backend_abort("mm_init failed");
    heap_limit = limit;
    errno = callers_errno;
}

static bool is_in_heap(const void *block)
{
    return (uintptr_t)block - HEAP_START < heap_limit;
}

/* A bad block would crash the program later, far from the cause. */
static void *checked(void *block, size_t size)
{
    uintptr_t offset = (uintptr_t)block - HEAP_START;
    size_t heap_size = mem_heapsize();

    if (block && (offset > heap_size || size > heap_size - offset))
        backend_abort("the allocator returned a block that is not inside its heap");
    if (offset % BACKEND_ALIGNMENT != 0)
        backend_abort("the allocator returned a block that is not aligned to 8 bytes");
    return block;
}

void *backend_allocate(size_t size)
{
    if (holding_lock)
        return __libc_malloc(size);

    take_lock();
    if (heap_limit == 0)
        start_heap();
    void *block = checked(mm_malloc(size), size);
    drop_lock();
    return block;
}

/* A nested request to free one of the heap's blocks is dropped: a leak is the lesser harm. */
void backend_free(void *block)
{
    if (!is_in_heap(block)) {
        __libc_free(block);
    } else if (!holding_lock) {
        take_lock();
        mm_free(block);
        drop_lock();
    }
}

static void *resize_by_copying(void *block, size_t old_size, size_t size)
{
    void *moved = backend_allocate(size);
    if (moved) {
        memcpy(moved, block, old_size < size ? old_size : size);
        backend_free(block);
    }
    return moved;
}

void *backend_resize(void *block, size_t old_size, size_t size)
{
    if (holding_lock || !is_in_heap(block) || !mm_realloc)
        return resize_by_copying(block, old_size, size);

    take_lock();
    void *resized = checked(mm_realloc(block, size), size);
    drop_lock();
    return resized;
}
