/*
 * A tight and quick allocator: best fit with boundary tags, and short cuts for small requests.
 *
 *            0      BINS   FIRST_BLOCK                                 top      end
 *   heap     | null | bins | block | block | table | run | block | ... | unused |
 *
 *   in use   | tag | payload                               |   tag: size, FREE, PREV_FREE
 *   free     | tag | next | prev |                  | size |   in the bin for its size
 *   run      | tag | slot | slot | slot | ... | struct run |   whole pages; slots have no tags
 *
 * Tags and links take 4 bytes. A block is named by its payload's offset from the start of the
 * heap, and 0 is null. So the heap ends at 4 GiB, and a request that would pass that gets NULL.
 *
 * Each part of the file builds on those before it:
 *
 *   1. Blocks and bins: best fit, splitting and merging. This much could be a whole allocator.
 *   2. Runs: where a tag would cost a whole granule, a popular size gets slots without tags.
 *   3. Caches: free only pushes a block on a list, where it still looks in use. A flush frees such
 *      blocks in earnest, when that may save growing the heap.
 *   4. Finding space: the bins first, then a flush, and last of all more memory. The nursery.
 *   5. Refilling a quick list, with a batch of blocks or from a run.
 *   6. malloc and free.
 *   7. realloc.
 *   8. The heap checker.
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
#define RARELY(condition) __builtin_expect(!!(condition), 0)

typedef uint32_t offset_t;

enum {
    WORD = sizeof(offset_t),
    GRANULE = MM_ALIGNMENT, /* every size is a multiple of this */
    MIN_BINNED = 4 * WORD,  /* a smaller free block has no room for links, and waits to be merged */

    BINS = 2 * WORD,   /* where the heads of the bins begin */
    FIRST_BLOCK = 112, /* all that an empty heap costs */
    BIN_COUNT = (FIRST_BLOCK - WORD - BINS) / WORD,

    CLASS_COUNT = 32,
    CLASS_LIMIT = CLASS_COUNT * GRANULE - WORD + 1, /* the least request that has no class */
    SLOT_CLASSES = 16,                              /* a larger slot would save too little */
    PAGE = 512,
    HOLDS_PAGE = 2 * PAGE - GRANULE,    /* this much room has a whole page, wherever it starts */
    MAX_RUN_PAGES = 256 / SLOT_CLASSES, /* so that a byte can hold a class and a place in a run */
};

/* Policy. A SHARE of n is an nth of the heap, so that no short cut wastes much of a small one. */
enum {
    CANDIDATES = 8,        /* blocks tried in a bin: more hardly improve the fit */
    CANDIDATE_BYTES = 512, /* but one more for each of these asked for, as more is at stake */
    GROWTH_SHARE = 512,    /* the heap grows by at least this, to call mem_sbrk less often */
    MIN_GROWTH = 64,       /* plus this, so that the same is true of a tiny heap */
    TRIFLE = 256,          /* bytes that are not worth a flush, however small the heap */
    CACHE_SHARE = 32,      /* may stay on the quick lists while the heap grows */
    MASS_SHARE = 6,        /* with this much on them, the program has ended a phase */
    BIG_SHARE = 32,        /* a request this large is always worth a flush */
    FRAGMENT_SHARE = 12,   /* growing with this much in the bins shows that quick lists do harm */
    ALWAYS_OPEN = 32,      /* but blocks this small are too common to go without */
    CLOSED_FOR = 100000,   /* a long count, since opening too soon costs growth for good */
    FIRST_CLOSED_FOR = 12, /* long enough to tell whether blocks die in the order of their birth */
    HOLE_SHARE = 256,      /* with more than this in the bins, filling holes beats starting runs */
    BATCH_SHARE = 64,      /* the most for a batch or the nursery, which may never be used */
    BATCH_FROM = 4,        /* the demand that a class needs for batches */
    DEMAND_DECAY = 8,      /* lost in every CLASS_COUNT refills, so that rare classes get none */
    MIN_TURNS = 16,        /* of small and large blocks: fewer may be chance */
    REPEATS = 24,          /* requests for each size, on average, before the table can pay */
    TABLE_FROM = 2048,     /* bytes of heap for each size, up to 8 of them, to afford it */
    GROWING_SHARE = 64,    /* a smaller block is cheap to move, so its growing needs no care */
    SLACK_PART = 128,      /* a growing block gets this part to spare, so small steps are free */
    MIN_GAP = 320,         /* below a growing block: room for a few small ones */
};

#define MAX_REQUEST (UINT32_MAX - 2 * GRANULE)
#define MAX_INCREMENT ((uint32_t)INT32_MAX & -GRANULE) /* mem_sbrk may take an int */

enum { FREE = 1, PREV_FREE = 2 };

enum kind { TAGGED, SLOT };

/* The end of a run. It is on its class's list exactly when it has free slots. */
struct run {
    offset_t next, prev;
    uint16_t first_free; /* from the run's start; the others follow through `next` */
    uint16_t free_count; /* not counting those on a quick list */
};

/*
 * Class n serves the requests that take n + 1 granules with a tag. Some of them fit a slot of n
 * granules. The table is an ordinary block, made once the heap is large enough to afford it.
 */
struct table {
    offset_t quick[CLASS_COUNT][2]; /* by class and kind */
    offset_t runs[SLOT_CLASSES];
    uint16_t popularity[SLOT_CLASSES]; /* roughly how many slots a class has, or would have */
    uint8_t demand[CLASS_COUNT];       /* how often its quick list has run out of late */
    uint8_t page_map[];                /* 0 for a page outside any run */
};

static struct heap {
    char *base;
    offset_t top; /* where a new last block would go; the block before it is never free */
    offset_t end;
    uint32_t filled_bins; /* a bit for each bin that is not empty */
    uint32_t binned_bytes;

    struct table *table;
    uint32_t page_count;   /* in the page map; one more entry, always 0, stands for all the rest */
    uint32_t slot_classes; /* a bit for each class that uses runs */
    size_t class_limit;    /* CLASS_LIMIT once there is a table, and 0 until then */
    uint32_t seen_sizes;   /* until then, a bit for each small size that has been asked for */
    uint32_t table_from;   /* the least heap that can afford the table */
    int32_t until_table;   /* in small requests */

    uint32_t cached;        /* the sum of n + 1 over all that is on quick lists */
    uint32_t open_classes;  /* how many classes' quick lists take tagged blocks */
    uint32_t until_opening; /* counted down by frees; 0 if all are open, or if there is no table */
    uint32_t refills;       /* picks the class whose demand decays next */
    offset_t pending;       /* freed blocks that are to be merged before the next search */
    uint32_t pending_bytes; /* only so that the checker can tell if the list is damaged */

    offset_t nursery;     /* a block in use, from which small ones are cut; or 0 */
    uint32_t small_limit; /* the bytes that count as small beside the last large block */
    uint32_t small_bytes; /* asked for since that block */
    uint32_t turns;       /* of small and large blocks, since the large ones last shrank */

    offset_t grown_top; /* where realloc last pushed the top */
} heap;

_Static_assert(FIRST_BLOCK % GRANULE == 0 && PAGE % GRANULE == 0, "payloads are aligned");
_Static_assert(BIN_COUNT <= 32 && CLASS_COUNT <= 32, "each has a bit in one word");

/* 1. Blocks and bins */

static inline uint32_t smaller(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

/* The size of the least block that holds `request` bytes and a tag. */
static inline uint32_t size_for(uint32_t request)
{
    return (request + WORD + GRANULE - 1) & -GRANULE;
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

/* The size of the block before this one if that is free, which its last word tells; or 0. */
static inline uint32_t room_before(offset_t block)
{
    return *tag(block) & PREV_FREE ? tag(block)[-1] : 0;
}

/* A list's head is a lone `next`, so the first node's `prev` can point at it like any other. */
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

static inline void list_remove(offset_t node)
{
    offset_t before = *prev(node), after = *next(node);
    *next(before) = after;
    *prev(after) = before;
}

/* Two bins for each doubling of size. The last takes all that are larger. */
static inline uint32_t bin_for(uint32_t size)
{
    uint32_t granules = size / GRANULE;
    uint32_t doublings = (31 ^ __builtin_clz(granules | 2)) - 1;
    return smaller(2 * doublings + (granules >> doublings) - 1, BIN_COUNT - 1);
}

static inline offset_t bin_head(uint32_t bin)
{
    return BINS + bin * WORD;
}

static IN_LINE void make_free(offset_t block, uint32_t size)
{
    *tag(block) = size | FREE;
    tag(block + size)[-1] = size;
    if (GRANULE < MIN_BINNED && size < MIN_BINNED)
        return;
    uint32_t bin = bin_for(size);
    list_insert(bin_head(bin), block);
    heap.filled_bins |= 1u << bin;
    heap.binned_bytes += size;
}

static IN_LINE void bin_remove(offset_t block, uint32_t size)
{
    if (GRANULE < MIN_BINNED && size < MIN_BINNED)
        return;
    offset_t before = *prev(block); /* a bin's head, if it lies below the blocks */
    uint32_t was_alone = (*next(block) == 0) & (before < FIRST_BLOCK);
    list_remove(block);
    heap.filled_bins ^= was_alone << ((before - BINS) / WORD % 32);
    heap.binned_bytes -= size;
}

/* The tightest fit among a bin's first blocks, or 0. */
static IN_LINE offset_t best_in_bin(uint32_t bin, uint32_t size, uint32_t candidates)
{
    offset_t best = 0;
    uint32_t least_excess = UINT32_MAX - size; /* that of a block too small wraps to above this */
    for (offset_t block = *next(bin_head(bin)); block; block = *next(block)) {
        uint32_t excess = size_of(block) - size;
        best = excess < least_excess ? block : best;
        least_excess = smaller(excess, least_excess);
        if (!excess || !--candidates)
            break;
    }
    return best;
}

/* A free block of at least this size, or 0. Any in a later bin than its own is large enough. */
static IN_LINE offset_t search_bins(uint32_t size, uint32_t candidates)
{
    uint32_t bin = bin_for(size), more = size / CANDIDATE_BYTES;
    offset_t best = best_in_bin(bin, size, candidates + more);
    uint32_t later_bins = heap.filled_bins & (-2u << bin);
    if (best || !later_bins)
        return best;
    bin = __builtin_ctz(later_bins);
    return more ? best_in_bin(bin, size, 1 + more) : *next(bin_head(bin));
}

/* For paths that are too rare to have their own copy of the search. */
static OUT_OF_LINE offset_t find_fit(uint32_t size)
{
    return search_bins(size, CANDIDATES);
}

/* Frees a block in earnest, merging it with free neighbours or the top. */
static IN_LINE void merge(offset_t block)
{
    offset_t after = block + size_of(block);
    if (*tag(block) & PREV_FREE) {
        uint32_t size = room_before(block);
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

/* For paths that are too rare to have their own copy of merge. */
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

/* A space is a free block or the top. Anything else has no room. */
static inline uint32_t room_in(offset_t space)
{
    return space == heap.top ? heap.end - heap.top : *tag(space) & FREE ? size_of(space) : 0;
}

/* Makes the first `size` bytes of a space a block in use. */
static IN_LINE void *claim(offset_t space, uint32_t size)
{
    if (space == heap.top) {
        heap.top += size;
    } else {
        uint32_t room = size_of(space);
        bin_remove(space, room);
        if (room > size)
            make_free(space + size, room - size);
        else
            *tag(space + size) &= ~(uint32_t)PREV_FREE;
    }
    *tag(space) = size;
    return at(space);
}

static IN_LINE bool grow_heap(uint32_t bytes)
{
    if (RARELY(bytes > UINT32_MAX - heap.end))
        return false;
    for (uint32_t increment; bytes > 0; bytes -= increment) {
        increment = smaller(bytes, MAX_INCREMENT);
        if (RARELY(mem_sbrk((mem_increment_t)increment) == (void *)-1))
            return false;
        heap.end += increment;
    }
    return true;
}

/* Gives the top at least this much room, unless memory has run out. */
static IN_LINE bool reserve(uint32_t size)
{
    uint32_t step = (heap.end / GROWTH_SHARE + MIN_GROWTH) & -GRANULE;
    return size <= room_in(heap.top) || grow_heap(larger(size - room_in(heap.top), step)) ||
           grow_heap(size - room_in(heap.top));
}

/* As much of `wanted` as a space has, or as the heap can grow to give it. */
static inline uint32_t room_up_to(offset_t space, uint32_t wanted)
{
    return space == heap.top && reserve(wanted) ? wanted : smaller(wanted, room_in(space));
}

/* Moves a block so that `gap` bytes are free before it. To move up, it needs room at the top. */
static offset_t relocate(offset_t block, uint32_t gap)
{
    uint32_t size = size_of(block);
    offset_t start = block - room_before(block), target = start + gap;
    if (start < block)
        claim(start, block - start);
    if (target > block)
        claim(heap.top, target - block);
    memmove(at(target), at(block), size - WORD);
    *tag(start) = larger(block, target) + size - start;
    if (gap) {
        split(start, gap);
        release(start);
    }
    if (target < block)
        release(split(target, size));
    return target;
}

/* 2. Runs */

/* A page of a run has its place in the run, times SLOT_CLASSES, plus the run's class. */
static inline uint32_t page_entry(offset_t offset)
{
    return heap.page_count ? heap.table->page_map[smaller(offset / PAGE, heap.page_count)] : 0;
}

/* The class of a slot, or 0 for a tagged block. So no payload is ever mistaken for a tag. */
static inline uint32_t slot_class(offset_t block)
{
    return page_entry(block) % SLOT_CLASSES;
}

static inline offset_t run_start(offset_t inside)
{
    return (inside / PAGE - page_entry(inside) / SLOT_CLASSES) * PAGE;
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

/* Makes a block of whole pages a run of class n, with every slot free. */
static void start_run(offset_t start, uint32_t n)
{
    struct table *table = heap.table;
    for (uint32_t page = 0; page < size_of(start) / PAGE; page++)
        table->page_map[start / PAGE + page] = (uint8_t)(page * SLOT_CLASSES + n);

    uint32_t size = n * GRANULE, count = slot_room(start) / size;
    offset_t last = start + (count - 1) * size;
    for (offset_t slot = start; slot < last; slot += size)
        *next(slot) = slot + size;
    *next(last) = 0;
    *run_at(start) = (struct run){.first_free = 0, .free_count = (uint16_t)count};
    list_insert(offset_of(&table->runs[n]), offset_of(run_at(start)));
    table->popularity[n] = (uint16_t)smaller(table->popularity[n] + count, UINT16_MAX);
}

/* Frees a slot in earnest, and with its last slot the run. */
static void release_slot(offset_t slot, uint32_t n)
{
    struct table *table = heap.table;
    offset_t start = run_start(slot);
    struct run *run = run_at(start);
    *next(slot) = run->free_count ? start + run->first_free : 0;
    run->first_free = (uint16_t)(slot - start);
    if (run->free_count++ == 0)
        list_insert(offset_of(&table->runs[n]), offset_of(run));
    if ((run->free_count + 1u) * n * GRANULE > slot_room(start)) {
        list_remove(offset_of(run));
        table->popularity[n] -= smaller(table->popularity[n], run->free_count);
        memset(&table->page_map[start / PAGE], 0, size_of(start) / PAGE);
        release(start);
    }
}

/* For a table that has moved, since the first run of each list points back into it. */
static void adopt_table(struct table *table)
{
    heap.table = table;
    for (uint32_t n = 0; n < SLOT_CLASSES; n++)
        *prev(table->runs[n]) = offset_of(&table->runs[n]);
}

/* 3. Caches. The quick lists and the pending list are stacks, linked through `next` alone. */

static IN_LINE void push(offset_t *stack, void *payload)
{
    offset_t block = offset_of(payload);
    *(offset_t *)payload = *stack;
    *stack = block;
}

static IN_LINE void *pop(offset_t *stack)
{
    offset_t *payload = at(*stack);
    *stack = *payload;
    return payload;
}

static inline void *take_quick(size_t n, size_t kind)
{
    heap.cached -= n + 1;
    return pop(&heap.table->quick[n][kind]);
}

static OUT_OF_LINE void merge_pending(void)
{
    heap.pending_bytes = 0;
    while (heap.pending)
        merge(offset_of(pop(&heap.pending)));
}

/* The table is never freed, so it must not stay where it keeps two spaces apart. */
static void unpin_table(void)
{
    offset_t block = offset_of(heap.table), after = block + size_of(block);
    if (room_before(block) && (after == heap.top || room_in(after)))
        adopt_table(at(relocate(block, 0)));
}

/* Empties the nursery and the quick lists. This can move the table. */
static OUT_OF_LINE void flush(void)
{
    struct table *table = heap.table;
    if (heap.nursery)
        release(heap.nursery);
    heap.nursery = 0;
    if (!table)
        return;
    for (uint32_t n = 0; heap.cached > 0; n++) {
        if (table->quick[n][TAGGED])
            table->demand[n] /= 2;
        while (table->quick[n][TAGGED])
            merge(offset_of(take_quick(n, TAGGED)));
        while (table->quick[n][SLOT])
            release_slot(offset_of(take_quick(n, SLOT)), n);
    }
    unpin_table();
}

/* 4. Finding space */

static inline bool is_over(uint32_t bytes, uint32_t share)
{
    return bytes > heap.end / share + TRIFLE;
}

static inline bool caches_over(uint32_t share)
{
    return heap.cached > (heap.end / share + TRIFLE) / GRANULE;
}

/* If so, anything placed at the top will force the last block to move when it next grows. */
static inline bool last_is_growing(void)
{
    return heap.top == heap.grown_top;
}

static inline bool suits_top(uint32_t size)
{
    return size <= room_in(heap.top) && !last_is_growing();
}

/*
 * Whether the bins have the bytes for a block that they cannot serve, and many more. Quick lists
 * cause that: they refill each small gap at once, so the holes around it never join.
 */
static inline bool is_fragmented(uint32_t size)
{
    return is_over(heap.binned_bytes, FRAGMENT_SHARE) && size < heap.binned_bytes / 4;
}

/* Memory has run out, so take no short cuts. */
static OUT_OF_LINE offset_t last_resort(uint32_t size)
{
    flush();
    offset_t block = search_bins(size, INT32_MAX);
    return block ? block : reserve(size) ? heap.top : 0;
}

/* A space for a size that the bins cannot serve; or 0. */
static IN_LINE offset_t make_space(uint32_t size)
{
    if (suits_top(size))
        return heap.top;
    if (RARELY(is_over(size, BIG_SHARE) || caches_over(CACHE_SHARE) || last_is_growing())) {
        flush();
        offset_t block = find_fit(size);
        if (block || size <= room_in(heap.top))
            return block ? block : heap.top;
    }
    if (RARELY(is_fragmented(size)) && heap.table) {
        heap.open_classes = ALWAYS_OPEN / GRANULE;
        heap.until_opening = CLOSED_FOR;
    }
    return reserve(size) ? heap.top : last_resort(size);
}

/* A space with room for `size` bytes, or 0 if memory has run out. */
static IN_LINE offset_t find_space(uint32_t size)
{
    if (heap.pending)
        merge_pending();
    if (RARELY(caches_over(MASS_SHARE)))
        flush();
    offset_t block = search_bins(size, CANDIDATES);
    return block ? block : make_space(size);
}

static OUT_OF_LINE void *allocate_by_search(uint32_t size)
{
    offset_t space = find_space(size);
    return space ? claim(space, size) : NULL;
}

/* The same with no search, for when no bin is large enough. */
static OUT_OF_LINE void *allocate_by_growing(uint32_t size)
{
    offset_t space = make_space(size);
    return space ? claim(space, size) : NULL;
}

/* The same again, for when the search would only pick the first block of this bin. */
static OUT_OF_LINE void *allocate_first_of(uint32_t bin, uint32_t size)
{
    return claim(*next(bin_head(bin)), size);
}

/* A tagged block of exactly this size, from anywhere but a quick list; or NULL. */
static IN_LINE void *allocate(uint32_t size)
{
    if (heap.pending) {
        if (*tag(heap.pending) != size) /* with its flags, so one that follows a hole is merged */
            return allocate_by_search(size);
        heap.pending_bytes -= size;
        return pop(&heap.pending);
    }
    uint32_t bin = bin_for(size), filled = heap.filled_bins >> bin;
    if (!filled)
        return suits_top(size) ? claim(heap.top, size) : allocate_by_growing(size);
    if (size < CANDIDATE_BYTES && (!(filled & 1) || size_of(*next(bin_head(bin))) == size))
        return allocate_first_of(bin + __builtin_ctz(filled), size);
    return allocate_by_search(size);
}

/* One block with room for at least one of this size, and at most `count`; or 0. */
static IN_LINE offset_t allocate_several(uint32_t size, uint32_t count)
{
    offset_t space = find_space(size);
    return space ? offset_of(claim(space, room_up_to(space, count * size) / size * size)) : 0;
}

/* A new nursery has room for a part of the turns so far, since it may never be used. */
static OUT_OF_LINE void *allocate_from_nursery(uint32_t size)
{
    offset_t block = heap.nursery;
    heap.nursery = 0;
    if (!block || size_of(block) < size) {
        if (block)
            release(block);
        uint32_t count = smaller(heap.turns / 4, heap.end / BATCH_SHARE / size);
        if (!(block = allocate_several(size, larger(count, 1))))
            return NULL;
    }
    heap.nursery = size_of(block) > size ? split(block, size) : 0;
    return at(block);
}

/*
 * Where small blocks take turns with large ones, the large may die together. Their holes can then
 * merge only if the small ones were put elsewhere. Small is relative to the last large block. Most
 * programs mix the two at random, so the counts are kept with arithmetic rather than branches.
 */
static IN_LINE bool belongs_in_nursery(uint32_t size)
{
    if (heap.pending) /* memory is being reused, not laid out */
        return false;
    uint32_t is_large = size > heap.small_limit - heap.small_bytes;
    heap.turns += is_large & (heap.small_bytes > 0);
    heap.turns *= is_large == (size > heap.small_limit);
    heap.small_limit += is_large * (size / 8 * 5 - heap.small_limit);
    heap.small_bytes = !is_large * (heap.small_bytes + size);
    return RARELY(heap.turns > MIN_TURNS) && !is_large;
}

/* 5. Refilling a quick list. Each of these may flush, and so move the table. */

static inline uint32_t table_bytes(uint32_t page_count)
{
    return sizeof(struct table) + page_count + 1;
}

/* Makes the table, or moves it to a block that has a longer page map. */
static bool resize_table(uint32_t page_count)
{
    struct table *table = allocate(size_for(table_bytes(page_count)));
    if (!table)
        return false;
    memset(table, 0, table_bytes(page_count));
    if (heap.table) {
        memcpy(table, heap.table, table_bytes(heap.page_count));
        release(offset_of(heap.table));
    }
    adopt_table(table);
    heap.page_count = page_count;
    return true;
}

/* Cuts several blocks of class n at once, which is quicker than one by one; returns the first. */
static OUT_OF_LINE void *allocate_batch(uint32_t n, uint32_t count)
{
    uint32_t size = (n + 1) * GRANULE;
    offset_t first = allocate_several(size, count), list = 0;
    if (!first)
        return NULL;
    heap.cached += (size_of(first) - size) / GRANULE;
    for (offset_t block = first + size_of(first) - size; block > first; block -= size) {
        *tag(block) = size;
        *next(block) = list;
        list = block;
    }
    heap.table->quick[n][TAGGED] = list;
    *tag(first) = size;
    return at(first);
}

/*
 * The number of blocks from which class n gets runs. Each slot saves a granule, which must pay for
 * a half-empty page, for the page map and for the ends of runs, where larger slots waste more.
 */
static inline uint32_t popular_from(uint32_t n)
{
    return 16 + n * (PAGE / 8 / GRANULE) + n * n;
}

/* For a class whose quick list has run out. The more often it does, the larger its batches. */
static OUT_OF_LINE void *refill_with_blocks(uint32_t n, bool fits_slot)
{
    struct table *table = heap.table;
    uint32_t size = (n + 1) * GRANULE, demand = table->demand[n];
    if (RARELY(last_is_growing())) /* a batch would use up the room below that block */
        return allocate(size);
    if (n < heap.open_classes || heap.until_opening <= 4 * FIRST_CLOSED_FOR) { /* or near it */
        uint32_t count = larger(demand, BATCH_FROM + 1) - BATCH_FROM;
        table->demand[n] += count * size < heap.end / BATCH_SHARE && demand < UINT8_MAX;
        uint8_t *decaying = &table->demand[heap.refills++ % CLASS_COUNT];
        *decaying -= smaller(*decaying, DEMAND_DECAY);
        if (fits_slot && n < SLOT_CLASSES && (table->popularity[n] += count) > popular_from(n))
            heap.slot_classes |= 1u << n;
        if (count > 1)
            return allocate_batch(n, count);
    }
    return belongs_in_nursery(size) ? allocate_from_nursery(size) : allocate(size);
}

/*
 * Each run wastes its end, and the newest is half empty. The sum is least when a run's size goes
 * with the square root of all the class's bytes.
 */
static uint32_t run_size(uint32_t n)
{
    uint64_t end_waste = WORD + sizeof(struct run) + n * GRANULE * 3 / 4;
    uint64_t best_squared = 2 * end_waste * heap.table->popularity[n] * n * GRANULE;
    uint32_t size = PAGE;
    while (size < MAX_RUN_PAGES * PAGE && (uint64_t)size * size < best_squared)
        size += PAGE;
    return size;
}

/* A block of at least one page and at most `size` bytes, which starts on a page; or 0. */
static offset_t allocate_pages(uint32_t size)
{
    offset_t space = find_space(HOLDS_PAGE);
    if (!space)
        return 0;
    uint32_t gap = -space % PAGE;
    claim(space, gap + (room_up_to(space, gap + size) - gap) / PAGE * PAGE);
    if (gap) {
        split(space, gap);
        release(space);
    }
    return space + gap;
}

/* Gives class n a new run, if there is memory. The page map grows ahead, to be copied seldom. */
static void add_run(uint32_t n)
{
    offset_t start = allocate_pages(run_size(n));
    if (!start)
        return;
    uint32_t pages = (start + size_of(start)) / PAGE;
    if (pages <= heap.page_count || resize_table(pages + pages / 4 + 2 * MAX_RUN_PAGES))
        start_run(start, n);
    else
        release(start);
}

/* Moves the free slots of a run to the quick list, and takes the first. */
static inline void *take_from_run(uint32_t n)
{
    struct run *run = at(heap.table->runs[n]);
    list_remove(offset_of(run));
    heap.table->quick[n][SLOT] = run_start(offset_of(run)) + run->first_free;
    heap.cached += run->free_count * (n + 1);
    run->free_count = 0;
    return take_quick(n, SLOT);
}

static OUT_OF_LINE void *refill_with_slots(uint32_t n)
{
    uint32_t tagged_size = (n + 1) * GRANULE;
    if (heap.table->runs[n])
        return take_from_run(n);

    /* A tagged block does as well as a slot, and costs nothing if it would lie idle. */
    merge_pending();
    if (heap.binned_bytes > heap.end / HOLE_SHARE) {
        if (heap.table->quick[n][TAGGED])
            return take_quick(n, TAGGED);
        offset_t hole = find_fit(tagged_size);
        if (hole && size_of(hole) < HOLDS_PAGE)
            return claim(hole, tagged_size);
    }
    if (!last_is_growing())
        add_run(n);
    return heap.table->runs[n] ? take_from_run(n) : allocate(tagged_size);
}

/* 6. malloc and free */

mm_init_result_t mm_init(void)
{
    char *base = mem_sbrk(FIRST_BLOCK);
    if (base == (void *)-1)
        return MM_INIT_FAILED;
    memset(base, 0, FIRST_BLOCK);
    heap = (struct heap){.base = base, .top = FIRST_BLOCK, .end = FIRST_BLOCK};
    return MM_INIT_OK;
}

/* Counts a small request, and tells when they have repeated enough to be worth a table. */
static inline bool is_table_due(size_t request)
{
    if (RARELY(!(heap.seen_sizes >> (request / GRANULE) & 1))) {
        heap.seen_sizes |= 1u << (request / GRANULE);
        heap.until_table += REPEATS;
        heap.table_from = smaller(heap.table_from + TABLE_FROM, 8 * TABLE_FROM);
    }
    return --heap.until_table < 0;
}

/* The table waits while the heap is tiny, or while it would land on a growing block. */
static OUT_OF_LINE void *malloc_after_making_table(size_t request)
{
    bool has_place = !last_is_growing() || find_fit(table_bytes(0) + MIN_GAP / 2);
    heap.until_table = REPEATS;
    if (heap.end > heap.table_from && has_place && resize_table(0)) {
        heap.class_limit = CLASS_LIMIT;
        heap.open_classes = 1; /* the least that lets mm_free take slots */
        heap.until_opening = FIRST_CLOSED_FOR;
    }
    return mm_malloc(request);
}

void *mm_malloc(size_t size)
{
    if (size >= heap.class_limit) {
        if (size < CLASS_LIMIT && RARELY(is_table_due(size)))
            return malloc_after_making_table(size);
        uint32_t tagged = size_for((uint32_t)size);
        if (size >= CLASS_LIMIT && size <= MAX_REQUEST && belongs_in_nursery(tagged))
            return allocate_from_nursery(tagged);
        return RARELY(size > MAX_REQUEST) ? NULL : allocate(tagged);
    }
    size_t n = (size + WORD - 1) / GRANULE;
    size_t fits_slot = size - 1 < n * GRANULE; /* a size of 0 wraps, and does not */
    size_t kind = fits_slot & (heap.slot_classes >> n);
    if (RARELY(!heap.table->quick[n][kind]))
        return kind == SLOT ? refill_with_slots(n) : refill_with_blocks(n, fits_slot);
    return take_quick(n, kind);
}

/*
 * Blocks that die in the order of their birth leave one moving hole, which quick lists would break
 * up. Nearly all such blocks follow a hole, so the lists stay closed while two in three do.
 */
static inline void count_towards_opening(offset_t freed)
{
    if (*tag(freed) & PREV_FREE)
        heap.until_opening += heap.until_opening < CLOSED_FOR;
    else if ((heap.until_opening -= smaller(heap.until_opening, 2)) == 0)
        heap.open_classes = CLASS_COUNT;
}

static IN_LINE void cache(void *payload, bool is_open, size_t n, size_t kind)
{
    if (RARELY(!is_open)) {
        heap.pending_bytes += size_of(offset_of(payload));
        push(&heap.pending, payload);
        if (heap.until_opening)
            count_towards_opening(heap.pending);
    } else {
        push(&heap.table->quick[n][kind], payload);
        heap.cached += n + 1;
    }
}

void mm_free(void *ptr)
{
    if (RARELY(!ptr))
        return;
    /* A block that follows a hole should join it, so PREV_FREE counts as beyond every class. */
    uint32_t word = ((uint32_t *)ptr)[-1];
    size_t if_tagged = (word / GRANULE - 1) | ((word & PREV_FREE) * CLASS_COUNT);
    if (!heap.page_count) {
        cache(ptr, if_tagged < heap.open_classes, if_tagged, TAGGED);
        return;
    }
    /* Programs mix slots and blocks at random, so choose between them with a mask, not a branch. */
    size_t if_slot = slot_class(offset_of(ptr));
    size_t kind = if_slot != 0;
    if_tagged &= kind - 1; /* so a slot, which has nowhere else to go, always counts as open */
    cache(ptr, if_tagged < heap.open_classes, if_slot | if_tagged, kind);
}

/* 7. realloc */

/* The size that a block could reach without moving. */
static inline uint32_t reach(offset_t block)
{
    return size_of(block) + room_in(block + size_of(block));
}

/* Grows a block over the space after it, with some slack if there is room for that. */
static void *extend(offset_t block, uint32_t size)
{
    offset_t space = block + size_of(block);
    uint32_t needed = size - size_of(block);
    uint32_t gain = room_up_to(space, larger(needed, size / SLACK_PART & -GRANULE));
    if (space == heap.top && is_over(size, GROWING_SHARE))
        heap.grown_top = space + gain;
    claim(space, gain);
    *tag(block) += gain;
    return at(block);
}

/*
 * The last block can grow with the heap, until a small block lands on top of it. So one that is
 * most of the heap moves up when it runs out of holes for those. It moves down into a gap that is
 * much too wide. Both distances go with its size, so that it is seldom copied.
 */
static uint32_t gap_wanted(offset_t block, uint32_t size)
{
    uint32_t gap = (MIN_GAP + size / 64) & -GRANULE, room = room_before(block);
    bool is_crowded = last_is_growing() && size > heap.end / 2 + 4 * MIN_GAP && room < gap &&
                      !(heap.filled_bins >> bin_for(larger(MIN_GAP / 2, gap / 4)));
    return is_crowded || room > gap + size / 16 ? gap : room;
}

static void *grow_last(offset_t block, uint32_t size)
{
    uint32_t gap = gap_wanted(block, size), room = room_before(block);
    uint64_t new_top = (uint64_t)block - room + gap + size;
    if (new_top > heap.end && (new_top > UINT32_MAX || !reserve((offset_t)new_top - heap.top)))
        return NULL;
    return extend(gap == room ? block : relocate(block, gap), size);
}

static OUT_OF_LINE void *move(void *payload, uint32_t old_bytes, uint32_t request)
{
    void *copy = mm_malloc(request);
    if (copy) {
        memcpy(copy, payload, old_bytes);
        mm_free(payload);
    }
    return copy;
}

static OUT_OF_LINE void *resize(offset_t block, uint32_t request)
{
    uint32_t size = size_for(request), old_size = size_of(block);
    if (size < old_size) {
        release(split(block, size));
        return at(block);
    }
    if (block + old_size != heap.top && size > reach(block)) {
        merge_pending();
        if (size > reach(block) && is_over(size, BIG_SHARE))
            flush();
    }
    void *grown = block + old_size == heap.top ? grow_last(block, size) : NULL;
    if (!grown && size <= reach(block))
        grown = extend(block, size);
    return grown ? grown : move(at(block), old_size - WORD, request);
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
    uint32_t request = (uint32_t)size, slot_size = slot_class(block) * GRANULE;
    if (slot_size)
        return request <= slot_size ? ptr : move(ptr, slot_size, request);
    uint32_t has = size_of(block), needs = size_for(request);
    return needs <= has && has - needs <= has / SLACK_PART ? ptr : resize(block, request);
}

void *mm_calloc(size_t count, size_t size)
{
    size_t bytes;
    void *payload = __builtin_mul_overflow(count, size, &bytes) ? NULL : mm_malloc(bytes);
    return payload ? memset(payload, 0, bytes) : NULL;
}

/*
 * 8. The heap checker trusts nothing: it tests each offset before following it, and bounds each
 * walk. One pass over the heap counts what the lists should hold, and each list counts that off.
 */

struct census {
    int line;
    uint32_t binned_bytes, run_pages, listed_runs;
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
           size_of(block) > 0 && is_inside(block, size_of(block));
}

static bool is_slot(offset_t slot, uint32_t n)
{
    if (!is_inside(slot, GRANULE) || n == 0 || slot_class(slot) != n)
        return false;
    offset_t start = run_start(slot);
    return (slot - start) % (n * GRANULE) == 0 && slot - start + n * GRANULE <= slot_room(start);
}

static void check_globals(const struct census *census)
{
    require(census, at(heap.end - 1) == mem_heap_hi() && *next(0) == 0, 0, "the heap is misplaced");
    require(census, heap.top >= FIRST_BLOCK && heap.top <= heap.end, heap.top,
            "the top is outside the heap");
    bool uses = heap.class_limit || heap.open_classes || heap.until_opening || heap.page_count;
    require(census, heap.table || !uses, 0, "the table is missing");
    if (!heap.table)
        return;
    offset_t table = offset_of(heap.table);
    uint32_t size = size_for(table_bytes(heap.page_count));
    require(census, at(table) == heap.table && is_inside(table, size) && size_of(table) == size,
            table, "the table is not a block of its size");
    require(census, is_tagged_in_use(table) && !page_entry(UINT32_MAX), table,
            "the table is free, or its page map does not end in 0");
    require(census, heap.class_limit == CLASS_LIMIT && heap.open_classes - 1 < CLASS_COUNT, table,
            "the classes are miscounted");
    require(census, heap.slot_classes >> SLOT_CLASSES == 0, table, "too large a class uses runs");
}

static void check_run(struct census *census, offset_t start)
{
    uint32_t n = slot_class(start);
    require(census, start % PAGE == 0 && size_of(start) % PAGE == 0 && !(*tag(start) & FREE), start,
            "the page map takes a tagged block for a run");
    for (uint32_t page = 0; page < size_of(start) / PAGE; page++, census->run_pages++)
        require(census, n > 0 && page_entry(start + page * PAGE) == page * SLOT_CLASSES + n, start,
                "the page map is wrong about a run");

    const struct run *run = run_at(start);
    require(census, (run->free_count + 1u) * n * GRANULE <= slot_room(start), start,
            "a run is empty, or miscounts its free slots");
    offset_t slot = run->free_count ? start + run->first_free : 0;
    for (uint32_t i = 0; i < run->free_count; i++, slot = *next(slot))
        require(census, slot - start < size_of(start) && is_slot(slot, n), start,
                "a run's list of free slots leads astray");
    require(census, slot == 0, start, "a run has more free slots than it counts");
    census->listed_runs += run->free_count > 0;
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
        if (page_entry(block)) {
            check_run(census, block);
        } else if (*tag(block) & FREE) {
            require(census, !after_free && block + size != heap.top, block,
                    "a free block has not been merged with its neighbour");
            require(census, tag(block + size)[-1] == size, block, "tag and footer disagree");
            census->binned_bytes += size < MIN_BINNED ? 0 : size;
        }
        after_free = *tag(block) & FREE;
    }
    for (uint32_t page = 0; page < heap.page_count; page++)
        census->run_pages -= heap.table->page_map[page] != 0;
    require(census, census->run_pages == 0, 0, "the page map has a run where there is none");
}

/* Since each node must point back at the one before it, a list cannot loop unnoticed. */
static void check_bins(struct census *census)
{
    uint32_t filled = 0, bytes = 0;
    for (uint32_t bin = 0; bin < BIN_COUNT; bin++)
        for (offset_t last = bin_head(bin), block; (block = *next(last)); last = block) {
            require(census, is_inside(block, MIN_BINNED) && *prev(block) == last, last,
                    "a bin's links disagree");
            require(census, *tag(block) & FREE && bin_for(size_of(block)) == bin, block,
                    "a block is in use, or in the wrong bin");
            filled |= 1u << bin;
            bytes += size_of(block);
        }
    require(census, filled == heap.filled_bins, BINS, "the map of filled bins is wrong");
    require(census, bytes == census->binned_bytes && bytes == heap.binned_bytes, BINS,
            "the bins do not hold exactly the free blocks");
}

static void check_run_lists(struct census *census)
{
    for (uint32_t n = 0; heap.table && n < SLOT_CLASSES; n++)
        for (offset_t last = offset_of(&heap.table->runs[n]), run; (run = *next(last));
             last = run) {
            require(census, n > 0 && slot_class(run) == n && at(run) == run_at(run_start(run)),
                    last, "a list of runs leads astray");
            require(census, *prev(run) == last && run_at(run_start(run))->free_count > 0, run,
                    "a run is full, or its links disagree");
            census->listed_runs--;
        }
    require(census, census->listed_runs == 0, 0, "a run with free slots is on no list");
}

static void check_caches(const struct census *census)
{
    uint64_t cached = 0, bytes = 0;
    for (offset_t block = heap.pending; block; block = *next(block))
        require(census, is_tagged_in_use(block) && (bytes += size_of(block)) <= heap.pending_bytes,
                block, "the pending list leads astray");
    require(census, bytes == heap.pending_bytes, 0, "the pending list is cut short");
    require(census, !heap.nursery || is_tagged_in_use(heap.nursery), heap.nursery,
            "the nursery is not a block in use");
    for (uint32_t n = 0; heap.table && n < CLASS_COUNT; n++)
        for (enum kind kind = TAGGED; kind <= SLOT; kind++)
            for (offset_t block = heap.table->quick[n][kind]; block; block = *next(block)) {
                bool is_block = is_tagged_in_use(block) && size_of(block) == (n + 1) * GRANULE;
                require(census, kind == SLOT ? is_slot(block, n) : is_block, block,
                        "a quick list holds something of another size");
                cached += n + 1;
                require(census, cached <= heap.cached, block, "a quick list is too long");
            }
    require(census, cached == heap.cached, 0, "a quick list is cut short");
}

mm_check_result_t mm_checkheap(int lineno)
{
    struct census census = {.line = lineno};
    check_globals(&census);
    check_blocks(&census);
    check_bins(&census);
    check_run_lists(&census);
    check_caches(&census);
    return MM_HEAP_SOUND;
}
