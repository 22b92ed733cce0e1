/*
 * The steps of the assignment's path as students write them, with none of the care that has gone
 * into allocators/. Define STEP before including this file:
 *
 *   1  an implicit list, first fit
 *   2  one explicit list, last in and first out
 *   3  a list for each power of two
 *   4  also the best of the first few fits, growth by the shortfall, and realloc in place
 *
 * Every block has a header and a footer of one word, and links are pointers.
 */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

#ifndef STEP
#define STEP 3
#endif

#if MM_ALIGNMENT == 16
typedef uint64_t tag_t;
#else
typedef uint32_t tag_t;
#endif

struct links {
    char *next, *previous;
};

#define TAGS (2 * sizeof(tag_t))
#define MIN_BLOCK round_up(TAGS + (STEP == 1 ? 1 : sizeof(struct links)))

enum { CHUNK = 4096, CLASSES = STEP < 3 ? 1 : 16, FITS_TRIED = STEP < 4 ? 1 : 8 };

static char **heads;
static char *first_block;

static size_t round_up(size_t size)
{
    return (size + MM_ALIGNMENT - 1) / MM_ALIGNMENT * MM_ALIGNMENT;
}

static size_t size_of(char *block)
{
    return ((tag_t *)block)[-1] & ~(tag_t)1;
}

static bool is_free(char *block)
{
    return !(((tag_t *)block)[-1] & 1);
}

/* 0 if the block before is in use. */
static size_t free_bytes_before(char *block)
{
    tag_t footer = ((tag_t *)block)[-2];
    return footer & 1 ? 0 : footer;
}

static void set_tags(char *block, size_t size, bool used)
{
    ((tag_t *)block)[-1] = ((tag_t *)(block + size))[-2] = (tag_t)(size | used);
}

static struct links *links(char *block)
{
    return (struct links *)block;
}

static int class_of(size_t size)
{
    int class = 0;
    while (class < CLASSES - 1 && (size_t)32 << class < size)
        class ++;
    return class;
}

static void list(char *block)
{
    char **head = &heads[class_of(size_of(block))];
    if (STEP == 1)
        return;
    *links(block) = (struct links){*head, NULL};
    if (*head)
        links(*head)->previous = block;
    *head = block;
}

static void unlist(char *block)
{
    if (STEP == 1)
        return;
    struct links old = *links(block);
    *(old.previous ? &links(old.previous)->next : &heads[class_of(size_of(block))]) = old.next;
    if (old.next)
        links(old.next)->previous = old.previous;
}

static char *release(char *block, size_t size)
{
    size_t before = free_bytes_before(block);
    if (is_free(block + size)) {
        unlist(block + size);
        size += size_of(block + size);
    }
    if (before)
        unlist(block - before);
    set_tags(block - before, size + before, false);
    list(block - before);
    return block - before;
}

static char *heap_end(void)
{
    return (char *)mem_heap_hi() + 1;
}

static char *grow_heap(size_t size)
{
    char *block = mem_sbrk((mem_increment_t)size);
    if (block == (void *)-1)
        return NULL;
    ((tag_t *)(block + size))[-1] = 1;
    return release(block, size);
}

static char *find_in_heap(size_t size)
{
    for (char *block = first_block; size_of(block); block += size_of(block))
        if (is_free(block) && size_of(block) >= size)
            return block;
    return NULL;
}

static char *find_in_lists(size_t size)
{
    char *best = NULL;
    for (int class = class_of(size), fits = 0; class < CLASSES && !best; class ++)
        for (char *block = heads[class]; block && fits < FITS_TRIED; block = links(block)->next)
            if (size_of(block) >= size && (fits++ == 0 || size_of(block) < size_of(best)))
                best = block;
    return best;
}

/* Takes `size` of the `room` bytes at `block`, which is on no list. */
static char *place(char *block, size_t room, size_t size)
{
    bool splits = room - size >= MIN_BLOCK;
    set_tags(block, splits ? size : room, true);
    if (splits)
        release(block + size, room - size);
    return block;
}

static size_t block_size_for(size_t request)
{
    return request + TAGS < MIN_BLOCK ? MIN_BLOCK : round_up(request + TAGS);
}

mm_init_result_t mm_init(void)
{
    size_t size = round_up(CLASSES * sizeof *heads + TAGS);
    heads = mem_sbrk((mem_increment_t)size);
    if (heads == (void *)-1)
        return MM_INIT_FAILED;
    memset(heads, 0, size);
    first_block = heap_end();
    ((tag_t *)first_block)[-2] = ((tag_t *)first_block)[-1] = 1;
    return MM_INIT_OK;
}

void *mm_malloc(size_t request)
{
    if (request == 0)
        return NULL;
    size_t size = block_size_for(request);
    char *block = STEP == 1 ? find_in_heap(size) : find_in_lists(size);
    if (!block && STEP == 4)
        block = grow_heap(size - free_bytes_before(heap_end()));
    else if (!block)
        block = grow_heap(size > CHUNK ? size : CHUNK);
    if (!block)
        return NULL;
    unlist(block);
    return place(block, size_of(block), size);
}

void mm_free(void *ptr)
{
    if (ptr)
        release(ptr, size_of(ptr));
}

static bool resize_in_place(char *block, size_t size)
{
    char *next = block + size_of(block);
    size_t room = size_of(block) + (is_free(next) ? size_of(next) : 0);
    if (room < size)
        return false;
    if (is_free(next))
        unlist(next);
    return place(block, room, size);
}

void *mm_realloc(void *ptr, size_t request)
{
    if (STEP == 4 && ptr && request > 0 && resize_in_place(ptr, block_size_for(request)))
        return ptr;

    void *moved = mm_malloc(request);
    if (moved && ptr)
        memcpy(moved, ptr, request < size_of(ptr) - TAGS ? request : size_of(ptr) - TAGS);
    if (moved || request == 0)
        mm_free(ptr);
    return moved;
}
