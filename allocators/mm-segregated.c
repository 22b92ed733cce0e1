/*
 * Segregated free lists. They improve on mm-explicit.c in three ways:
 *
 *  - There is a list for each class of sizes, and a bit for each list that is not empty, so a
 *    search goes straight to blocks that are about right.
 *  - No heap exceeds 4 GiB, so tags take 4 bytes and links are 4-byte offsets from the heap's
 *    start. That halves the smallest block.
 *  - realloc resizes a block where it stands, when the space after it allows.
 *
 * Allocated:   | header : 4 | payload ...                                   |
 * Free:        | header : 4 | next : 4 | prev : 4 | unused ... | footer : 4 |
 *                           ^ aligned
 *
 * A header:    the whole block's size | AFTER_FREE | ALLOCATED
 *
 * The heap:    | heads of the lists | prologue | block | block | ... | block | epilogue |
 *                 |      |                       ^       ^             ^
 *                 |      +-----------------------|-------+             |
 *                 +------------------------------+ <-----------------> +
 *
 * The heads live in the heap because the rules allow no global arrays. No block is at offset 0,
 * so 0 ends a list. The prologue and the epilogue are lone headers of size 0.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

/* The policy picks among the blocks of one class. FIT=address keeps each list in that order. */
#ifndef MM_FIT
#define MM_FIT MM_FIT_BEST
#endif
#if MM_FIT == MM_FIT_NEXT
#error "Size classes leave a rover nothing to skip. Choose FIT=first, FIT=best or FIT=address."
#endif

typedef uint32_t tag_t;
typedef uint32_t offset_t;

struct block {
    tag_t header;
    offset_t next; /* the links exist only while the block is free */
    offset_t prev;
};

#define NONE ((offset_t)0)

#define ALLOCATED ((tag_t)1)
#define AFTER_FREE ((tag_t)2)
#define FLAGS (ALLOCATED | AFTER_FREE)

#define MIN_BLOCK (sizeof(struct block) + sizeof(tag_t))

/* A block's size must fit a tag, and mem_sbrk may take an int. */
#define MAX_REQUEST (UINT32_MAX - 2 * MIN_BLOCK)
#define MAX_STEP ((size_t)1 << 30)

/*
 * Small sizes are the common ones, and get a class each. From EXACT_LIMIT up, each doubling is cut
 * in two, and the last class takes whatever is left. More classes would sort better, but a heap
 * of a few KB feels every head.
 */
#define CLASSES 30
#define EXACT_LIMIT ((size_t)128)
#define EXACT_CLASSES ((unsigned)((EXACT_LIMIT - MIN_BLOCK) / MM_ALIGNMENT))
#define LAST_CLASS (CLASSES - 1)

/* A list may be long, and full of blocks that are just too small. A search tries this many. */
#define SEARCH_LIMIT 12

struct heap {
    offset_t heads[CLASSES];
    tag_t prologue;
    tag_t first_header; /* the epilogue, while there are no blocks */
};

_Static_assert(sizeof(struct heap) % MM_ALIGNMENT == 0, "the first payload is aligned");
_Static_assert(MIN_BLOCK % MM_ALIGNMENT == 0, "every block's size is aligned");
_Static_assert(CLASSES < 32, "each class has a bit in stocked_classes");

static struct heap *heap;
static struct block *epilogue;
static uint32_t stocked_classes; /* bit n is set when list n is not empty */

/* For the checker. Without footers, nothing else shows that a header has swallowed a neighbour. */
static size_t allocated_blocks;

static inline struct block *block_at(offset_t offset)
{
    return (struct block *)((char *)heap + offset);
}

static inline offset_t offset_of(const struct block *block)
{
    return (offset_t)((uintptr_t)block - (uintptr_t)heap);
}

static inline size_t size_of(const struct block *block)
{
    return block->header & ~FLAGS;
}

static inline bool is_free(const struct block *block)
{
    return !(block->header & ALLOCATED);
}

static inline bool is_after_free(const struct block *block)
{
    return block->header & AFTER_FREE;
}

static inline struct block *block_beyond(struct block *block, size_t bytes)
{
    return (struct block *)((char *)block + bytes);
}

static inline struct block *block_after(struct block *block)
{
    return block_beyond(block, size_of(block));
}

static inline tag_t *footer_before(struct block *block)
{
    return (tag_t *)block - 1;
}

/* Only if that block is free, since otherwise it has no footer. */
static inline struct block *block_before(struct block *block)
{
    return (struct block *)((char *)block - *footer_before(block));
}

static inline void *payload_of(struct block *block)
{
    return (tag_t *)block + 1;
}

static inline struct block *block_of(void *payload)
{
    return (struct block *)((tag_t *)payload - 1);
}

static inline size_t block_size_for(size_t request)
{
    size_t size = (request + sizeof(tag_t) + MM_ALIGNMENT - 1) / MM_ALIGNMENT * MM_ALIGNMENT;
    return size < MIN_BLOCK ? MIN_BLOCK : size;
}

static inline unsigned highest_bit(size_t size)
{
    return 31 - (unsigned)__builtin_clz((uint32_t)size);
}

static inline unsigned class_of(size_t size)
{
    if (size < EXACT_LIMIT)
        return (unsigned)((size - MIN_BLOCK) / MM_ALIGNMENT);

    unsigned doublings = highest_bit(size) - highest_bit(EXACT_LIMIT);
    unsigned upper_half = (size >> (highest_bit(size) - 1)) & 1;
    unsigned size_class = EXACT_CLASSES + 2 * doublings + upper_half;
    return size_class < LAST_CLASS ? size_class : LAST_CLASS;
}

static inline void link_block(struct block *block, unsigned size_class)
{
    offset_t prev = NONE;
    offset_t *link = &heap->heads[size_class];
#if MM_FIT == MM_FIT_ADDRESS
    while (*link != NONE && *link < offset_of(block)) {
        prev = *link;
        link = &block_at(prev)->next;
    }
#endif
    block->prev = prev;
    block->next = *link;
    if (block->next != NONE)
        block_at(block->next)->prev = offset_of(block);
    *link = offset_of(block);
    stocked_classes |= 1U << size_class;
}

static inline void unlink_block(const struct block *block)
{
    if (block->next != NONE)
        block_at(block->next)->prev = block->prev;
    if (block->prev != NONE) {
        block_at(block->prev)->next = block->next;
        return;
    }
    unsigned size_class = class_of(size_of(block));
    heap->heads[size_class] = block->next;
    if (block->next == NONE)
        stocked_classes &= ~(1U << size_class);
}

/* Makes a free block of `size` bytes that lie between two allocated blocks. */
static inline void add_free_block(struct block *block, size_t size)
{
    struct block *after = block_beyond(block, size);

    block->header = (tag_t)size;
    *footer_before(after) = (tag_t)size;
    after->header |= AFTER_FREE;
    link_block(block, class_of(size));
}

/* Frees `block`, merged with whichever neighbours are free. */
static inline void release(struct block *block)
{
    struct block *after = block_after(block);
    size_t size = size_of(block);

    if (is_free(after)) {
        unlink_block(after);
        size += size_of(after);
    }
    if (is_after_free(block)) {
        block = block_before(block);
        unlink_block(block);
        size += size_of(block);
    }
    add_free_block(block, size);
}

/* Of `room` unlisted bytes at `block`, allocates `size`, and frees the rest if that is a block. */
static inline void carve(struct block *block, size_t room, size_t size)
{
    if (room - size < MIN_BLOCK) {
        size = room;
        block_beyond(block, room)->header &= ~AFTER_FREE;
    } else {
        add_free_block(block_beyond(block, size), room - size);
    }
    block->header = (tag_t)size | (block->header & AFTER_FREE) | ALLOCATED;
}

/* The policy's choice among the first `limit` blocks of a list, or NULL if none of them fits. */
static inline struct block *search_class(unsigned size_class, size_t size, size_t limit)
{
    struct block *best = NULL;

    for (offset_t at = heap->heads[size_class]; at != NONE && limit > 0; limit--) {
        struct block *block = block_at(at);
        if (size_of(block) >= size && (!best || size_of(block) < size_of(best))) {
            best = block;
            if (MM_FIT != MM_FIT_BEST || size_of(best) == size || size_class < EXACT_CLASSES)
                break;
        }
        at = block->next;
    }
    return best;
}

/* In the request's own class a block may be too small. In any class above, all of them fit. */
static inline struct block *find_fit(size_t size)
{
    unsigned size_class = class_of(size);
    struct block *block =
        search_class(size_class, size, size_class == LAST_CLASS ? SIZE_MAX : SEARCH_LIMIT);
    uint32_t above = stocked_classes >> (size_class + 1);

    if (block || above == 0)
        return block;
    return search_class(size_class + 1 + (unsigned)__builtin_ctz(above), size, SEARCH_LIMIT);
}

/* The free block that ends the heap; or the epilogue, whose size is 0, if there is none. */
static inline struct block *free_tail(void)
{
    return is_after_free(epilogue) ? block_before(epilogue) : epilogue;
}

/* Extends the heap until it ends in a free block of `size` bytes. It is sound after each step. */
static bool grow_tail_to(size_t size)
{
    while (size_of(free_tail()) < size) {
        size_t missing = size - size_of(free_tail());
        size_t step = missing < MAX_STEP ? missing : MAX_STEP;
        if (mem_sbrk((mem_increment_t)step) == (void *)-1)
            return false;

        struct block *added = epilogue;
        added->header |= (tag_t)step;
        epilogue = block_after(added);
        epilogue->header = ALLOCATED;
        release(added);
    }
    return true;
}

/* When the heap can grow no more, the blocks that find_fit had no time for are worth a look. */
static struct block *grow_to_fit(size_t size)
{
    return grow_tail_to(size) ? free_tail() : search_class(class_of(size), size, SIZE_MAX);
}

/* Uses the free block after this one, if any, and new memory if the heap ends there. */
static bool resize_in_place(struct block *block, size_t size)
{
    struct block *after = block_after(block);
    size_t room = size_of(block);

    if (size > room && after == free_tail())
        (void)grow_tail_to(size - room < MIN_BLOCK ? MIN_BLOCK : size - room);
    if (is_free(after))
        room += size_of(after);
    if (room < size)
        return false;
    if (is_free(after))
        unlink_block(after);
    carve(block, room, size);
    return true;
}

mm_init_result_t mm_init(void)
{
    heap = mem_sbrk(sizeof *heap);
    if (heap == (void *)-1)
        return MM_INIT_FAILED;

    *heap = (struct heap){.prologue = ALLOCATED, .first_header = ALLOCATED};
    epilogue = block_of(heap + 1);
    stocked_classes = 0;
    allocated_blocks = 0;
    return MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    if (size > MAX_REQUEST)
        return NULL;

    size_t block_size = block_size_for(size);
    struct block *block = find_fit(block_size);
    if (!block)
        block = grow_to_fit(block_size);
    if (!block)
        return NULL;
    unlink_block(block);
    carve(block, size_of(block), block_size);
    allocated_blocks++;
    return payload_of(block);
}

void mm_free(void *ptr)
{
    if (!ptr)
        return;
    release(block_of(ptr));
    allocated_blocks--;
}

void *mm_realloc(void *ptr, size_t size)
{
    if (!ptr)
        return mm_malloc(size);
    if (size == 0) {
        mm_free(ptr);
        return NULL;
    }
    if (size <= MAX_REQUEST && resize_in_place(block_of(ptr), block_size_for(size)))
        return ptr;

    /* Shrinking always works in place, so the whole of the old payload is wanted. */
    void *moved = mm_malloc(size);
    if (moved) {
        memcpy(moved, ptr, size_of(block_of(ptr)) - sizeof(tag_t));
        mm_free(ptr);
    }
    return moved;
}

void *mm_calloc(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    void *payload = mm_malloc(bytes);
    return payload ? memset(payload, 0, bytes) : NULL;
}

/*
 * The heap checker. Walking the heap enters each free block in a ledger, and walking the lists
 * strikes each one out, so the ledger must end empty. No size or link is followed unchecked.
 */

struct ledger {
    size_t free_blocks;
    uint64_t offset_sum; /* tells apart two sets of blocks that are equal only in number */
};

static void expect(bool truth, int lineno, const void *where, const char *problem)
{
    if (!truth) {
        size_t offset = (uintptr_t)where - (uintptr_t)mem_heap_lo();
        fprintf(stderr, "mm_checkheap(%d): at heap+%#zx, %s\n", lineno, offset, problem);
        exit(1);
    }
}

static void check_ends(int lineno)
{
    expect(heap == mem_heap_lo(), lineno, heap, "the pointer to the heap has moved");
    expect(epilogue == block_of((char *)mem_heap_hi() + 1), lineno, epilogue,
           "the pointer to the epilogue is not at the end of the heap");
    expect(heap->prologue == ALLOCATED, lineno, &heap->prologue, "the prologue is damaged");
    expect(!(heap->first_header & AFTER_FREE), lineno, &heap->first_header,
           "the first header takes the prologue for a free block");
    expect((epilogue->header & ~AFTER_FREE) == ALLOCATED, lineno, epilogue,
           "the epilogue is damaged");
}

static void check_block(int lineno, struct block *block)
{
    size_t size = size_of(block);

    expect(size >= MIN_BLOCK, lineno, block, "a block is below the minimum size");
    expect(size % MM_ALIGNMENT == 0, lineno, block, "a block's size is not aligned");
    expect(size <= offset_of(epilogue) - offset_of(block), lineno, block,
           "a block runs past the end of the heap");

    struct block *after = block_after(block);
    expect(is_after_free(after) == is_free(block), lineno, block,
           "the next header's AFTER_FREE bit is wrong about this block");
    if (is_free(block)) {
        expect(*footer_before(after) == size, lineno, block, "header and footer disagree");
        expect(!is_free(after), lineno, block, "two free blocks are side by side");
    }
}

static void check_blocks(int lineno, struct ledger *ledger)
{
    size_t allocated = 0;

    for (struct block *block = block_of(heap + 1); block != epilogue; block = block_after(block)) {
        check_block(lineno, block);
        if (is_free(block)) {
            ledger->free_blocks++;
            ledger->offset_sum += offset_of(block);
        } else {
            allocated++;
        }
    }
    expect(allocated == allocated_blocks, lineno, epilogue,
           "the walk has not met as many allocated blocks as were handed out");
}

static struct block *follow_link(int lineno, const offset_t *link)
{
    expect(*link >= offsetof(struct heap, first_header) && *link <= offset_of(epilogue) - MIN_BLOCK,
           lineno, link, "a link leads outside the heap's blocks");
    expect((*link + sizeof(tag_t)) % MM_ALIGNMENT == 0, lineno, link, "a link is not aligned");
    return block_at(*link);
}

/* A cycle cannot trap this loop: the block that closes it would need two different prev links. */
static void check_list(int lineno, unsigned size_class, struct ledger *ledger)
{
    offset_t prev = NONE;

    for (const offset_t *link = &heap->heads[size_class]; *link != NONE;
         link = &block_at(prev)->next) {
        const struct block *block = follow_link(lineno, link);
        expect(block->prev == prev, lineno, block, "next and prev links disagree");
        expect(is_free(block), lineno, block, "an allocated block is on a free list");
        expect(class_of(size_of(block)) == size_class, lineno, block,
               "a block is in the wrong class");
        expect(MM_FIT != MM_FIT_ADDRESS || prev < *link, lineno, block,
               "a list is not in address order");
        ledger->free_blocks--;
        ledger->offset_sum -= *link;
        prev = *link;
    }
}

mm_check_result_t mm_checkheap(int lineno)
{
    struct ledger ledger = {0, 0};
    uint32_t stocked = 0;

    check_ends(lineno);
    check_blocks(lineno, &ledger);
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        check_list(lineno, size_class, &ledger);
        if (heap->heads[size_class] != NONE)
            stocked |= 1U << size_class;
    }
    expect(ledger.free_blocks == 0 && ledger.offset_sum == 0, lineno, heap,
           "the lists do not hold exactly the heap's free blocks");
    expect(stocked == stocked_classes, lineno, heap, "stocked_classes disagrees with the heads");
    return MM_HEAP_SOUND;
}
