/*
 * The simulated heap: one fixed range of addresses, made writable as the break moves up.
 *
 *    HEAP_START        size                writable                 limit
 *   +----+-----------------+-------------------+------------------------+----+
 *   | ro |    the heap     |  canary, or zero  |       read-only        | ro |
 *   +----+-----------------+-------------------+------------------------+----+
 *
 * A write outside the heap either faults or spoils the canary. Reads nearby are harmless, and
 * ordinary realloc implementations make them, so they are let through. So is a write just ahead of
 * the break, if the heap then grows over it.
 *
 * A heap with a limit of terabytes is sparse: only the pages that are touched take real memory.
 *
 * This file needs nothing else of the driver, so a test program can link it with mm.c alone.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "memlib.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "src/config.h"
#include "src/worker/heap.h"

#define START ((unsigned char *)HEAP_START)
#define MARGIN HEAP_CHUNK

/* At least this much past the break is writable, for code that tags a block before it grows. */
#define AHEAD (HEAP_CHUNK / 2)

/* Invariant: size <= quick_limit <= writable - AHEAD, and size <= limit. */
static struct {
    size_t size;
    size_t quick_limit; /* mem_sbrk may go this far with nothing else to do */
    size_t writable;
    size_t limit;
    size_t mapped; /* 0 while there is no heap */
    bool guarded;
    bool sparse;
    bool wrote_ahead;
    bool system_failed;
    int64_t refused;
    unsigned char *stray;
} heap;

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The end of the chunk that holds the byte at `offset`. */
static size_t chunk_end(size_t offset)
{
    return (offset / HEAP_CHUNK + 1) * HEAP_CHUNK;
}

static void set_size(size_t size)
{
    heap.size = size;
    heap.quick_limit = heap.guarded ? size : smaller(heap.writable - AHEAD, heap.limit);
}

static bool is_all(const unsigned char *bytes, size_t length, unsigned char value)
{
    return length == 0 || (*bytes == value && memcmp(bytes, bytes + 1, length - 1) == 0);
}

/* Remembers the first of `span` bytes past the break that no longer holds its filler. */
static void look_past_break(size_t span)
{
    unsigned char filler = heap.guarded ? HEAP_CANARY : 0;
    unsigned char *byte = START + heap.size;

    span = smaller(span, heap.writable - heap.size);
    if (heap.stray || is_all(byte, span, filler))
        return;
    while (*byte == filler)
        byte++;
    heap.stray = byte;
}

/* For a heap of `size` bytes. */
static bool make_writable(size_t size)
{
    if (size + AHEAD <= heap.writable)
        return true;
    size_t end = chunk_end(size + AHEAD), first = size > heap.writable ? size : heap.writable;
    if (mprotect(START + heap.writable, end - heap.writable, PROT_READ | PROT_WRITE) != 0)
        return false;
    if (heap.guarded)
        memset(START + first, HEAP_CANARY, end - first);
    heap.writable = end;
    return true;
}

/* New memory is zero, but for any words that the allocator has already written. */
static void clear_canary(unsigned char *start, size_t length)
{
    enum { WORD = 4 }; /* a single byte of a tag may well equal the canary */
    if (is_all(start, length, HEAP_CANARY)) {
        memset(start, 0, length);
        return;
    }
    heap.wrote_ahead = true;
    for (size_t done = 0, step; done < length; done += step) {
        step = smaller(WORD - (uintptr_t)(start + done) % WORD, length - done);
        if (is_all(start + done, step, HEAP_CANARY))
            memset(start + done, 0, step);
    }
}

static void *refuse(mem_increment_t increment)
{
    heap.refused = increment;
    errno = ENOMEM;
    return (void *)-1;
}

__attribute__((noinline)) static void *sbrk_slowly(mem_increment_t increment)
{
    if (increment < 0 || (size_t)increment > heap.limit - heap.size)
        return refuse(increment);

    unsigned char *old_break = START + heap.size;
    size_t under_canary = smaller((size_t)increment, heap.writable - heap.size);
    if (!make_writable(heap.size + (size_t)increment)) {
        heap.system_failed = true;
        return refuse(increment);
    }
    if (heap.guarded)
        clear_canary(old_break, under_canary);
    set_size(heap.size + (size_t)increment);
    return old_break;
}

/* Aligned, so that its share of an allocator's time does not depend on the code around it. */
__attribute__((aligned(64))) void *mem_sbrk(mem_increment_t increment)
{
    if (increment < 0 || (size_t)increment > heap.quick_limit - heap.size)
        return sbrk_slowly(increment);
    unsigned char *old_break = START + heap.size;
    heap.size += (size_t)increment;
    return old_break;
}

void *mem_heap_lo(void)
{
    return START;
}

void *mem_heap_hi(void)
{
    return START + heap.size - 1;
}

size_t mem_heapsize(void)
{
    return heap.size;
}

size_t mem_pagesize(void)
{
    return (size_t)getpagesize();
}

bool mem_open(uint64_t limit, bool guarded)
{
    mem_deinit();
    if (limit > (sizeof(size_t) > 4 ? SPARSE_HEAP_LIMIT : HEAP_LIMIT_MAX)) {
        errno = EINVAL;
        return false;
    }
    /* Without MAP_FIXED, so that whatever else may be there is not replaced. */
    size_t length = MARGIN + chunk_end((size_t)limit) + MARGIN;
    void *got =
        mmap(START - MARGIN, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (got == MAP_FAILED)
        return false;
    if (got != START - MARGIN) {
        if (munmap(got, length) == 0)
            errno = EEXIST;
        return false;
    }
    /* Advice only. Huge pages mean fewer faults and steadier timings, but much more memory. */
    heap.sparse = is_sparse(limit);
    (void)madvise(got, length, heap.sparse ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    heap.mapped = length;
    heap.limit = (size_t)limit;
    heap.guarded = guarded && !heap.sparse;
    return make_writable(0);
}

bool mem_can_be_sparse(void)
{
    /* Twice as much, for the tables that go with it. */
    size_t length = (size_t)(2 * SPARSE_HEAP_LIMIT);
    void *got = mmap(NULL, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return got != MAP_FAILED && munmap(got, length) == 0;
}

void mem_set_limit(uint64_t limit)
{
    heap.limit = limit < heap.size ? heap.size : (size_t)limit;
    set_size(heap.size);
}

int64_t mem_refused_increment(void)
{
    return heap.refused;
}

bool mem_system_failed(void)
{
    return heap.system_failed;
}

bool mem_wrote_ahead(void)
{
    return heap.wrote_ahead;
}

void *mem_stray_write(size_t span)
{
    look_past_break(span);
    return heap.stray;
}

static void give_up(const char *what)
{
    perror(what);
    exit(2);
}

void mem_init(void)
{
    if (!mem_open((uint64_t)LAB_HEAP_LIMIT_MIB << 20, false))
        give_up("memlib: cannot map the heap");
}

void mem_reset_brk(void)
{
    if (!heap.sparse)
        memset(START, heap.guarded ? HEAP_CANARY : 0, heap.size);
    else if (madvise(START, heap.writable, MADV_DONTNEED) != 0)
        give_up("memlib: cannot empty the heap");
    heap.refused = 0;
    heap.stray = NULL;
    set_size(0);
}

void mem_deinit(void)
{
    if (heap.mapped && munmap(START - MARGIN, heap.mapped) != 0)
        give_up("memlib: cannot unmap the heap");
    memset(&heap, 0, sizeof heap);
}

/* In a sparse heap, only this much at each end of a very long range is copied or filled. */
enum { SPARSE_END = 64 << 10, MAX_DENSE_RANGE = 16 << 20 };

static bool has_untouched_middle(size_t length)
{
    return length > MAX_DENSE_RANGE && heap.sparse;
}

void *mem_copy_range(void *to, const void *from, size_t length)
{
    if (!has_untouched_middle(length))
        return memmove(to, from, length);
    /* The end that is copied second must not have been overwritten by the first. */
    size_t tail = length - SPARSE_END, first = to < from ? 0 : tail;
    memmove((char *)to + first, (const char *)from + first, SPARSE_END);
    memmove((char *)to + (tail - first), (const char *)from + (tail - first), SPARSE_END);
    return to;
}

void *mem_fill_range(void *to, int byte, size_t length)
{
    if (!has_untouched_middle(length))
        return memset(to, byte, length);
    memset((char *)to + length - SPARSE_END, byte, SPARSE_END);
    return memset(to, byte, SPARSE_END);
}

#if MM_EDITION == 2017

uint64_t mem_read(const void *address, size_t length)
{
    uint64_t value = 0;
    memcpy(&value, address, smaller(length, sizeof value));
    return value;
}

void mem_write(void *address, uint64_t value, size_t length)
{
    memcpy(address, &value, smaller(length, sizeof value));
}

/* Safe for overlapping ranges, since a realloc may slide a block down with it. */
void *mem_memcpy(void *to, const void *from, size_t length)
{
    return mem_copy_range(to, from, length);
}

void *mem_memset(void *to, int byte, size_t length)
{
    return mem_fill_range(to, byte, length);
}

#endif
