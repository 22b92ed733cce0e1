/*
 * The C library's malloc family, on top of the lab's malloc, realloc and free.
 *
 * The lab's interface can neither align a block further nor tell its size. So each payload sits a
 * little way into its block, just after a label that records both:
 *
 *      | gap | size : 4 | lead : 4 | payload ... |
 *      ^ the allocator's block     ^ aligned; `lead` bytes into the block
 */
#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libmm/backend.h"

#define EXPORTED __attribute__((visibility("default")))

#define DEFAULT_ALIGNMENT ((size_t)16)

/* Stops short of 4 GiB, so that an allocator's own rounding cannot wrap a 32-bit size. */
#define MAX_BLOCK ((size_t)UINT32_MAX - ((size_t)1 << 20))

/* From this size up, calloc has the kernel supply zero pages if and when they are touched. */
#define LAZY_ZERO_BYTES ((size_t)16 << 20)

struct label {
    uint32_t size;
    uint32_t lead; /* 0 once the payload is freed */
};

_Static_assert(sizeof(struct label) <= BACKEND_ALIGNMENT, "a lead never exceeds the alignment");

static size_t distance_to_multiple(const void *address, size_t power_of_two)
{
    return -(uintptr_t)address & (power_of_two - 1);
}

static bool is_power_of_two(size_t number)
{
    return number != 0 && (number & (number - 1)) == 0;
}

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

static void *refuse(int error)
{
    errno = error;
    return NULL;
}

static bool is_too_large(size_t size, size_t lead)
{
    return lead > MAX_BLOCK || size > MAX_BLOCK - lead;
}

static size_t lead_for(const char *block, size_t alignment)
{
    return sizeof(struct label) + distance_to_multiple(block + sizeof(struct label), alignment);
}

static void *attach_label(char *block, size_t lead, size_t size)
{
    struct label *label = (struct label *)(block + lead) - 1;
    *label = (struct label){(uint32_t)size, (uint32_t)lead};
    return block + lead;
}

static struct label *label_of(void *payload)
{
    struct label *label = (struct label *)payload - 1;
    if (label->lead == 0 || label->lead % BACKEND_ALIGNMENT != 0)
        backend_abort("a block was freed twice, never allocated, or overwritten");
    return label;
}

static void *allocate(size_t size, size_t alignment)
{
    if (alignment < DEFAULT_ALIGNMENT)
        alignment = DEFAULT_ALIGNMENT;
    char *block = is_too_large(size, alignment) ? NULL : backend_allocate(size + alignment);
    return block ? attach_label(block, lead_for(block, alignment), size) : refuse(ENOMEM);
}

static void release(void *payload)
{
    struct label *label = label_of(payload);
    char *block = (char *)payload - label->lead;
    label->lead = 0;
    backend_free(block);
}

/* The block may come back aligned differently, and then the payload must shift within it. */
static void *resize(void *payload, size_t size)
{
    struct label old = *label_of(payload);
    size_t room = old.lead > DEFAULT_ALIGNMENT ? old.lead : DEFAULT_ALIGNMENT;
    if (is_too_large(size, room))
        return refuse(ENOMEM);

    char *block = backend_resize((char *)payload - old.lead, old.lead + old.size, room + size);
    if (!block)
        return refuse(ENOMEM);
    size_t lead = lead_for(block, DEFAULT_ALIGNMENT);
    if (lead != old.lead)
        memmove(block + lead, block + old.lead, old.size < size ? old.size : size);
    return attach_label(block, lead, size);
}

static void clear(char *bytes, size_t size)
{
    if (size >= LAZY_ZERO_BYTES) {
        size_t head = distance_to_multiple(bytes, page_size());
        size_t pages = (size - head) / page_size() * page_size();
        if (madvise(bytes + head, pages, MADV_DONTNEED) == 0) {
            memset(bytes + head + pages, 0, size - head - pages);
            size = head;
        }
    }
    memset(bytes, 0, size);
}

/* A product that overflows becomes a size that is sure to be refused. */
static size_t product(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

EXPORTED void *malloc(size_t size)
{
    return allocate(size, DEFAULT_ALIGNMENT);
}

EXPORTED void free(void *ptr)
{
    if (ptr)
        release(ptr);
}

/* Never mm_calloc, which the 2002 edition lacks. */
EXPORTED void *calloc(size_t nmemb, size_t size)
{
    size_t bytes = product(nmemb, size);
    void *payload = allocate(bytes, DEFAULT_ALIGNMENT);
    if (payload)
        clear(payload, bytes);
    return payload;
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    if (!ptr)
        return allocate(size, DEFAULT_ALIGNMENT);
    if (size != 0)
        return resize(ptr, size);
    release(ptr);
    return NULL;
}

EXPORTED void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    return realloc(ptr, product(nmemb, size));
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return is_power_of_two(alignment) ? allocate(size, alignment) : refuse(EINVAL);
}

/* Like the C library's, this one rounds an odd alignment up. */
EXPORTED void *memalign(size_t alignment, size_t size)
{
    size_t rounded = DEFAULT_ALIGNMENT;
    while (rounded != 0 && rounded < alignment)
        rounded *= 2;
    return aligned_alloc(rounded, size);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    int callers_errno = errno;
    void *payload = allocate(size, alignment);
    errno = callers_errno;
    if (!payload)
        return ENOMEM;
    *memptr = payload;
    return 0;
}

EXPORTED void *valloc(size_t size)
{
    return allocate(size, page_size());
}

EXPORTED void *pvalloc(size_t size)
{
    size_t pages = size / page_size() + (size % page_size() != 0);
    return allocate(product(pages, page_size()), page_size());
}

EXPORTED size_t malloc_usable_size(void *ptr)
{
    return ptr ? label_of(ptr)->size : 0;
}
