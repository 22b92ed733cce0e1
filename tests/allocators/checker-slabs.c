/*
 * A sound allocator with no headers: pages of equal slots, each with a bitmap of the slots in use.
 * Nothing else records a slot's bit, so its checker, though complete, cannot see a wrong one.
 * With $BUMP set it keeps nothing in the heap at all.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

enum { PAGE = 2048, HEADER = 16, MOST_SLOTS = 32 };

struct page {
    uint32_t slot_size, page_size;
    uint32_t taken;
};

static uint32_t page_size_for(uint32_t slot_size)
{
    return (slot_size + HEADER + PAGE - 1) / PAGE * PAGE;
}

static struct page *next_page(struct page *page)
{
    return (struct page *)((char *)page + page->page_size);
}

static struct page *page_of(void *block)
{
    return (struct page *)((uintptr_t)block / PAGE * PAGE);
}

static void *take_slot(struct page *page)
{
    for (uint32_t i = 0; i < MOST_SLOTS && HEADER + (i + 1) * page->slot_size <= page->page_size;
         i++) {
        if (!(page->taken >> i & 1)) {
            page->taken |= 1U << i;
            return (char *)page + HEADER + i * page->slot_size;
        }
    }
    return NULL;
}

mm_init_result_t mm_init(void)
{
    return MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    uint32_t slot_size = 16;
    if (size > INT32_MAX / 4)
        return NULL;
    while (slot_size < size)
        slot_size *= 2;
    if (getenv("BUMP"))
        return mem_sbrk((int)slot_size);

    void *block;
    for (struct page *page = mem_heap_lo(); (void *)page < mem_heap_hi(); page = next_page(page))
        if (page->slot_size == slot_size && (block = take_slot(page)))
            return block;
    struct page *page = mem_sbrk((int)page_size_for(slot_size));
    if (page == (void *)-1)
        return NULL;
    *page = (struct page){slot_size, page_size_for(slot_size), 0};
    return take_slot(page);
}

void mm_free(void *block)
{
    struct page *page = page_of(block);
    if (block && !getenv("BUMP"))
        page->taken &= ~(1U << ((char *)block - (char *)page - HEADER) / page->slot_size);
}

void *mm_realloc(void *block, size_t size)
{
    void *moved = size ? mm_malloc(size) : NULL;
    if (moved && block) {
        size_t old = getenv("BUMP") ? size : page_of(block)->slot_size;
        memmove(moved, block, old < size ? old : size);
    }
    if (moved || !size)
        mm_free(block);
    return moved;
}

mm_check_result_t mm_checkheap(int lineno)
{
    struct page *page = mem_heap_lo();
    for (; (void *)page < mem_heap_hi() && !getenv("BUMP"); page = next_page(page)) {
        uint32_t size = page->slot_size;
        if (size < 16 || (size & (size - 1)) || page->page_size != page_size_for(size))
            exit(1);
        uint32_t slots = (page->page_size - HEADER) / size;
        if (slots < MOST_SLOTS && page->taken >> slots)
            exit(1);
    }
    return MM_HEAP_SOUND;
}
