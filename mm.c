/*
 * A tight and quick allocator: best fit with boundary tags, and short cuts for small requests.
 *
 *            0             FIRST_BLOCK                                 top      end
 *   heap     | null | bins | block | block | table | run | block | ... | unused |
 *
 *   in use   | tag | payload                               |   tag: size, FREE, PREV_FREE
 *   hole     | tag | next | prev |                  | size |   in the bin for its size
 *   run      | tag | slot | slot | slot | ... | struct run |   one page; slots have no tags
 *
 * Tags and links take 4 bytes. A block is named by its payload's offset from the start of the
 * heap, and 0 is null. So the heap ends at 4 GiB, and a request that would pass that gets NULL.
 *
 * Each part of the file builds on those before it:
 *
 *   1. Blocks and bins: best fit, splitting and merging. This much could be a whole allocator.
 *   2. Runs: where a tag would cost a whole granule, a popular size gets slots without tags.
 *   3. Caches: free only pushes a block on a list, where it still looks in use. A flush frees such
 *      blocks in earnest, when that may save growing the heap. A large buffer's place is kept.
 *   4. Allocating a tagged block: from a bin, from the top, or from the nursery.
 *   5. Allocating a slot.
 *   6. malloc and free, and what they learn about the program as it runs.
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
#define ASSUME(truth) ((truth) ? (void)0 : __builtin_unreachable()) /* spares later tests */
#define RARELY(condition) __builtin_expect(!!(condition), 0)

typedef uint32_t word_t; /* a size or an offset, as it is stored */
typedef size_t offset_t; /* as wide as a pointer, to be added to one without conversion */

enum {
    WORD = sizeof(word_t),
    GRANULE = MM_ALIGNMENT, /* every size is a multiple of this */
    MIN_BINNED = 4 * WORD,  /* a smaller hole has no room for links, and waits to be merged */

    BIN_COUNT = 48,
    FIRST_COARSENESS = 2,   /* until there is a table, the bins are joined in fours */
    FIRST_HEADS = 2 * WORD, /* where their heads are until then */
    FIRST_BLOCK = 64,       /* all that an empty heap costs */

    CLASS_COUNT = 32,                                     /* class n has blocks of n granules */
    CLASS_LIMIT = (CLASS_COUNT - 1) * GRANULE - WORD + 1, /* the least request that has no class */
    SLOT_CLASSES = 12,                                    /* a larger slot would save too little */
    PAGE = 1024,                                          /* the size and alignment of a run */
};

/* Policy. A SHARE of n is an nth of the heap, so that no short cut wastes much of a small one. */
enum {
    CANDIDATES = 8,      /* holes tried in a bin: more hardly improve the fit */
    WORTH_SEARCH = 512,  /* a smaller block takes the first hole that fits, as little is at stake */
    GROWTH_SHARE = 512,  /* the heap grows by at least this, to call mem_sbrk less often */
    MIN_GROWTH = 64,     /* plus this, so that the same is true of a tiny heap */
    TRIFLE = 256,        /* bytes that are not worth any trouble, however small the heap */
    FLUSH_SHARE = 32,    /* with less than this at stake, growing is cheaper than a flush */
    MASS_SHARE = 12,     /* freeing this much at once ends a phase of the program */
    FRAGMENT_SHARE = 12, /* growing with this much in holes shows that quick lists do harm */
    ALWAYS_OPEN = 32,    /* but blocks this small are too common to go without */
    OPEN_SHARE = 8192,   /* plus this, since a large heap gains nothing by closing them */
    CLOSED_FOR = 60000,  /* a long count, since opening too soon costs growth for good */
    FIRST_CLOSED_FOR = 12, /* long enough to tell whether blocks die in the order of their birth */
    NURSERY_SHARE = 16,    /* the largest nursery, since a pattern may be chance, or end */
    BUFFER_SHARE = 8,      /* a freed block this large is likely to be wanted again */
    BUFFER_PART = 8,       /* so the heap may grow by this part of it, to keep its place whole */
    BUFFER_EXTRA = 1536,   /* plus this, or a few blocks would take the place of a small one */
    BUFFER_RISK = 3,       /* but by no more than this part, which is lost if it does not return */
    SAMPLE_EVERY = 17,     /* a prime, so that it does not fall into step with a program's loop */
    REPEATS = 3,           /* samples of each size, on average, before the table can pay */
    TABLE_BLOCKS = 256,    /* and the heap must hold this many such blocks, or pages if less */
    RUN_SHARE = 64,        /* a size that could have saved this much as slots gets runs */
    IDLE_SHARE = 128,      /* with less than this in holes, tagged sizes will fill them */
    MIN_GAP = 320,         /* below a growing block: room for a few small ones */
};

#define MAX_REQUEST (UINT32_MAX - 2 * GRANULE)
#define MAX_INCREMENT ((size_t)INT32_MAX & -GRANULE) /* mem_sbrk may take an int */

enum { FREE = 1, PREV_FREE = 2 };

/* The number of a quick list is its class, plus one of these. */
enum { SLOTS = 0, TAGGED = CLASS_COUNT };

/* The end of a run. It is on its class's list exactly when it has free slots. */
struct run {
    word_t next, prev;
    uint16_t first_free; /* from the run's start; the others follow through `next` */
    uint16_t free_count; /* not counting those on a quick list */
};

enum { SLOT_ROOM = PAGE - WORD - sizeof(struct run) };

/* An ordinary block, which is made once the heap is large and busy enough to afford it. */
struct table {
    word_t quick[TAGGED + CLASS_COUNT];
    word_t heads[BIN_COUNT + SLOT_CLASSES];   /* of the bins, and then of each class's runs */
    uint16_t savings[SLOT_CLASSES];           /* about how many bytes a class's slots would save */
    uint8_t list_for[CLASS_LIMIT / WORD + 1]; /* the quick list for a request of so many words */
    uint8_t page_map[];                       /* a byte for each page below `mapped` */
};

static struct heap {
    char *base;
    word_t top; /* where a new last block would go; the block before it is never free */
    word_t end;
    word_t *heads;
    uint64_t filled_bins; /* a bit for each bin that is not empty */
    word_t coarseness;    /* the low bits that are dropped from a bin's number */
    word_t hole_bytes;

    struct table *table;
    word_t mapped;        /* there are no runs above this */
    word_t open_lists;    /* how many of the quick lists take freed blocks */
    word_t until_opening; /* counted down by frees; 0 if all are open, or if there is no table */
    word_t cached;        /* the granules on all the quick lists */
    word_t pending;       /* freed blocks that are to be merged before the next search */
    word_t pending_bytes;

    word_t buffer;          /* a block in use, which keeps the place of a large one; or 0 */
    word_t buffer_until;    /* how far the heap may grow meanwhile */
    word_t nursery;         /* a block in use, from which small ones are cut; or 0 */
    word_t nursery_classes; /* a bit for each class that has been cut from it */
    word_t rises;      /* a bit for each recent allocation: was it much larger than the last? */
    word_t rise_above; /* what would count as much larger now */

    word_t until_sample;
    word_t until_table;  /* in samples */
    word_t seen_classes; /* a bit for each class that has been sampled */
    int checked_from;    /* the line that called mm_checkheap */
} heap;

_Static_assert(FIRST_BLOCK % GRANULE == 0 && PAGE % GRANULE == 0, "payloads are aligned");
_Static_assert(FIRST_HEADS + (BIN_COUNT >> FIRST_COARSENESS) * WORD < FIRST_BLOCK, "the heads fit");
_Static_assert(BIN_COUNT + SLOT_CLASSES <= FIRST_BLOCK, "no list's number is a block's offset");

/* 1. Blocks and bins */

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* The size of the least block that holds `request` bytes and a tag. */
static inline size_t size_for(size_t request)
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

static inline word_t *tag(offset_t block)
{
    return (word_t *)at(block) - 1;
}

static inline size_t size_of(offset_t block)
{
    return *tag(block) & ~(word_t)(FREE | PREV_FREE);
}

/* The size of the hole before this block, which its last word tells; or 0. */
static inline size_t room_before(offset_t block)
{
    return *tag(block) & PREV_FREE ? tag(block)[-1] : 0;
}

static inline word_t *next(offset_t node)
{
    return at(node);
}

/* The heap's second word is the `prev` of null. Nothing reads it; it saves lists a test. */
static inline word_t *prev(offset_t node)
{
    return next(node) + 1;
}

/* The first node's `prev` is the number of its list, so the heads can move without telling it. */
static inline void list_insert(size_t list, offset_t node)
{
    offset_t first = heap.heads[list];
    *next(node) = first;
    *prev(first) = node;
    *prev(node) = list;
    heap.heads[list] = node;
}

static inline void list_remove(offset_t node)
{
    offset_t before = *prev(node), after = *next(node);
    *(before < FIRST_BLOCK ? &heap.heads[before] : next(before)) = after;
    *prev(after) = before;
}

/* Four bins for each doubling of size, by its three leading bits. The last takes all the rest. */
static inline size_t bin_for(word_t size)
{
    word_t shift = (31 ^ __builtin_clz(size | 4 * GRANULE)) - 2;
    word_t bin = 4 * (shift - __builtin_ctz(GRANULE)) + (size >> shift) - 1;
    return (bin < BIN_COUNT - 1 ? bin : BIN_COUNT - 1) >> heap.coarseness;
}

static IN_LINE void make_hole(offset_t hole, size_t size)
{
    *tag(hole) = size | FREE;
    tag(hole + size)[-1] = size;
    if (GRANULE < MIN_BINNED && size < MIN_BINNED)
        return;
    size_t bin = bin_for(size);
    list_insert(bin, hole);
    heap.filled_bins |= (uint64_t)1 << bin;
}

static IN_LINE void bin_remove(offset_t hole, size_t size)
{
    if (GRANULE < MIN_BINNED && size < MIN_BINNED)
        return;
    offset_t before = *prev(hole);
    uint64_t was_alone = (*next(hole) == 0) & (before < FIRST_BLOCK);
    list_remove(hole);
    heap.filled_bins ^= was_alone << before % 64;
}

/* The bins that have holes, from that of this size upwards. */
static inline uint64_t bins_from(size_t size)
{
    return heap.filled_bins & UINT64_MAX << bin_for(size);
}

/* The tightest fit among the first holes of the first bin that has one; or 0. */
static OUT_OF_LINE offset_t find_fit(size_t size, word_t candidates)
{
    offset_t best = 0;
    word_t least_excess = UINT32_MAX - size; /* that of a hole too small wraps to above this */
    for (uint64_t bins = bins_from(size); bins && !best; bins &= bins - 1) {
        word_t left = candidates;
        for (offset_t hole = heap.heads[__builtin_ctzll(bins)]; hole; hole = *next(hole)) {
            word_t excess = size_of(hole) - size;
            best = excess < least_excess ? hole : best;
            least_excess = excess < least_excess ? excess : least_excess;
            if (!excess || !--left)
                break;
        }
    }
    return best;
}

/* Frees a block in earnest, merging it with the holes beside it or with the top. */
static IN_LINE void merge(offset_t block)
{
    offset_t after = block + size_of(block);
    heap.hole_bytes += size_of(block);
    if (*tag(block) & PREV_FREE) {
        size_t size = room_before(block);
        block -= size;
        bin_remove(block, size);
    }
    if (after == heap.top) {
        heap.top = block;
        heap.hole_bytes -= after - block;
        return;
    }
    if (*tag(after) & FREE) {
        size_t size = size_of(after);
        bin_remove(after, size);
        after += size;
    } else {
        *tag(after) |= PREV_FREE;
    }
    make_hole(block, after - block);
}

/* For paths that are too rare to have their own copy of merge. */
static OUT_OF_LINE void release(offset_t block)
{
    merge(block);
}

/* Cuts a block in use in two, and returns the second. */
static inline offset_t split(offset_t block, size_t size)
{
    size_t rest = size_of(block) - size;
    *tag(block) -= rest;
    *tag(block + size) = rest;
    return block + size;
}

/* Frees the first `bytes` of a block in use, and returns the rest. */
static offset_t cut_front(offset_t block, size_t bytes)
{
    if (bytes) {
        split(block, bytes);
        release(block);
    }
    return block + bytes;
}

static inline size_t room_at_top(void)
{
    return heap.end - heap.top;
}

static IN_LINE void *claim_top(size_t size)
{
    offset_t block = heap.top;
    heap.top += size;
    *tag(block) = size;
    return at(block);
}

static IN_LINE void *claim_hole(offset_t hole, size_t size)
{
    size_t room = size_of(hole);
    bin_remove(hole, room);
    *tag(hole) = size;
    heap.hole_bytes -= size;
    if (room > size)
        make_hole(hole + size, room - size);
    else
        *tag(hole + size) &= ~(word_t)PREV_FREE;
    return at(hole);
}

/* A space is a hole or the top. This makes its first `size` bytes a block in use. */
static OUT_OF_LINE void *claim(offset_t space, size_t size)
{
    return space == heap.top ? claim_top(size) : claim_hole(space, size);
}

static IN_LINE bool grow_heap(size_t bytes)
{
    if (RARELY(bytes > UINT32_MAX - heap.end || mem_sbrk((mem_increment_t)bytes) == (void *)-1))
        return false;
    heap.end += bytes;
    return true;
}

/* Gives the top at least this much room, unless memory has run out. */
static IN_LINE bool reserve(size_t size)
{
    while (size > room_at_top()) {
        size_t missing = smaller(size - room_at_top(), MAX_INCREMENT);
        size_t step = (heap.end / GROWTH_SHARE + MIN_GROWTH) & -GRANULE;
        if (!grow_heap(larger(missing, step)) && !grow_heap(missing))
            return false;
    }
    return true;
}

/* Moves a block so that `gap` bytes are free before it. To move up, it needs room at the top. */
static OUT_OF_LINE offset_t relocate(offset_t block, size_t gap)
{
    size_t size = size_of(block);
    offset_t start = block - room_before(block), target = start + gap;
    if (start < block)
        claim(start, block - start);
    if (target > block)
        claim(heap.top, target - block);
    memmove(at(target), at(block), size - WORD);
    if (at(block) == heap.table) { /* at once, since what follows uses the bins */
        heap.table = at(target);
        heap.heads = heap.table->heads;
    }
    *tag(start) = larger(block, target) + size - start;
    cut_front(start, gap);
    if (target < block)
        release(split(target, size));
    return target;
}

/* 2. Runs */

/* The class of a slot, or 0 for a tagged block. So no payload is ever mistaken for a tag. */
static inline size_t slot_class(offset_t block)
{
    return block < heap.mapped ? heap.table->page_map[block / PAGE] : 0;
}

static inline offset_t page_of(offset_t inside)
{
    return inside / PAGE * PAGE;
}

static inline struct run *run_of(offset_t inside)
{
    return at(page_of(inside) + SLOT_ROOM);
}

/* Frees a slot in earnest, and with its last slot the run. */
static inline void release_slot(offset_t slot, size_t n)
{
    offset_t start = page_of(slot);
    struct run *run = run_of(start);
    *next(slot) = run->free_count ? start + run->first_free : 0;
    run->first_free = slot - start;
    if (run->free_count++ == 0)
        list_insert(BIN_COUNT + n, offset_of(run));
    if ((run->free_count + 1) * n * GRANULE > SLOT_ROOM) {
        list_remove(offset_of(run));
        heap.table->page_map[start / PAGE] = 0;
        release(start);
    }
}

/* 3. Caches. The quick lists and the pending list are stacks, linked through `next` alone. */

static IN_LINE void push(word_t *stack, void *payload)
{
    offset_t block = offset_of(payload);
    *(word_t *)payload = *stack;
    *stack = block;
}

static IN_LINE void *pop(word_t *stack)
{
    word_t *payload = at(*stack);
    *stack = *payload;
    return payload;
}

static IN_LINE void *take_quick(size_t list)
{
    heap.cached -= list % CLASS_COUNT;
    return pop(&heap.table->quick[list]);
}

static inline bool is_over(size_t bytes, word_t share)
{
    return bytes > heap.end / share + TRIFLE;
}

/* For the nursery and the buffer. */
static inline void give_back(word_t *block)
{
    if (*block)
        release(*block);
    *block = 0;
}

/*
 * Programs often free a large buffer and soon ask for another. One small block in its place would
 * make the heap grow by all of it, so the place is kept: the far end of a hole, which is used last.
 */
static OUT_OF_LINE void keep_buffer(size_t size)
{
    give_back(&heap.buffer);
    offset_t hole = find_fit(size, CANDIDATES);
    if (!hole)
        return;
    size_t room = size_of(hole);
    claim(hole, room);
    heap.buffer = cut_front(hole, room - size);
    heap.buffer_until = heap.end + smaller(size / BUFFER_PART + BUFFER_EXTRA, size / BUFFER_RISK);
}

static OUT_OF_LINE void merge_pending(void)
{
    size_t largest = 0;
    heap.pending_bytes = 0;
    while (heap.pending) {
        largest = larger(largest, size_of(heap.pending));
        merge(offset_of(pop(&heap.pending)));
    }
    if (RARELY(is_over(largest, BUFFER_SHARE) && heap.filled_bins))
        keep_buffer(largest);
}

/* Empties the nursery and the quick lists. This can move the table. */
static OUT_OF_LINE void flush(void)
{
    give_back(&heap.nursery);
    for (size_t n = 1; heap.cached > 0; n++) {
        while (heap.table->quick[TAGGED + n])
            merge(offset_of(take_quick(TAGGED + n)));
        while (heap.table->quick[SLOTS + n])
            release_slot(offset_of(take_quick(SLOTS + n)), n);
    }
    if (heap.table && room_before(offset_of(heap.table))) /* never freed, it would part two holes */
        relocate(offset_of(heap.table), 0);
}

/* 4. Allocating a tagged block */

/*
 * Grows the heap for a block. If the holes have its bytes many times over, the quick lists close:
 * they refill each small gap at once, so the holes around it never join.
 */
static IN_LINE bool grow_for(size_t size)
{
    if (heap.table && size < heap.hole_bytes / 4 && is_over(heap.hole_bytes, FRAGMENT_SHARE)) {
        size_t harmless = ALWAYS_OPEN + heap.end / OPEN_SHARE;
        heap.open_lists = TAGGED + smaller(harmless / GRANULE + 1, CLASS_COUNT);
        heap.until_opening = CLOSED_FOR;
    }
    return reserve(size);
}

/* Whether to cut this size from the buffer's place, rather than grow the heap. */
static inline bool is_buffer_due(size_t size)
{
    return heap.buffer &&
           (size >= size_of(heap.buffer) / BUFFER_RISK || heap.top + size > heap.buffer_until);
}

static inline bool is_flush_due(size_t size)
{
    return (heap.table || heap.nursery) && is_over(size + heap.cached * GRANULE, FLUSH_SHARE);
}

/* A space that has room for this size already; or 0. */
static inline offset_t find_room(size_t size)
{
    offset_t hole = find_fit(size, CANDIDATES);
    return hole ? hole : size <= room_at_top() ? heap.top : 0;
}

/* A space with room for `size` bytes, or 0 if memory has run out. */
static OUT_OF_LINE offset_t find_space(size_t size)
{
    if (heap.pending)
        merge_pending();
    offset_t space = find_room(size);
    if (!space && is_buffer_due(size)) {
        give_back(&heap.buffer);
        space = find_room(size);
    }
    if (!space && is_flush_due(size)) {
        flush();
        space = find_room(size);
    }
    if (space || grow_for(size))
        return space ? space : heap.top;

    /* Memory has run out, so take no short cuts. */
    give_back(&heap.buffer);
    flush();
    space = find_fit(size, UINT32_MAX);
    return space ? space : reserve(size) ? heap.top : 0;
}

/* The whole of best fit. The two functions after it are short cuts to the same end. */
static OUT_OF_LINE void *allocate_by_search(size_t size)
{
    offset_t space = find_space(size);
    return space ? claim(space, size) : NULL;
}

static OUT_OF_LINE void *allocate_by_growing(size_t size)
{
    bool is_simple = !is_buffer_due(size) && !is_flush_due(size);
    return is_simple && grow_for(size) ? claim_top(size) : allocate_by_search(size);
}

/* Only a large block is worth a choice of holes. */
static IN_LINE void *allocate_quickly(size_t size)
{
    uint64_t bins = bins_from(size);
    if (!bins)
        return size <= room_at_top() ? claim_top(size) : allocate_by_growing(size);
    offset_t bin = __builtin_ctzll(bins), hole = heap.heads[bin];
    if (RARELY(size_of(hole) < size || (size >= WORTH_SEARCH && *next(hole))))
        return allocate_by_search(size);
    ASSUME(*prev(hole) == bin && bin < BIN_COUNT && size_of(hole) >= MIN_BINNED);
    return claim_hole(hole, size);
}

static OUT_OF_LINE void *allocate_after_merging(size_t size)
{
    bool ends_phase = is_over(heap.pending_bytes, MASS_SHARE);
    merge_pending();
    if (heap.table && RARELY(ends_phase))
        flush();
    return allocate_quickly(size);
}

/* The recent rises that differ from the sixth before. None do if their period is two or three. */
static inline word_t irregular_rises(void)
{
    return (heap.rises ^ heap.rises >> 6) & UINT32_MAX >> 6;
}

/*
 * Where small blocks take turns with large ones, the large may die together. Their holes can then
 * merge only if the small ones were put elsewhere. This notes a size, and tells if it is a small
 * one in such a pattern, which must have held for the last 16 comparisons.
 */
static IN_LINE bool belongs_in_nursery(word_t size)
{
    heap.rises = 2 * heap.rises + (size > heap.rise_above);
    heap.rise_above = larger(size + size / 4, heap.rise_above / 8); /* two small sizes may differ */
    return RARELY((uint16_t)irregular_rises() == 0) && heap.rises & 6 && !(heap.rises & 1);
}

/*
 * Each nursery keeps two holes apart, and the newest is half empty. The sum of those losses is
 * least when its size goes with the square root of the heap's, for which a power of two will do.
 */
static OUT_OF_LINE void *allocate_from_nursery(size_t size)
{
    offset_t block = heap.nursery;
    if (!block || size_of(block) < size) {
        give_back(&heap.nursery);
        if (!(block = find_space(size)))
            return NULL;
        size_t count = (size_t)1 << (64 - __builtin_clzll(heap.end / size * 2 | 1)) / 2;
        count = smaller(count, 1 + heap.end / NURSERY_SHARE / size);
        if (block == heap.top)
            (void)reserve(count * size); /* if this fails, what is there will do */
        size_t room = block == heap.top ? room_at_top() : size_of(block);
        claim(block, smaller(count, room / size) * size);
    }
    heap.nursery_classes |= 1u << size / GRANULE % CLASS_COUNT;
    heap.nursery = size_of(block) > size ? split(block, size) : 0;
    return at(block);
}

/* A tagged block of exactly this size, from anywhere but a quick list; or NULL. */
static IN_LINE void *allocate(size_t size)
{
    if (!heap.pending)
        return belongs_in_nursery(size) ? allocate_from_nursery(size) : allocate_quickly(size);
    if (*tag(heap.pending) != size) /* with its flags, so one that follows a hole is merged */
        return allocate_after_merging(size);
    heap.pending_bytes -= size;
    return pop(&heap.pending);
}

/* 5. Allocating a slot */

/* Moves the table to a block with a longer page map: well past `end`, so that this is rare. */
static bool extend_page_map(offset_t end)
{
    size_t pages = smaller(end / PAGE + end / PAGE / 4 + 32, UINT32_MAX / PAGE);
    struct table *table = allocate_by_search(size_for(sizeof *table + pages)), *old = heap.table;
    if (!table)
        return false;
    heap.table = memcpy(table, old, sizeof *table + heap.mapped / PAGE);
    memset(&table->page_map[heap.mapped / PAGE], 0, pages - heap.mapped / PAGE);
    heap.heads = table->heads;
    heap.mapped = pages * PAGE;
    release(offset_of(old));
    return true;
}

/* Gives class n a new run, if there is memory. The gap before its page depends on the space. */
static OUT_OF_LINE void add_run(size_t n)
{
    offset_t space;
    size_t gap = 0;
    while ((space = find_space(gap + PAGE)) && -space % PAGE > gap)
        gap = -space % PAGE;
    if (!space)
        return;
    gap = -space % PAGE;
    claim(space, gap + PAGE);
    offset_t page = cut_front(space, gap);
    if (page >= heap.mapped && !extend_page_map(page)) {
        release(page);
        return;
    }
    heap.table->page_map[page / PAGE] = n;
    *run_of(page) = (struct run){.free_count = 0};
    size_t count = SLOT_ROOM / (n * GRANULE);
    heap.cached += count * n;
    word_t first = 0;
    while (count-- > 0)
        push(&first, at(page + count * n * GRANULE));
    heap.table->quick[SLOTS + n] = first;
}

/* Moves the free slots of a run to the quick list, and takes the first. */
static inline void *take_from_run(size_t n)
{
    struct run *run = at(heap.heads[BIN_COUNT + n]);
    list_remove(offset_of(run));
    heap.table->quick[SLOTS + n] = page_of(offset_of(run)) + run->first_free;
    heap.cached += run->free_count * n;
    run->free_count = 0;
    return take_quick(SLOTS + n);
}

/* For a class whose quick list has no slots. */
static OUT_OF_LINE void *allocate_slot(size_t n)
{
    size_t tagged_size = (n + 1) * GRANULE;
    if (heap.heads[BIN_COUNT + n])
        return take_from_run(n);

    /* A tagged block does as well as a slot, and costs nothing if it would lie idle. */
    if (heap.pending)
        merge_pending();
    if (heap.table->quick[TAGGED + n + 1])
        return take_quick(TAGGED + n + 1);
    offset_t hole = is_over(heap.hole_bytes, IDLE_SHARE) ? find_fit(tagged_size, CANDIDATES) : 0;
    if (hole && size_of(hole) < PAGE)
        return claim(hole, tagged_size);
    add_run(n);
    return heap.table->quick[SLOTS + n] ? take_quick(SLOTS + n) : allocate_by_search(tagged_size);
}

/* 6. malloc and free */

mm_init_result_t mm_init(void)
{
    char *base = mem_sbrk(FIRST_BLOCK);
    if (base == (void *)-1)
        return MM_INIT_FAILED;
    memset(base, 0, FIRST_BLOCK);
    heap = (struct heap){.base = base, .top = FIRST_BLOCK, .end = FIRST_BLOCK};
    heap.heads = at(FIRST_HEADS);
    heap.coarseness = FIRST_COARSENESS;
    heap.until_sample = SAMPLE_EVERY;
    heap.until_table = REPEATS - 1;
    return MM_INIT_OK;
}

/* Starts the quick lists, and sorts the holes into the full set of bins. */
static void make_table(void)
{
    struct table *table = allocate_by_search(size_for(sizeof *table));
    if (!table)
        return;
    word_t *old_heads = heap.heads;
    heap.table = memset(table, 0, sizeof *table);
    heap.heads = table->heads;
    heap.filled_bins = heap.coarseness = 0;
    for (size_t bin = 0; bin < BIN_COUNT >> FIRST_COARSENESS; bin++)
        while (old_heads[bin]) {
            offset_t hole = offset_of(pop(&old_heads[bin]));
            make_hole(hole, size_of(hole));
        }
    for (size_t words = 0; words < sizeof table->list_for; words++)
        table->list_for[words] = TAGGED + size_for(words * WORD) / GRANULE;
    heap.open_lists = TAGGED;
    heap.until_opening = FIRST_CLOSED_FOR;
}

/* The table pays once sizes repeat. The smaller the blocks, the smaller the heap may be. */
static bool is_table_due(size_t size)
{
    word_t class_bit = 1u << smaller(size / GRANULE, CLASS_COUNT - 1);
    heap.until_table += heap.seen_classes & class_bit ? 0 : REPEATS;
    heap.seen_classes |= class_bit;
    heap.until_table -= heap.until_table > 0;
    return !heap.until_table && heap.end > TABLE_BLOCKS * smaller(size, PAGE);
}

/*
 * Class n gets runs once they would have paid for the newest, which is half empty. A tiny heap is
 * likely to grow, so it waits for less. Where slots leave much of a page over, they never pay.
 */
static void count_towards_runs(size_t n)
{
    size_t as_tagged = (n + 1) * GRANULE, as_slot = PAGE / (SLOT_ROOM / (n * GRANULE));
    heap.table->savings[n] += SAMPLE_EVERY * (as_tagged - smaller(as_slot, as_tagged));
    if (heap.table->savings[n] > smaller(heap.end / RUN_SHARE, PAGE / 2))
        heap.table->list_for[n * GRANULE / WORD] = SLOTS + n;
}

/* Counting is too slow to do for every request, so only a sample of the slow ones comes here. */
static OUT_OF_LINE void *malloc_sampled(size_t request)
{
    size_t size = size_for(request), n = size / GRANULE - 1;
    bool would_save_tag = n < SLOT_CLASSES && request > 0 && request <= n * GRANULE;
    heap.until_sample = SAMPLE_EVERY;
    if ((uint16_t)irregular_rises()) { /* any turns have ended */
        give_back(&heap.nursery);
        heap.nursery_classes = 0;
    }
    /* Just after a free it may be churn. Slots for part of a nursery would hide its pattern. */
    bool is_mixed = heap.nursery_classes & (heap.nursery_classes - 1);
    if (heap.table && would_save_tag && !heap.pending && !is_mixed)
        count_towards_runs(n);
    if (!heap.table && is_table_due(size))
        make_table();
    return allocate(size);
}

void *mm_malloc(size_t size)
{
    if (heap.table && size < CLASS_LIMIT) {
        size_t list = heap.table->list_for[(size + WORD - 1) / WORD];
        if (heap.table->quick[list])
            return take_quick(list);
        if (RARELY(list < TAGGED))
            return allocate_slot(list - SLOTS);
    } else if (RARELY(size > MAX_REQUEST)) {
        return NULL;
    }
    return RARELY(--heap.until_sample == 0) ? malloc_sampled(size) : allocate(size_for(size));
}

/*
 * Blocks that die in the order of their birth leave one moving hole, which quick lists would break
 * up. Nearly all such blocks follow a hole, so the lists stay closed while two in three do.
 */
static inline void count_towards_opening(bool follows_hole)
{
    if (follows_hole)
        heap.until_opening += heap.until_opening < CLOSED_FOR;
    else if ((heap.until_opening -= smaller(heap.until_opening, 2)) == 0)
        heap.open_lists = TAGGED + CLASS_COUNT;
}

/*
 * A tag's size in granules, with its flags rotated to the top. So a block that follows a hole is
 * beyond every quick list, as it should be: it is worth more as a part of that hole.
 */
static inline word_t class_of(word_t word)
{
    return word >> __builtin_ctz(GRANULE) | word << (32 - __builtin_ctz(GRANULE));
}

void mm_free(void *ptr)
{
    if (RARELY(!ptr))
        return;
    word_t word = ((word_t *)ptr)[-1], list = TAGGED + class_of(word);
    if (offset_of(ptr) < heap.mapped) {
        /* Programs mix slots and blocks at random, so choose with a mask rather than a branch. */
        word_t n = slot_class(offset_of(ptr));
        list = (SLOTS + n) | (list & -(n == 0));
    }
    if (RARELY(list >= heap.open_lists)) {
        push(&heap.pending, ptr);
        heap.pending_bytes += word & -GRANULE;
        if (heap.until_opening)
            count_towards_opening(word & PREV_FREE);
    } else {
        push(&heap.table->quick[list], ptr);
        heap.cached += list % CLASS_COUNT;
    }
}

/* 7. realloc */

static OUT_OF_LINE void *move(void *payload, size_t old_bytes, size_t request)
{
    void *copy = mm_malloc(request);
    if (!copy)
        return NULL;
    memcpy(copy, payload, old_bytes);
    if (old_bytes < CLASS_LIMIT)
        mm_free(payload);
    else /* at once, lest it be taken for a buffer that will be wanted again */
        release(offset_of(payload));
    return copy;
}

/* If so, moving it to the top would double the part of the heap that is in use. */
static inline bool is_most_of_heap(size_t size)
{
    return size > heap.top / 2 + MIN_GAP;
}

/*
 * The last block can grow with the heap, until a small block lands on top of it. So one that is
 * most of the heap moves up when it runs out of holes for those. It moves down into a gap that is
 * much too wide. Both distances go with its size, so that it is seldom copied.
 */
static inline size_t gap_wanted(offset_t block, size_t size)
{
    size_t gap = (MIN_GAP + size / 64) & -GRANULE, enough = larger(MIN_GAP / 2, gap / 4);
    size_t room = room_before(block);
    bool is_crowded = room < enough && is_most_of_heap(size) && !bins_from(enough);
    return is_crowded || room > gap + size / 16 ? gap : room;
}

/*
 * A hole is better than a larger heap. Failing that, the block moves only once it is sure of the
 * memory, since a failure must leave it in place.
 */
static OUT_OF_LINE void *grow_last(offset_t block, size_t size)
{
    give_back(&heap.buffer);
    if (RARELY(is_flush_due(0)) && size - size_of(block) > room_at_top())
        flush(); /* malloc may never have to grow the heap, and so never flush */
    size_t old_size = size_of(block), room = room_before(block), gap = gap_wanted(block, size);
    size_t gain = size - old_size;
    if (RARELY(heap.hole_bytes >= size + room) && gain > room_at_top() &&
        find_fit(size, CANDIDATES))
        return move(at(block), old_size - WORD, size - WORD);
    if (RARELY(gap != room) && reserve(larger(gain + gap, room) - room))
        block = relocate(block, gap);
    if (RARELY(!reserve(gain)))
        return move(at(block), old_size - WORD, size - WORD);
    heap.top += gain;
    *tag(block) += gain;
    if (is_most_of_heap(size)) /* the table and its cached blocks would only fill the gap */
        heap.until_table = 2 * REPEATS;
    return at(block);
}

static OUT_OF_LINE void *resize(offset_t block, size_t request)
{
    size_t size = size_for(request), old_size = size_of(block);
    if (size < old_size) {
        release(split(block, size));
        return at(block);
    }
    if (heap.pending)
        merge_pending();
    offset_t after = block + old_size;
    if (after == heap.top)
        return grow_last(block, size);
    if (!(*tag(after) & FREE) || size_of(after) < size - old_size)
        return move(at(block), old_size - WORD, request);
    claim(after, size - old_size);
    *tag(block) += size - old_size;
    return at(block);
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
    size_t slot_size = slot_class(block) * GRANULE;
    if (slot_size)
        return size <= slot_size ? ptr : move(ptr, slot_size, size);
    size_t has = size_of(block), needs = size_for(size);
    if (needs > has && block + has == heap.top && heap.pending_bytes < needs)
        return grow_last(block, needs); /* with too little pending to be worth merging first */
    return needs == has ? ptr : resize(block, size);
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
    size_t hole_bytes, run_pages, listed;
};

static void require(bool holds, offset_t where, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "mm_checkheap(%d): at heap+0x%zx, %s\n", heap.checked_from, where, otherwise);
    exit(EXIT_FAILURE);
}

/* Whether a payload of this many bytes could start here. */
static bool is_inside(offset_t block, size_t bytes)
{
    return block % GRANULE == 0 && block >= FIRST_BLOCK && block < heap.top &&
           bytes <= heap.top - block;
}

static bool is_tagged_in_use(offset_t block)
{
    return is_inside(block, GRANULE) && !slot_class(block) && !(*tag(block) & FREE) &&
           size_of(block) > 0 && is_inside(block, size_of(block));
}

static bool is_slot(offset_t slot, size_t n)
{
    if (!is_inside(slot, GRANULE) || n == 0 || slot_class(slot) != n)
        return false;
    offset_t start = page_of(slot);
    return (slot - start) % (n * GRANULE) == 0 && slot - start + n * GRANULE <= SLOT_ROOM;
}

static void check_table(void)
{
    const struct table *table = heap.table;
    size_t size = size_for(sizeof *table + heap.mapped / PAGE);
    require(!table || (is_inside(offset_of(table), size) && size_of(offset_of(table)) == size), 0,
            "the table is not a block of its size");
    require(heap.heads == (table ? table->heads : at(FIRST_HEADS)), 0, "the lists are misplaced");
    for (size_t words = 0; table && words < sizeof table->list_for; words++) {
        size_t list = table->list_for[words];
        bool is_exact_slot = list > 0 && list < SLOT_CLASSES && list * GRANULE == words * WORD;
        require(is_exact_slot || list == TAGGED + size_for(words * WORD) / GRANULE,
                offset_of(table), "a size is sent to the wrong quick list");
    }
}

static void check_run(struct census *census, offset_t start)
{
    size_t n = slot_class(start);
    require(start % PAGE == 0 && size_of(start) == PAGE && n < SLOT_CLASSES &&
                !(*tag(start) & FREE),
            start, "the page map takes a tagged block for a run");
    census->run_pages++;
    const struct run *run = run_of(start);
    require((run->free_count + 1) * n * GRANULE <= SLOT_ROOM, start,
            "a run is empty, or miscounts its free slots");
    offset_t slot = run->free_count ? start + run->first_free : 0;
    for (size_t i = 0; i < run->free_count; i++, slot = *next(slot))
        require(slot - start < size_of(start) && is_slot(slot, n), start,
                "a run's list of free slots leads astray");
    require(slot == 0, start, "a run has more free slots than it counts");
    census->listed += run->free_count > 0;
}

static void check_blocks(struct census *census)
{
    bool after_hole = false;
    for (offset_t block = FIRST_BLOCK; block < heap.top; block += size_of(block)) {
        size_t size = size_of(block);
        require(size > 0 && size % GRANULE == 0 && is_inside(block, size), block,
                "a block's size is impossible");
        require((bool)(*tag(block) & PREV_FREE) == after_hole, block,
                "a tag is wrong about the block before it");
        if (slot_class(block)) {
            check_run(census, block);
        } else if (*tag(block) & FREE) {
            require(!after_hole && block + size != heap.top, block,
                    "a hole has not been merged with its neighbour");
            require(tag(block + size)[-1] == size, block, "tag and footer disagree");
            census->hole_bytes += size;
            census->listed += size >= MIN_BINNED;
        }
        after_hole = *tag(block) & FREE;
    }
    require(census->hole_bytes == heap.hole_bytes, 0, "the holes are miscounted");
    for (size_t page = 0; page < heap.mapped / PAGE; page++)
        census->run_pages -= heap.table->page_map[page] != 0;
    require(census->run_pages == 0, 0, "the page map has a run where there is none");
}

static bool belongs_on(size_t list, offset_t node)
{
    if (list < BIN_COUNT)
        return is_inside(node, MIN_BINNED) && *tag(node) & FREE && bin_for(size_of(node)) == list;
    return list > BIN_COUNT && slot_class(node) == list - BIN_COUNT && at(node) == run_of(node) &&
           run_of(node)->free_count > 0;
}

/* Since each node must point back at the one before it, a list cannot loop unnoticed. */
static void check_lists(struct census *census)
{
    size_t lists = heap.table ? BIN_COUNT + SLOT_CLASSES : BIN_COUNT >> FIRST_COARSENESS;
    uint64_t filled = 0;
    for (size_t list = 0; list < lists; list++)
        for (offset_t last = list, node = heap.heads[list]; node; last = node, node = *next(node)) {
            require(belongs_on(list, node), node, "a bin or a list of runs leads astray");
            require(*prev(node) == last, node, "a list's links disagree");
            filled |= (uint64_t)(list < BIN_COUNT) << list;
            census->listed--;
        }
    require(filled == heap.filled_bins, 0, "the map of filled bins is wrong");
    require(census->listed == 0, 0, "a hole, or a run with free slots, is on no list");
}

static void check_caches(void)
{
    uint64_t cached = 0, bytes = 0;
    for (offset_t block = heap.pending; block; block = *next(block))
        require(is_tagged_in_use(block) && (bytes += size_of(block)) <= heap.pending_bytes, block,
                "the pending list leads astray");
    require(bytes == heap.pending_bytes, 0, "the pending list is cut short");
    require(!heap.buffer || is_tagged_in_use(heap.buffer), 0, "the buffer is not a block in use");
    require(!heap.nursery || is_tagged_in_use(heap.nursery), 0, "the nursery is not in use");
    for (size_t list = 0; heap.table && list < TAGGED + CLASS_COUNT; list++)
        for (offset_t block = heap.table->quick[list]; block; block = *next(block)) {
            size_t n = list % CLASS_COUNT;
            bool is_block = is_tagged_in_use(block) && size_of(block) == n * GRANULE;
            require(list < TAGGED ? is_slot(block, n) : is_block, block,
                    "a quick list holds something of another size");
            require((cached += n) <= heap.cached, block, "a quick list is too long");
        }
    require(cached == heap.cached, 0, "a quick list is cut short");
}

mm_check_result_t mm_checkheap(int lineno)
{
    struct census census = {0};
    heap.checked_from = lineno;
    require(at(heap.end - 1) == mem_heap_hi() && heap.top <= heap.end && *next(0) == 0, 0,
            "the heap is misplaced");
    check_table();
    check_blocks(&census);
    check_lists(&census);
    check_caches();
    return MM_HEAP_SOUND;
}
