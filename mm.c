/*
 * An allocator that is both tight and quick: best fit and boundary tags, with short cuts for the
 * requests that programs make most. docs/mm.md has the measurements.
 *
 *            0      FIRST_BINS   FIRST_BLOCK                                   top      end
 *   heap     | null | first bins | block | block | run | block | nursery | ... | unused |
 *
 *   in use   | tag | payload                               |   tag: size, FREE, PREV_FREE
 *   free     | tag | next | prev |                  | size |   in the bin for its size
 *   run      | tag | slot | slot | slot | ... | struct run |   whole pages; slots have no tags
 *
 * Tags and links take 4 bytes. A block is named by its payload's offset from the start of the
 * heap, and 0 is null. The file builds up in layers:
 *
 *   1. Bins hold the free blocks, merged with their neighbours. The top is used last.
 *   2. Freeing only pushes a block on a list, where it still looks in use. Small ones wait on a
 *      quick list for the next request of their size, and are merged if that may save growing
 *      the heap. The others are pending, and are merged before the next search. If the heap
 *      grows though much of it is free, most quick lists close for a time.
 *   3. Small blocks are cut in turn from one nursery, so they do not scatter among large ones.
 *   4. Where a tag would cost a whole granule, a popular size gets runs of bare slots. A page map
 *      tells slots from blocks, so no payload is ever taken for a tag.
 *
 * The tables for all this are ordinary blocks, made once the heap is large enough to afford them.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

/* The common paths are quick because they save no registers: they leave rare work to others. */
#define IN_LINE inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)

typedef uint32_t offset_t;

enum {
    WORD = sizeof(offset_t),
    GRANULE = MM_ALIGNMENT, /* every size is a multiple of this */
    MIN_BINNED = 4 * WORD,  /* a smaller free block has no room for links, and waits to be merged */

    FIRST_BINS = 2 * WORD,
    FIRST_BLOCK = 64, /* all that an empty heap costs */
    FIRST_BIN_COUNT = (FIRST_BLOCK - WORD - FIRST_BINS) / WORD,
    BIN_COUNT = 64, /* a bit each in one word */

    PAGE = 512,
    CLASS_BITS = 5, /* of a byte in the page map; the others hop towards the run's start */
    MAX_CLASSES = 1 << CLASS_BITS,
    MAX_HOP = UINT8_MAX >> CLASS_BITS,
    MAX_RUN_PAGES = 16,
};

enum { FREE = 1, PREV_FREE = 2 };

/* Policy. A SHARE of n is an nth of the heap, so that no short cut wastes much of a small one. */
enum {
    CANDIDATES = 6,       /* blocks tried in a bin: more hardly improve the fit */
    WIDE_CANDIDATES = 64, /* in the last bin, whose sizes are far apart */
    CROWD = 4,            /* blocks in the last bin that make more bins worth having */
    GROWTH_SHARE = 512,   /* the heap grows by at least this, to call mem_sbrk less often */
    MIN_GROWTH = 64,      /* plus this, so that the same is true of a tiny heap */
    BUFFER_SHARE = 16,    /* a hole for a block this large is worth keeping whole */
    DETOUR_PART = 3,      /* at the risk of wasting this part of it */
    MIN_GREAT = 512,      /* a smaller block needs no special care, however small the heap */
};

enum {
    CACHE_SHARE = 64, /* tagged blocks that may stay on quick lists while the heap grows */
    SLOT_SHARE = 32,  /* slots likewise: more, since a flush seldom empties a run */
    MIN_CACHE = 1024, /* added to both, or a small heap would do little but flush */
    BIG_SHARE = 12,   /* before growing by this much, always flush: one block may part two holes */
    HOLE_SHARE = 64,  /* with more than this in the bins, filling holes beats starting runs */
};

enum {
    FRAGMENT_SHARE = 8,    /* growing with this much in the bins shows that quick lists do harm */
    ALWAYS_OPEN = 48,      /* but blocks this small are too common to go without */
    MAINSTAY_SHARE = 16,   /* and a class with this much in slots would lose more to tags */
    HEALED_SHARE = 64,     /* with less than this in the bins, the trouble is over */
    CLOSED_REVIEWS = 4096, /* long, since opening too soon costs growth that cannot be undone */
};

enum {
    NURSERY_SHARE = 64, /* a larger nursery parts sizes better, but its unused end costs more */
    DEMAND_PART = 64,   /* the most, of the demand so far: a short program does better without */
    MIN_NURSERY = 192,  /* a smaller one takes longer to open than it saves */
    HOLE_NURSERY = 512, /* the least in a hole, where it costs no growth */
    ALWAYS_SMALL = 48,  /* these use the nursery even in a heap with nothing larger */
    MAX_HASTY = 256,    /* larger blocks deserve a search for the best fit first */
    BATCH = 8,          /* cut together, so that a quick list is predictably not empty */
    BATCH_SHARE = 256,  /* the most for a batch, which may never be used */
};

enum {
    TABLE_SHARE = 128,  /* the most for the table of classes, and for that of bins */
    MIN_CLASSES = 4,    /* fewer would catch too few requests to pay for their table */
    REVIEW_PERIOD = 61, /* misses between reviews of the tables: prime, to follow no rhythm */
};

enum {
    SLACK_PART = 64,   /* a growing block gets this part to spare, so small steps are free */
    STEP_PART = 128,   /* and the heap grows under it by this part, or it would have none */
    SLIDE_PART = 16,   /* a shorter slide of the last block does not pay for the copy */
    CUSHION_PART = 64, /* the last block keeps this part free below, lest others land on top */
    MIN_CUSHION = 320, /* and this much more, for the same reason */
    GREAT_SHARE = 4,   /* moving a block this large would cost the heap dear */
};

#define MAX_REQUEST (UINT32_MAX - 2 * GRANULE)
#define MAX_INCREMENT ((uint32_t)INT32_MAX & -GRANULE) /* mem_sbrk may take an int */

/* A list's head is a lone `next`, so the first node's `prev` can point at it like any other. */
struct links {
    offset_t next;
    offset_t prev;
};

/* The end of a run. It is on its class's list exactly when it has free slots. */
struct run {
    struct links links;
    uint16_t first_free; /* from the run's start; the others follow through `next` */
    uint16_t free_count; /* not counting those on a quick list */
};

enum kind { TAGGED, SLOT };

/* Class n serves the requests that take n + 1 granules with a tag. Some fit n without one. */
struct size_class {
    offset_t quick[2]; /* by kind */
    offset_t runs;
    uint16_t slot_size;  /* n granules once the class has runs, and 0 until then */
    uint16_t popularity; /* roughly how many slots it has, or would have */
};

/* The rules allow 128 bytes of globals, so some fields are narrow. */
static struct {
    char *base;
    offset_t top; /* where a new last block would go; the block before it is never free */
    offset_t end;

    uint64_t filled_bins; /* a bit for each bin that is not empty */
    offset_t bins;
    uint32_t last_bin; /* takes every size that has no bin of its own */
    uint32_t binned_bytes;

    offset_t pending;
    uint32_t pending_count; /* only so that the checker can tell if the list is cut short */

    uint32_t page_count; /* one more entry, always 0, stands for all later pages */
    uint8_t *page_map;   /* 0 for a page outside any run */

    struct size_class *classes;
    size_t quick_limit; /* the least request that has no open class */
    uint32_t cached[2]; /* by kind: the sum of n + 1 over all that is on quick lists */
    uint16_t class_count;
    uint16_t open_classes; /* the others are closed while the heap is fragmented */
    int32_t until_review;
    uint16_t until_reopening; /* in reviews */

    uint16_t hasty_limit; /* sizes up to this try the nursery before the bins */
    offset_t nursery;     /* a block in use, unless its room is 0 */
    uint32_t nursery_room;
    uint32_t typical_size; /* a moving average of the sizes that needed a search */
    uint32_t demand; /* the bytes of all nurseries, and MAX_HASTY for each block from the top */

    uint32_t buffer_size;   /* of the last request that was a large share of the heap */
    uint32_t detour_bytes;  /* how much more may go to the top to keep a hole of that size whole */
    offset_t stretched_top; /* where realloc last pushed the top */
} heap;

_Static_assert(FIRST_BLOCK % GRANULE == 0 && PAGE % GRANULE == 0, "payloads are aligned");
_Static_assert((MAX_CLASSES - 1) * GRANULE + sizeof(struct run) + WORD <= PAGE, "a slot fits");

static inline uint32_t smaller(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static inline uint32_t whole_granules(uint32_t bytes)
{
    return bytes & -GRANULE;
}

/* The size of the least block that holds `request` bytes and a tag. */
static inline uint32_t size_for(uint32_t request)
{
    return whole_granules(request + WORD + GRANULE - 1);
}

static inline void *at(offset_t offset)
{
    return heap.base + offset;
}

static inline offset_t offset_of(const void *address)
{
    return (offset_t)((const char *)address - heap.base);
}

static inline uint32_t *tag(offset_t block)
{
    return (uint32_t *)at(block) - 1;
}

static inline uint32_t size_of(offset_t block)
{
    return *tag(block) & ~(uint32_t)(FREE | PREV_FREE);
}

/* The size of the block before this one, if that is free. */
static inline uint32_t *footer_before(offset_t block)
{
    return tag(block) - 1;
}

static inline offset_t *next(offset_t node)
{
    return at(node);
}

/* The heap's second word is the `prev` of null. Nothing reads it; it saves lists a test. */
static inline offset_t *prev(offset_t node)
{
    return next(node) + 1;
}

static inline void list_insert(offset_t head, offset_t node)
{
    offset_t first = *next(head);
    *next(node) = first;
    *prev(first) = node;
    *prev(node) = head;
    *next(head) = node;
}

/* Returns the links that the node had. */
static inline struct links list_remove(offset_t node)
{
    struct links links = {*next(node), *prev(node)};
    *next(links.prev) = links.next;
    *prev(links.next) = links.prev;
    return links;
}

/* A bin for each size below 8 granules, then four for each doubling. */
static inline uint32_t bin_for(uint32_t size)
{
    uint32_t granules = size / GRANULE;
    uint32_t doublings = (31 ^ __builtin_clz(granules | 4)) - 2;
    return smaller(4 * doublings + (granules >> doublings) - 1, heap.last_bin);
}

static inline offset_t bin_head(uint32_t bin)
{
    return heap.bins + bin * WORD;
}

static inline bool is_binned(uint32_t size)
{
    return GRANULE >= MIN_BINNED || size >= MIN_BINNED;
}

static IN_LINE void bin_insert(offset_t block, uint32_t size)
{
    if (!is_binned(size))
        return;
    uint32_t bin = bin_for(size);
    list_insert(bin_head(bin), block);
    heap.filled_bins |= (uint64_t)1 << bin;
    heap.binned_bytes += size;
}

static IN_LINE void bin_remove(offset_t block, uint32_t size)
{
    if (!is_binned(size))
        return;
    struct links links = list_remove(block);
    uint32_t bin = (links.prev - heap.bins) / WORD; /* in range only if `prev` is a head */
    bool was_alone = (links.next == 0) & (bin <= heap.last_bin);
    heap.filled_bins ^= (uint64_t)was_alone << bin % BIN_COUNT;
    heap.binned_bytes -= size;
}

/* The tightest fit among a bin's first blocks, or 0. */
static IN_LINE offset_t best_in_bin(uint32_t bin, uint32_t size, uint32_t candidates)
{
    offset_t best = 0;
    offset_t block = *next(bin_head(bin));
    if (!*next(block)) /* the usual case, and quicker without the loop */
        return size_of(block) >= size ? block : 0;
    uint32_t least_excess = UINT32_MAX - size; /* that of a block too small wraps to above this */
    do {
        uint32_t excess = size_of(block) - size;
        best = excess < least_excess ? block : best;
        least_excess = smaller(excess, least_excess);
        block = *next(block);
    } while (block && least_excess && --candidates);
    return best;
}

/* A free block of at least this size, or 0. Any in a later bin than its own is large enough. */
static IN_LINE offset_t find_fit(uint32_t size, uint32_t bin, uint32_t candidates)
{
    uint64_t filled = heap.filled_bins >> bin;
    if (filled & 1) {
        offset_t block = best_in_bin(
            bin, size, bin == heap.last_bin ? larger(candidates, WIDE_CANDIDATES) : candidates);
        if (block)
            return block;
        filled--;
    }
    return filled ? best_in_bin(bin + __builtin_ctzll(filled), size, candidates) : 0;
}

static IN_LINE void make_free(offset_t block, uint32_t size)
{
    *tag(block) = size | FREE;
    *footer_before(block + size) = size;
    bin_insert(block, size);
}

/* Frees a block in earnest, merging it with free neighbours or the top. */
static IN_LINE void merge(offset_t block)
{
    offset_t after = block + size_of(block);
    if (*tag(block) & PREV_FREE) {
        uint32_t size = *footer_before(block);
        block -= size;
        bin_remove(block, size);
    }
    if (after == heap.top) {
        heap.top = block;
        return;
    }
    if (*tag(after) & FREE) {
        uint32_t size = size_of(after);
        bin_remove(after, size);
        after += size;
    } else {
        *tag(after) |= PREV_FREE;
    }
    make_free(block, after - block);
}

/* The same, for paths that are too rare to have their own copy. */
static OUT_OF_LINE void release(offset_t block)
{
    merge(block);
}

/* Cuts a block in use in two, and returns the second. */
static inline offset_t split(offset_t block, uint32_t size)
{
    uint32_t rest = size_of(block) - size;
    *tag(block) -= rest;
    *tag(block + size) = rest;
    return block + size;
}

static inline uint32_t top_room(void)
{
    return heap.end - heap.top;
}

/* A space is a free block or the top. */
static inline uint32_t room_in(offset_t space)
{
    return space == heap.top ? top_room() : size_of(space);
}

static IN_LINE void *claim_top(uint32_t size)
{
    offset_t block = heap.top;
    heap.top += size;
    *tag(block) = size;
    return at(block);
}

static IN_LINE void *claim_free(offset_t block, uint32_t size)
{
    uint32_t room = size_of(block);
    bin_remove(block, room);
    if (room > size)
        make_free(block + size, room - size);
    else
        *tag(block + size) &= ~(uint32_t)PREV_FREE;
    *tag(block) = size;
    return at(block);
}

/* Makes the first `size` bytes of a space a block in use. */
static OUT_OF_LINE void *claim(offset_t space, uint32_t size)
{
    return space == heap.top ? claim_top(size) : claim_free(space, size);
}

static IN_LINE bool grow_top_to(uint32_t room)
{
    if (RARELY(room > UINT32_MAX - heap.top))
        return false;
    do {
        uint32_t increment = smaller(room - top_room(), MAX_INCREMENT);
        if (RARELY(mem_sbrk((mem_increment_t)increment) == (void *)-1))
            return false;
        heap.end += increment;
    } while (RARELY(top_room() < room));
    return true;
}

/* Gives the top at least this much room, unless memory has run out. */
static IN_LINE bool reserve_in_steps(uint32_t room, uint32_t least_step)
{
    uint32_t step = whole_granules(larger(least_step, heap.end / GROWTH_SHARE + MIN_GROWTH));
    return top_room() >= room || grow_top_to(larger(room, top_room() + step)) || grow_top_to(room);
}

static IN_LINE bool reserve(uint32_t room)
{
    return reserve_in_steps(room, 0);
}

static inline uint32_t page_entry(offset_t offset)
{
    return heap.page_map[smaller(offset / PAGE, heap.page_count)];
}

/* The class of a slot, or 0 for a tagged block. */
static inline uint32_t slot_class(offset_t block)
{
    return page_entry(block) % MAX_CLASSES;
}

/* The entry for a page of a run of class n. */
static inline uint8_t entry_for(uint32_t page, uint32_t n)
{
    return (uint8_t)(smaller(page, MAX_HOP) * MAX_CLASSES + n);
}

static inline offset_t run_start(offset_t inside)
{
    offset_t page = inside / PAGE;
    while (heap.page_map[page] >= MAX_CLASSES)
        page -= heap.page_map[page] / MAX_CLASSES;
    return page * PAGE;
}

/* The bytes of a run that are for slots. */
static inline uint32_t slot_room(offset_t start)
{
    return size_of(start) - WORD - sizeof(struct run);
}

static inline struct run *run_at(offset_t start)
{
    return at(start + slot_room(start));
}

static void dissolve_run(struct size_class *class, offset_t start)
{
    struct run *run = run_at(start);
    list_remove(offset_of(run));
    class->popularity -= smaller(class->popularity, run->free_count);
    memset(&heap.page_map[start / PAGE], 0, size_of(start) / PAGE);
    release(start);
}

static void return_slot(struct size_class *class, offset_t slot)
{
    offset_t start = run_start(slot);
    struct run *run = run_at(start);
    *next(slot) = run->free_count ? start + run->first_free : 0;
    run->first_free = (uint16_t)(slot - start);
    if (run->free_count++ == 0)
        list_insert(offset_of(&class->runs), offset_of(run));
    if ((run->free_count + 1u) * class->slot_size > slot_room(start))
        dissolve_run(class, start);
}

/* Quick lists and the pending list are stacks, linked through `next` alone. */
static inline void push(offset_t *stack, void *payload)
{
    offset_t block = offset_of(payload);
    *(offset_t *)payload = *stack;
    *stack = block;
}

static inline void *pop(offset_t *stack)
{
    offset_t *payload = at(*stack);
    *stack = *payload;
    return payload;
}

static IN_LINE void *take_quick(size_t n, size_t kind)
{
    heap.cached[kind] -= n + 1;
    return pop(&heap.classes[n].quick[kind]);
}

static IN_LINE void merge_pending(void)
{
    heap.pending_count = 0;
    while (heap.pending)
        merge(offset_of(pop(&heap.pending)));
}

static OUT_OF_LINE void flush_pending(void)
{
    merge_pending();
}

static void flush_tagged(void)
{
    for (uint32_t n = 0; heap.cached[TAGGED] > 0; n++) {
        struct size_class *class = &heap.classes[n];
        uint32_t count = 0;
        for (; class->quick[TAGGED]; count++)
            merge(offset_of(take_quick(n, TAGGED)));
        if (!class->slot_size)
            class->popularity -= smaller(class->popularity, count);
    }
}

static void flush_slots(void)
{
    for (uint32_t n = 0; heap.cached[SLOT] > 0; n++)
        while (heap.classes[n].quick[SLOT])
            return_slot(&heap.classes[n], offset_of(take_quick(n, SLOT)));
}

static inline void close_nursery(void)
{
    if (heap.nursery_room)
        release(heap.nursery);
    heap.nursery_room = 0;
}

static inline bool caches_over(enum kind kind, uint32_t share)
{
    return heap.cached[kind] > (heap.end / share + MIN_CACHE) / GRANULE;
}

/* Whether to merge what is cached before growing the heap by this much. */
static inline bool worth_flushing(uint32_t growth)
{
    return caches_over(TAGGED, CACHE_SHARE) || caches_over(SLOT, SLOT_SHARE) ||
           growth > heap.end / BIG_SHARE + MIN_CACHE;
}

static OUT_OF_LINE void flush(void)
{
    close_nursery();
    flush_tagged();
    if (caches_over(SLOT, SLOT_SHARE))
        flush_slots();
}

/* Memory has run out, so take no short cuts. */
static OUT_OF_LINE offset_t last_resort(uint32_t size)
{
    flush();
    flush_slots();
    offset_t block = find_fit(size, bin_for(size), UINT32_MAX);
    return block ? block : reserve(size) ? heap.top : 0;
}

static OUT_OF_LINE offset_t search_bins(uint32_t size)
{
    return find_fit(size, bin_for(size), CANDIDATES);
}

/* The least request that is too large for this many classes. */
static inline size_t limit_of(size_t class_count)
{
    return class_count ? class_count * GRANULE - WORD + 1 : 0;
}

static inline void open_up_to(uint32_t class_count)
{
    heap.open_classes = class_count;
    heap.quick_limit = limit_of(class_count);
}

/* Whether the bins have the bytes for a block that they cannot serve, and many more. */
static inline bool is_fragmented(uint32_t size)
{
    return heap.binned_bytes > heap.end / FRAGMENT_SHARE + MIN_CACHE &&
           size < heap.binned_bytes / 4;
}

static inline bool is_mainstay(const struct size_class *class)
{
    uint32_t bytes = class->popularity * class->slot_size;
    return bytes > heap.end / MAINSTAY_SHARE;
}

/* Quick lists refill each small gap at once, so the holes around it never join. Do without most. */
static OUT_OF_LINE void close_classes(void)
{
    uint32_t count = heap.open_classes;
    while (count * GRANULE > ALWAYS_OPEN && !is_mainstay(&heap.classes[count - 1]))
        count--;
    open_up_to(count);
    heap.until_reopening = CLOSED_REVIEWS;
}

/* If so, anything placed at the top will force that block to move. */
static inline bool last_is_growing(void)
{
    return heap.top == heap.stretched_top;
}

/* A space for a size that the bins could not serve, or 0. */
static IN_LINE offset_t make_space(uint32_t size)
{
    if (RARELY(last_is_growing() || (size > top_room() && worth_flushing(size - top_room())))) {
        flush();
        offset_t block = search_bins(size);
        if (block)
            return block;
    }
    if (RARELY(is_fragmented(size)) && size > top_room())
        close_classes();
    return reserve(size) ? heap.top : last_resort(size);
}

static IN_LINE void *cut_from_nursery(uint32_t size)
{
    offset_t block = heap.nursery;
    uint32_t rest = heap.nursery_room - size;
    heap.nursery += size;
    heap.nursery_room = rest;
    *tag(block) -= rest;
    if (USUALLY(rest))
        *tag(block + size) = rest;
    return at(block);
}

/* Small is relative: clearly below the typical size, and at least two to a nursery. */
static inline uint32_t small_limit(void)
{
    uint32_t most = larger(MAX_HASTY, heap.end / NURSERY_SHARE / 2);
    return larger(ALWAYS_SMALL, smaller(heap.typical_size / 8 * 5, most));
}

/* The average follows the last eight or so, to keep up as a program changes phase. */
static inline void note_size(uint32_t size)
{
    heap.typical_size += size / 8 - heap.typical_size / 8;
}

/* Makes a block in use the nursery. */
static inline void move_nursery(offset_t block, uint32_t size)
{
    close_nursery();
    heap.nursery = block;
    heap.nursery_room = size;
    heap.hasty_limit = smaller(small_limit(), MAX_HASTY);
}

/* A few typical blocks' worth already parts the small from the large; more only risks waste. */
static inline uint32_t nursery_size(void)
{
    uint32_t quarter = smaller(heap.typical_size + MAX_HASTY / 2, heap.end / NURSERY_SHARE / 4);
    return whole_granules(larger(smaller(4 * quarter, heap.demand / DEMAND_PART), MIN_NURSERY));
}

/* Starts a nursery in `space`, and cuts its first block. */
static OUT_OF_LINE void *open_nursery(offset_t space, uint32_t size)
{
    uint32_t room = larger(nursery_size(), space == heap.top ? size : larger(size, HOLE_NURSERY));
    if (space != heap.top || !reserve(room))
        room = smaller(room, room_in(space));
    claim(space, room);
    move_nursery(space, room);
    heap.demand += room;
    note_size(size);
    return cut_from_nursery(size);
}

static OUT_OF_LINE void *allocate_small(uint32_t size)
{
    if (size <= heap.nursery_room)
        return cut_from_nursery(size);
    close_nursery(); /* first, so that one next to the top is carried on without a gap */
    offset_t space = make_space(size);
    return space ? open_nursery(space, size) : NULL;
}

static OUT_OF_LINE void *allocate_by_growing(uint32_t size)
{
    offset_t space = make_space(size);
    if (USUALLY(space == heap.top))
        return claim_top(size);
    return space ? claim(space, size) : NULL;
}

static IN_LINE void *allocate_without_fit(uint32_t size)
{
    if (heap.demand >= DEMAND_PART * MIN_NURSERY && size <= small_limit())
        return allocate_small(size);
    note_size(size);
    heap.demand += MAX_HASTY;
    return size <= top_room() && !last_is_growing() ? claim_top(size) : allocate_by_growing(size);
}

/*
 * A buffer that has been asked for twice will likely be asked for again, and one small block in
 * its place would then make the heap grow by all of it. So others go to the top for a while.
 */
static inline void note_buffer(uint32_t size)
{
    if (size < heap.buffer_size && heap.detour_bytes)
        return;
    bool recurs = size == heap.buffer_size && size < heap.end; /* or it was refused */
    heap.detour_bytes = recurs ? size / DETOUR_PART : 0;
    heap.buffer_size = size;
}

/* For a hole that holds the buffer with too little to spare for a nursery. */
static OUT_OF_LINE void *allocate_beside_buffer(offset_t hole, uint32_t size)
{
    if (size_of(hole) - size >= heap.buffer_size || last_is_growing() || !reserve(size))
        return claim(hole, size);
    heap.detour_bytes -= size;
    return claim_top(size);
}

static OUT_OF_LINE void *allocate_from_bins(uint32_t size, uint32_t bin)
{
    offset_t block = find_fit(size, bin, CANDIDATES);
    if (!block)
        return allocate_without_fit(size);
    if (RARELY(size <= heap.detour_bytes &&
               size_of(block) - heap.buffer_size < size + HOLE_NURSERY))
        return allocate_beside_buffer(block, size);
    if (size <= MAX_HASTY && size_of(block) >= size + MIN_NURSERY && size <= small_limit())
        return open_nursery(block, size);
    note_size(size);
    return claim_free(block, size);
}

/* Nothing is pending, so the bins tell the truth. */
static IN_LINE void *allocate_merged(uint32_t size)
{
    uint32_t bin = bin_for(size);
    return heap.filled_bins >> bin ? allocate_from_bins(size, bin) : allocate_without_fit(size);
}

static OUT_OF_LINE void *allocate_after_merging(uint32_t size)
{
    merge_pending();
    return allocate_merged(size);
}

/* A tagged block of exactly this size, from anywhere but a quick list; or NULL. */
static IN_LINE void *allocate(uint32_t size)
{
    if (size <= heap.hasty_limit && size <= heap.nursery_room)
        return cut_from_nursery(size);
    if (!heap.pending)
        return allocate_merged(size);
    if (size_of(heap.pending) != size)
        return allocate_after_merging(size);
    heap.pending_count--;
    return pop(&heap.pending);
}

/* Moves a table into a larger block, and zeroes the new part. */
static void *move_table(char *to, void *from, uint32_t old_bytes, uint32_t bytes)
{
    memset(to + old_bytes, 0, bytes - old_bytes);
    if (old_bytes) {
        memcpy(to, from, old_bytes);
        release(offset_of(from));
    }
    return to;
}

/* Extends the page map to `end` and an eighth beyond, so that it is seldom copied. */
static bool map_up_to(offset_t end)
{
    uint32_t count = end / PAGE;
    if (count <= heap.page_count)
        return true;
    count += count / 8 + 2 * MAX_HOP;
    void *map = allocate(size_for(count + 1));
    if (!map)
        return false;
    heap.page_map = move_table(map, heap.page_map, heap.page_count, count + 1);
    heap.page_count = count;
    return true;
}

static inline uint32_t gap_to_page(offset_t space)
{
    return -space % PAGE;
}

static bool holds_page(offset_t block)
{
    return size_of(block) >= gap_to_page(block) + PAGE;
}

/* A block of at least one page and at most `bytes`, which starts on a page; or 0. */
static offset_t allocate_pages(uint32_t bytes)
{
    enum { ALWAYS_ENOUGH = 2 * PAGE - GRANULE };
    flush_pending();
    offset_t space = search_bins(PAGE);
    if (space && !holds_page(space))
        space = search_bins(ALWAYS_ENOUGH);
    if (!space)
        space = make_space(ALWAYS_ENOUGH);
    if (!space)
        return 0;

    uint32_t gap = gap_to_page(space);
    if (space != heap.top || !reserve(gap + bytes))
        bytes = smaller(bytes, (room_in(space) - gap) / PAGE * PAGE);
    claim(space, gap + bytes);
    if (gap) {
        split(space, gap);
        release(space);
    }
    return space + gap;
}

/*
 * Each run wastes its end, and the newest is half empty. The sum is least when a run's size goes
 * with the square root of all the class's slots.
 */
static uint32_t run_size(const struct size_class *class)
{
    uint64_t end_waste = WORD + sizeof(struct run) + class->slot_size * 3 / 4;
    uint64_t best_squared = 2 * end_waste * class->popularity * class->slot_size;
    uint32_t size = PAGE;
    while (size < MAX_RUN_PAGES * PAGE && (uint64_t)size * size < best_squared)
        size += PAGE;
    return size;
}

/* Links the slots of a new run in address order, and returns their number. */
static uint32_t link_slots(offset_t start, uint32_t slot_size)
{
    uint32_t count = slot_room(start) / slot_size;
    offset_t last = start + (count - 1) * slot_size;
    for (offset_t slot = start; slot < last; slot += slot_size)
        *next(slot) = slot + slot_size;
    *next(last) = 0;
    return count;
}

/* Gives class n a run whose slots are all free, if there is memory for one. */
static void add_run(uint32_t n)
{
    struct size_class *class = &heap.classes[n];
    offset_t start = allocate_pages(run_size(class));
    if (!start)
        return;
    if (!map_up_to(start + size_of(start))) {
        release(start);
        return;
    }
    for (uint32_t page = 0; page < size_of(start) / PAGE; page++)
        heap.page_map[start / PAGE + page] = entry_for(page, n);

    uint32_t count = link_slots(start, class->slot_size);
    *run_at(start) = (struct run){.first_free = 0, .free_count = (uint16_t)count};
    list_insert(offset_of(&class->runs), offset_of(run_at(start)));
    class->popularity = (uint16_t)smaller(class->popularity + count, UINT16_MAX);
}

/* Moves the free slots of a run to the quick list, which is empty, and takes the first. */
static void *take_from_run(uint32_t n)
{
    struct size_class *class = &heap.classes[n];
    struct run *run = at(class->runs);
    list_remove(class->runs);
    class->quick[SLOT] = run_start(offset_of(run)) + run->first_free;
    heap.cached[SLOT] += run->free_count * (n + 1);
    run->free_count = 0;
    return take_quick(n, SLOT);
}

/* Whether a block of this size would best fit a hole that no run can use. */
static bool fits_small_hole(uint32_t size)
{
    offset_t block = search_bins(size);
    return block && !holds_page(block);
}

/* A tagged block does as well as a slot, and costs nothing if it would otherwise lie idle. */
static OUT_OF_LINE void *allocate_slot(uint32_t n)
{
    struct size_class *class = &heap.classes[n];
    uint32_t tagged_size = (n + 1) * GRANULE;
    if (class->runs)
        return take_from_run(n);
    if (heap.binned_bytes > heap.end / HOLE_SHARE) {
        if (class->quick[TAGGED])
            return take_quick(n, TAGGED);
        if (fits_small_hole(tagged_size))
            return allocate(tagged_size);
    }
    if (!last_is_growing())
        add_run(n);
    return class->runs ? take_from_run(n) : allocate(tagged_size);
}

/*
 * The number of blocks from which class n gets runs. Each slot saves a granule, which must pay for
 * a half-empty page, for the page map and for the ends of runs, where larger slots waste more.
 */
static inline uint32_t popular_from(uint32_t n)
{
    return 16 + n * (PAGE / 4 / GRANULE) + n * n;
}

/* A table stays for good, so it must not cover a block that is growing. NULL if it must wait. */
static void *allocate_table(uint32_t bytes)
{
    if (!last_is_growing())
        return allocate(size_for(bytes));
    offset_t hole = search_bins(size_for(bytes) + MAX_HASTY);
    return hole ? claim(hole, size_for(bytes)) : NULL;
}

/* Doubles the table of classes, or more, if the heap can afford that and `request` would gain. */
static void review_classes(uint32_t request)
{
    enum { BYTES = sizeof(struct size_class) };
    uint32_t count = smaller(heap.end / TABLE_SHARE / BYTES, MAX_CLASSES);
    uint32_t least = smaller(larger(2 * heap.class_count, MIN_CLASSES), MAX_CLASSES);
    if (count < least || request < limit_of(heap.class_count) || request >= limit_of(count))
        return;
    void *block = allocate_table(count * BYTES);
    if (!block)
        return;
    struct size_class *classes =
        move_table(block, heap.classes, heap.class_count * BYTES, count * BYTES);
    for (uint32_t n = 0; n < count; n++)
        *prev(classes[n].runs) = offset_of(&classes[n].runs);
    heap.classes = classes;
    heap.class_count = count;
}

static bool is_crowded(uint32_t bin)
{
    uint32_t count = 0;
    for (offset_t block = *next(bin_head(bin)); block && count < CROWD; count++)
        block = *next(block);
    return count == CROWD;
}

/* Replaces the first bins with the full set, once searches of the last one have become long. */
static void review_bins(void)
{
    enum { BYTES = BIN_COUNT * WORD };
    if (heap.bins != FIRST_BINS || heap.end / TABLE_SHARE < BYTES || !is_crowded(heap.last_bin))
        return;
    void *bins = allocate_table(BYTES);
    if (!bins)
        return;
    heap.bins = offset_of(memset(bins, 0, BYTES));
    heap.last_bin = BIN_COUNT - 1;
    heap.filled_bins = 0;
    heap.binned_bytes = 0;
    for (offset_t head = FIRST_BINS; head < FIRST_BINS + FIRST_BIN_COUNT * WORD; head += WORD)
        while (*next(head)) {
            offset_t block = offset_of(pop(next(head)));
            bin_insert(block, size_of(block));
        }
}

/* Opens every class once the time is up, or the holes are gone. */
static void review_closing(void)
{
    if (heap.until_reopening && heap.binned_bytes > heap.end / HEALED_SHARE) {
        heap.until_reopening--;
        return;
    }
    heap.until_reopening = 0;
    open_up_to(heap.class_count);
}

static OUT_OF_LINE void *malloc_after_review(uint32_t request)
{
    heap.until_review = REVIEW_PERIOD;
    review_classes(request);
    review_bins();
    review_closing();
    return mm_malloc(request);
}

static inline bool suits_batch(uint32_t size)
{
    return size <= ALWAYS_SMALL &&
           BATCH * size <= smaller(heap.nursery_room, heap.end / BATCH_SHARE);
}

/* Returns the first block of a batch, and puts the rest on the quick list. */
static IN_LINE void *allocate_batch(uint32_t n)
{
    uint32_t size = (n + 1) * GRANULE;
    offset_t first = offset_of(cut_from_nursery(BATCH * size));
    *tag(first) -= (BATCH - 1) * size;
    for (uint32_t i = BATCH - 1; i > 0; i--) {
        *tag(first + i * size) = size;
        push(&heap.classes[n].quick[TAGGED], at(first + i * size));
    }
    heap.cached[TAGGED] += (BATCH - 1) * (n + 1);
    return at(first);
}

/* For a request whose quick list is empty. */
static OUT_OF_LINE void *malloc_in_class(uint32_t request, uint32_t n)
{
    struct size_class *class = &heap.classes[n];
    if (RARELY(--heap.until_review < 0))
        return malloc_after_review(request);
    bool fits_slot = request - 1 < n * GRANULE;
    if (RARELY(fits_slot && (class->slot_size || ++class->popularity > popular_from(n)))) {
        class->slot_size = (uint16_t)(n * GRANULE);
        return allocate_slot(n);
    }
    uint32_t size = (n + 1) * GRANULE;
    return suits_batch(size) && !fits_slot ? allocate_batch(n) : allocate(size);
}

static OUT_OF_LINE void *malloc_buffer(size_t request)
{
    if (RARELY(request > MAX_REQUEST))
        return NULL;
    uint32_t size = size_for((uint32_t)request);
    note_buffer(size);
    return allocate(size);
}

static OUT_OF_LINE void *malloc_without_class(size_t request)
{
    if (RARELY(request > heap.end / BUFFER_SHARE + MIN_GREAT))
        return malloc_buffer(request);
    if (RARELY(--heap.until_review < 0))
        return malloc_after_review((uint32_t)request);
    return allocate(size_for((uint32_t)request));
}

mm_init_result_t mm_init(void)
{
    char *base = mem_sbrk(FIRST_BLOCK);
    if (base == (void *)-1)
        return MM_INIT_FAILED;
    memset(base, 0, FIRST_BLOCK);
    heap = (__typeof__(heap)){
        .base = base,
        .top = FIRST_BLOCK,
        .end = FIRST_BLOCK,
        .bins = FIRST_BINS,
        .last_bin = FIRST_BIN_COUNT - 1,
        .page_map = (uint8_t *)base, /* the first word stays 0 */
        .until_review = REVIEW_PERIOD,
    };
    return MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    if (size >= heap.quick_limit)
        return malloc_without_class(size);
    size_t n = (size + WORD - 1) / GRANULE;
    size_t kind = size - 1 < heap.classes[n].slot_size; /* a size of 0 wraps, and is TAGGED */
    if (USUALLY(heap.classes[n].quick[kind]))
        return take_quick(n, kind);
    return malloc_in_class((uint32_t)size, (uint32_t)n);
}

static IN_LINE void put_aside(void *payload, bool is_open, size_t n, size_t kind)
{
    if (USUALLY(is_open)) {
        push(&heap.classes[n].quick[kind], payload);
        heap.cached[kind] += n + 1;
    } else {
        push(&heap.pending, payload);
        heap.pending_count++;
    }
}

void mm_free(void *ptr)
{
    if (RARELY(!ptr))
        return;
    size_t if_tagged = ((uint32_t *)ptr)[-1] / GRANULE - 1;
    if (!heap.page_count) {
        put_aside(ptr, if_tagged < heap.open_classes, if_tagged, TAGGED);
        return;
    }
    /* Programs mix slots and blocks at random, so choose between them with a mask, not a branch. */
    size_t if_slot = slot_class(offset_of(ptr));
    size_t kind = if_slot != 0;
    if_tagged &= kind - 1; /* so a slot, which has nowhere else to go, always counts as open */
    put_aside(ptr, if_tagged < heap.open_classes, if_slot | if_tagged, kind);
}

static inline uint32_t room_before(offset_t block)
{
    return *tag(block) & PREV_FREE ? *footer_before(block) : 0;
}

/* The size that a block could reach without moving. */
static inline uint32_t reach(offset_t block)
{
    offset_t after = block + size_of(block);
    return size_of(block) + (after == heap.top || *tag(after) & FREE ? room_in(after) : 0);
}

/* Gives a block a size within its reach, and some slack if it is growing. */
static IN_LINE void *resize_in_place(offset_t block, uint32_t size)
{
    uint32_t old_size = size_of(block);
    if (size < old_size) {
        release(split(block, size));
    } else if (size > old_size) {
        uint32_t wanted = larger(size - old_size, whole_granules(size / SLACK_PART));
        uint32_t gain = smaller(wanted, reach(block) - old_size);
        if (block + old_size == heap.top)
            heap.stretched_top = heap.top + gain;
        claim(block + old_size, gain);
        *tag(block) += gain;
    }
    return at(block);
}

/* Moves a block's start and contents down into the free block before it. */
static offset_t slide_down(offset_t block, uint32_t distance)
{
    uint32_t size = size_of(block);
    offset_t hole = block - room_before(block);
    claim(hole, block - hole);
    *tag(hole) += size;
    memmove(at(block - distance), at(block), size - WORD);
    if (block - distance > hole) {
        split(hole, block - distance - hole);
        release(hole);
    }
    return block - distance;
}

/* Moves the last block up, and frees the place that it leaves. */
static offset_t lift(offset_t block, uint32_t distance)
{
    uint32_t size = size_of(block);
    claim(heap.top, distance);
    *tag(block) += distance;
    memmove(at(block + distance), at(block), size - WORD);
    split(block, distance);
    release(block);
    return block + distance;
}

/* Whether moving this block would make the heap much larger. */
static inline bool dominates(offset_t block)
{
    return size_of(block) > larger(heap.end / GREAT_SHARE, MIN_GREAT);
}

/* Whether the next small block might have nowhere to go but on top of this one, the last. */
static inline bool needs_cushion(offset_t block)
{
    return last_is_growing() && dominates(block) && heap.nursery_room < MIN_NURSERY &&
           !search_bins(MIN_NURSERY);
}

/* The last block can always grow with the heap. First it moves, to leave just a cushion below. */
static void *grow_last(offset_t block, uint32_t size)
{
    uint32_t cushion = whole_granules(MIN_CUSHION + size / CUSHION_PART);
    uint32_t shortfall = size - size_of(block);
    bool slides = room_before(block) > cushion + size / SLIDE_PART;
    uint32_t distance = slides ? room_before(block) - cushion : 0;
    if (!reserve_in_steps(shortfall - smaller(shortfall, distance), size / STEP_PART))
        return NULL;
    if (slides)
        block = slide_down(block, distance);
    else if (needs_cushion(block) && shortfall <= UINT32_MAX - cushion &&
             reserve(shortfall + cushion))
        block = lift(block, cushion);
    return resize_in_place(block, size);
}

/* Frees in earnest whatever may stand in a block's way. */
static void clear_around(offset_t block, uint32_t size)
{
    if (heap.nursery == block + size_of(block) || heap.nursery + heap.nursery_room == block)
        close_nursery();
    bool is_last = block + size_of(block) == heap.top;
    if (reach(block) < size && worth_flushing(is_last ? size - reach(block) : size))
        flush();
}

/* Grows a block over free memory next to it, or returns NULL. */
static void *grow_nearby(offset_t block, uint32_t size)
{
    if (heap.pending)
        flush_pending();
    if (reach(block) < size)
        clear_around(block, size);
    if (block + size_of(block) == heap.top)
        return grow_last(block, size);
    return reach(block) >= size ? resize_in_place(block, size) : NULL;
}

/* A new block with these contents, or NULL. */
static inline void *copy_of(const void *payload, uint32_t old_bytes, uint32_t request)
{
    void *copy = mm_malloc(request);
    return copy ? memcpy(copy, payload, old_bytes) : NULL;
}

static OUT_OF_LINE void *move_slot(void *slot, uint32_t slot_size, uint32_t request)
{
    void *copy = copy_of(slot, slot_size, request);
    if (copy)
        mm_free(slot);
    return copy;
}

/*
 * When a block has moved to the top, the small ones that were in its way lie between it and its
 * old place. A nursery at the far end draws their successors away, so that it can slide back.
 */
static void vacate_for_top(offset_t block)
{
    release(split(block, MAX_HASTY));
    move_nursery(block, MAX_HASTY);
    heap.stretched_top = heap.top;
}

/* Only a block that makes up much of the heap is worth clearing a way back for. */
static void *move_block(offset_t block, uint32_t request)
{
    void *copy = copy_of(at(block), size_of(block) - WORD, request);
    if (!copy)
        return NULL;
    if (dominates(block) && offset_of(copy) + size_for(request) == heap.top)
        vacate_for_top(block);
    else
        mm_free(at(block));
    return copy;
}

static OUT_OF_LINE void *resize(offset_t block, uint32_t request)
{
    uint32_t size = size_for(request);
    if (size < size_of(block) || (size <= reach(block) && !needs_cushion(block)))
        return resize_in_place(block, size);
    /* Copying a few bytes to a block that is waiting beats any work on the bins. */
    bool is_waiting = request < heap.quick_limit && heap.classes[size / GRANULE - 1].quick[TAGGED];
    void *grown = is_waiting ? NULL : grow_nearby(block, size);
    return grown ? grown : move_block(block, request);
}

void *mm_realloc(void *ptr, size_t size)
{
    if (RARELY(!ptr))
        return mm_malloc(size);
    if (RARELY(size == 0)) {
        mm_free(ptr);
        return NULL;
    }
    if (RARELY(size > MAX_REQUEST))
        return NULL;

    offset_t block = offset_of(ptr);
    uint32_t request = (uint32_t)size;
    uint32_t slot_size = slot_class(block) * GRANULE;
    if (slot_size)
        return request <= slot_size ? ptr : move_slot(ptr, slot_size, request);
    uint32_t has = size_of(block);
    uint32_t needs = size_for(request);
    return needs <= has && has - needs <= has / SLACK_PART ? ptr : resize(block, request);
}

void *mm_calloc(size_t count, size_t size)
{
    size_t bytes;
    void *payload = __builtin_mul_overflow(count, size, &bytes) ? NULL : mm_malloc(bytes);
    return payload ? memset(payload, 0, bytes) : NULL;
}

/*
 * The checker trusts nothing: it tests each offset before following it, and bounds each walk. One
 * pass over the heap counts what the lists should hold, and each list then counts that off.
 */
struct census {
    int line;
    uint32_t binned_blocks;
    uint32_t binned_bytes;
    uint32_t run_pages;
    uint32_t listed_runs;
    uint32_t landmarks; /* the tables and the nursery, each of which must be a block in use */
};

static void require(const struct census *census, bool holds, offset_t where, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "mm_checkheap(%d): at heap+0x%x, %s\n", census->line, where, otherwise);
    exit(EXIT_FAILURE);
}

/* Whether a payload of this many bytes could start here. */
static bool is_inside(offset_t block, uint32_t bytes)
{
    return block % GRANULE == 0 && block >= FIRST_BLOCK && block < heap.top &&
           bytes <= heap.top - block;
}

static bool is_tagged_in_use(offset_t block)
{
    return is_inside(block, GRANULE) && !page_entry(block) && !(*tag(block) & FREE) &&
           is_inside(block, size_of(block));
}

static bool is_slot(offset_t slot, uint32_t n)
{
    if (!is_inside(slot, GRANULE) || n == 0 || slot_class(slot) != n)
        return false;
    offset_t start = run_start(slot);
    return (slot - start) % (n * GRANULE) == 0 && slot - start + n * GRANULE <= slot_room(start);
}

static bool is_table(const void *table, uint32_t bytes)
{
    return at(offset_of(table)) == table && is_inside(offset_of(table), bytes);
}

static void check_extent(const struct census *census)
{
    require(census, at(heap.end - 1) == mem_heap_hi(), heap.end, "the heap's end is misplaced");
    require(census, heap.top >= FIRST_BLOCK && heap.top <= heap.end, heap.top,
            "the top is outside the heap");
    require(census, *next(0) == 0, 0, "the first word is not 0");
}

static void check_tables(struct census *census)
{
    bool has_bins = heap.bins != FIRST_BINS;
    bool bins_sound = has_bins
                          ? heap.last_bin == BIN_COUNT - 1 && is_inside(heap.bins, BIN_COUNT * WORD)
                          : heap.last_bin == FIRST_BIN_COUNT - 1;
    require(census, bins_sound, heap.bins, "the bins are misplaced or miscounted");

    bool has_map = heap.page_count > 0;
    require(census, has_map ? is_table(heap.page_map, heap.page_count + 1) : heap.page_map == at(0),
            offset_of(heap.page_map), "the page map is outside the heap");
    require(census, !heap.page_map[heap.page_count], offset_of(heap.page_map),
            "the page map does not end in 0");

    uint32_t count = heap.class_count;
    bool classes_sound = count <= MAX_CLASSES && heap.open_classes <= count &&
                         heap.quick_limit == limit_of(heap.open_classes) &&
                         (!count || is_table(heap.classes, count * sizeof *heap.classes));
    require(census, classes_sound, 0, "the classes are misplaced or miscounted");
    census->landmarks = has_bins + has_map + (count > 0) + (heap.nursery_room > 0);
}

static void check_free_slots(struct census *census, offset_t start, uint32_t n)
{
    const struct run *run = run_at(start);
    require(census, run->free_count < slot_room(start) / (n * GRANULE), start,
            "a run is empty, or miscounts its free slots");
    offset_t slot = run->free_count ? start + run->first_free : 0;
    for (uint32_t i = 0; i < run->free_count; i++, slot = *next(slot))
        require(census, slot - start < size_of(start) && is_slot(slot, n), start,
                "a run's list of free slots leads astray");
    require(census, slot == 0, start, "a run has more free slots than it counts");
    census->listed_runs += run->free_count > 0;
}

static void check_run(struct census *census, offset_t start)
{
    uint32_t n = slot_class(start);
    uint32_t pages = size_of(start) / PAGE;
    require(census, start % PAGE == 0 && size_of(start) % PAGE == 0 && !(*tag(start) & FREE), start,
            "the page map takes a tagged block for a run");
    require(census, n > 0 && n < heap.class_count && heap.classes[n].slot_size, start,
            "a run belongs to a class that has no slots");
    for (uint32_t page = 0; page < pages; page++)
        require(census, page_entry(start + page * PAGE) == entry_for(page, n), start,
                "the page map is wrong about a run");
    census->run_pages += pages;
    check_free_slots(census, start, n);
}

static void check_free_block(struct census *census, offset_t block)
{
    uint32_t size = size_of(block);
    require(census, !(*tag(block) & PREV_FREE) && block + size != heap.top, block,
            "a free block has not been merged with its neighbour");
    require(census, *footer_before(block + size) == size, block, "tag and footer disagree");
    census->binned_blocks += is_binned(size);
    census->binned_bytes += is_binned(size) ? size : 0;
}

static bool is_landmark(offset_t block)
{
    if (heap.nursery_room && block == heap.nursery)
        return size_of(block) == heap.nursery_room;
    if (at(block) == heap.classes)
        return size_of(block) == size_for(heap.class_count * sizeof *heap.classes);
    if (at(block) == heap.page_map)
        return size_of(block) == size_for(heap.page_count + 1);
    return block == heap.bins && size_of(block) == size_for(BIN_COUNT * WORD);
}

static void check_blocks(struct census *census)
{
    bool after_free = false;
    for (offset_t block = FIRST_BLOCK; block < heap.top; block += size_of(block)) {
        uint32_t size = size_of(block);
        require(census, size > 0 && size % GRANULE == 0 && is_inside(block, size), block,
                "a block's size is impossible");
        require(census, (bool)(*tag(block) & PREV_FREE) == after_free, block,
                "a tag is wrong about the block before it");
        after_free = *tag(block) & FREE;
        if (page_entry(block))
            check_run(census, block);
        else if (after_free)
            check_free_block(census, block);
        else
            census->landmarks -= is_landmark(block);
    }
    require(census, census->landmarks == 0, 0, "a table or the nursery is not a block of its size");
}

static void check_page_map(struct census *census)
{
    for (uint32_t page = 0; page <= heap.page_count; page++)
        census->run_pages -= heap.page_map[page] != 0;
    require(census, census->run_pages == 0, offset_of(heap.page_map),
            "the page map has a run where there is none");
}

/* Since each node must point back at the one before it, a list cannot loop unnoticed. */
static void check_bin(struct census *census, uint32_t bin)
{
    for (offset_t last = bin_head(bin), block; (block = *next(last)); last = block) {
        require(census, is_inside(block, MIN_BINNED) && *prev(block) == last, last,
                "a bin's links disagree");
        require(census, *tag(block) & FREE && bin_for(size_of(block)) == bin, block,
                "a block is in use, or in the wrong bin");
        census->binned_blocks--;
        census->binned_bytes -= size_of(block);
    }
}

static void check_bins(struct census *census)
{
    uint64_t filled = 0;
    require(census, census->binned_bytes == heap.binned_bytes, 0, "free bytes are miscounted");
    for (uint32_t bin = 0; bin <= heap.last_bin; bin++) {
        check_bin(census, bin);
        filled |= (uint64_t)(*next(bin_head(bin)) != 0) << bin;
    }
    require(census, filled == heap.filled_bins, heap.bins, "the map of filled bins is wrong");
    require(census, census->binned_blocks == 0 && census->binned_bytes == 0, heap.bins,
            "the bins do not hold exactly the free blocks");
}

static void check_class(struct census *census, uint32_t n)
{
    const struct size_class *class = &heap.classes[n];
    require(census,
            class->slot_size ? class->slot_size == n * GRANULE
                             : class->popularity <= popular_from(n),
            offset_of(class), "a class has the wrong size of slot");
    for (offset_t last = offset_of(&class->runs), run; (run = *next(last)); last = run) {
        require(census, n > 0 && slot_class(run) == n && at(run) == run_at(run_start(run)), last,
                "a list of runs leads astray");
        require(census, *prev(run) == last && run_at(run_start(run))->free_count > 0, run,
                "a run is full, or its links disagree");
        census->listed_runs--;
    }
}

static void check_quick_lists(const struct census *census, enum kind kind)
{
    uint32_t cached = 0;
    for (uint32_t n = 0; n < heap.class_count; n++)
        for (offset_t block = heap.classes[n].quick[kind]; block; block = *next(block)) {
            bool belongs = kind == SLOT
                               ? is_slot(block, n)
                               : is_tagged_in_use(block) && size_of(block) == (n + 1) * GRANULE;
            cached += n + 1;
            require(census, belongs, block, "a quick list holds something of another size");
            require(census, cached <= heap.cached[kind], block, "a quick list is too long");
        }
    require(census, cached == heap.cached[kind], 0, "the quick lists are miscounted");
}

static void check_pending(const struct census *census)
{
    uint32_t count = 0;
    for (offset_t block = heap.pending; block; block = *next(block)) {
        require(census, is_tagged_in_use(block), block, "something pending is not a block");
        require(census, ++count <= heap.pending_count, block, "the pending list is too long");
    }
    require(census, count == heap.pending_count, 0, "pending blocks are miscounted");
}

mm_check_result_t mm_checkheap(int lineno)
{
    struct census census = {.line = lineno};
    check_extent(&census);
    check_tables(&census);
    check_blocks(&census);
    check_page_map(&census);
    check_bins(&census);
    for (uint32_t n = 0; n < heap.class_count; n++)
        check_class(&census, n);
    require(&census, census.listed_runs == 0, 0, "a run with free slots is on no list");
    check_quick_lists(&census, TAGGED);
    check_quick_lists(&census, SLOT);
    check_pending(&census);
    return MM_HEAP_SOUND;
}
