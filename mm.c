/*
 * A tight and quick allocator: best fit, in which small blocks need no tags.
 *
 *            0              FIRST_BLOCK                    mapped          top      end
 *   heap     | null | lists | block | hole | table | block | block | ...   | unused |
 *                           '---- described by the map ----'--- by tags ---'
 *
 *   in use   tag | payload                              |   tag: size, FREE, PREV_FREE
 *   hole     tag | next | prev | size |     | size |    |   in the bin for its size
 *
 * Tags and links take 4 bytes. A tag lies in the last word of the block before its own. A block is
 * named by its payload's offset from the start of the heap, and 0 is null. So the heap ends at
 * 4 GiB, and a request that would pass that gets NULL.
 *
 * Each part of the file builds on those before it:
 *
 *   1. Marks: a tag, or bits in the map, tell how long a block is and whether it is free.
 *   2. Holes and bins: best fit, splitting and merging. This much could be a whole allocator.
 *   3. Caches: free only pushes a block on a list, where it still looks in use. A flush frees such
 *      blocks in earnest, when that may save growing the heap.
 *   4. Allocating: from a hole or from the top, and what to try before the heap grows.
 *   5. The table, which holds the map and the full set of lists, once they would pay.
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
    CELL = 8,               /* the bytes for which the map has one bit */
    MIN_BLOCK = 2 * CELL,   /* room for a hole's links, and a first cell that is not the last */
    MIN_REQUEST = MIN_BLOCK - WORD,
    SPAN = 32 * CELL, /* the bytes for which the map has one word */
    LONG = 5 * SPAN,  /* a block this long has at least four of those words to itself */
    SLOTS = 15,       /* in a group: more would lie idle in a tiny heap */
    GROUP = (1 + SLOTS) * CELL,

    BIN_COUNT = 48,
    CLASS_COUNT = 32, /* of quick lists; list n has blocks of n granules */

    FIRST_BLOCK = 64,     /* all that an empty heap costs. A small heap keeps its lists there: */
    FIRST_CLASSES = 5,    /* a few quick lists, */
    FIRST_BINS = 8,       /* and a few bins, */
    FIRST_COARSENESS = 2, /* each as wide as four */
};

/* Policy. A SHARE of n is an nth of the heap, so that no short cut wastes much of a small one. */
enum {
    CANDIDATES = 8,      /* holes tried in a bin: more hardly improve the fit */
    WORTH_SEARCH = 1024, /* a smaller block takes the first hole that fits, as little is at stake */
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
    TURNS = 16,            /* requests by turns, small and large, that are unlikely to be chance */
    NURSERY_SHARE = 16,    /* the largest nursery, since a pattern may be chance, or end */
    BUFFER_SHARE = 8,      /* a freed block this large is likely to be wanted again */
    BUFFER_PART = 8,       /* so the heap may grow by this part of it, to keep its place whole */
    BUFFER_EXTRA = 1536,   /* plus this, or a few blocks would take the place of a small one */
    BUFFER_RISK = 3,       /* but by no more than this part, which is lost if it does not return */
    BUFFER_CRUMB = 32,     /* and only for requests below this part, which risk little each */
    SAMPLE_EVERY = 17,     /* a prime, so that it does not fall into step with a program's loop */
    SAMPLES = 16,          /* enough to tell whether most tags cost nothing */
    MAP_SHARE = 36,        /* tags must cost this to be replaced, since the map costs time too */
    MAP_FILLER = 1024,     /* a request this small can use the hole that an old table leaves */
    AHEAD_SHARE = 8,       /* the map reaches this far past the heap, so that it seldom moves */
    MIN_AHEAD = 4096,      /* plus this, which costs only 64 bytes */
    FULL_BYTES = 24000,    /* a heap this large can spare 320 bytes for the full set of lists */
    BUSY_BYTES = 256,      /* less this for each sample, since a long run gains more by them */
    FULL_BLOCKS = 64,      /* and one with this many blocks has a use for them */
    MIN_GAP = 320,         /* below a growing block: room for a few small ones */
};

#define MAX_REQUEST (UINT32_MAX - 2 * GRANULE)
#define MAX_INCREMENT ((size_t)INT32_MAX & -GRANULE) /* mem_sbrk may take an int */

enum { FREE = 1, PREV_FREE = 2 };

static struct heap {
    char *base;
    word_t *map;          /* in the table */
    word_t *heads;        /* of the bins */
    word_t *quick;        /* the heads of the quick lists */
    uint64_t filled_bins; /* a bit for each bin that is not empty */
    offset_t mapped;      /* a block that starts below this is in the map; any other has a tag */

    word_t top; /* where a new last block would go; the block before it is never free */
    word_t end;
    word_t straddler; /* the last block in the map, if the top is beyond the map */
    word_t blocks;    /* how many are marked as in use */
    word_t hole_bytes;
    word_t table; /* a block in use; or 0 */

    word_t cached;       /* the granules on all the quick lists */
    word_t stuck;        /* those that the last flush had to leave there */
    word_t pending;      /* freed blocks that are to be merged before the next search */
    word_t buffer_size;  /* of a large block that was freed lately; or 0 */
    word_t buffer_until; /* how far the heap may grow to keep its place */
    word_t nursery;      /* a block in use, from which small ones are cut; or 0 */
    word_t nursery_end;
    word_t rise_above; /* a request that is much larger than the last is a rise */

    word_t class_limit;     /* the least request that has no quick list */
    uint8_t open_classes;   /* how many of the quick lists take freed blocks */
    uint16_t until_opening; /* counted down by frees; 0 if all are open */
    uint16_t tag_cost;      /* the bytes that tags add to 256 blocks, going by the samples */
    uint8_t until_sample, samples;
    uint8_t rises; /* a bit for each request of this sample */
    uint8_t turns; /* for how many requests small and large have taken turns */
    uint8_t classes, last_bin;
    uint8_t coarseness; /* the low bits that are dropped from a bin's number */
    uint8_t rounding;   /* added to a request: GRANULE - 1, and a word if there may be a tag */
    int checked_from;   /* the line that called mm_checkheap */
} heap;

_Static_assert(FIRST_BLOCK % GRANULE == 0 && MIN_BLOCK % GRANULE == 0, "payloads are aligned");
_Static_assert((2 + FIRST_CLASSES + FIRST_BINS) * WORD < FIRST_BLOCK, "the first lists fit");
_Static_assert(BIN_COUNT <= FIRST_BLOCK, "no bin's number is a block's offset");
_Static_assert(SLOTS + 1 < 32, "a group and a hole after it cannot be mistaken for a note");

/*
 * 1. Marks
 *
 * With alignment, a tag costs 4 to 16 bytes for each block. The map costs a 64th of the heap,
 * however many blocks there are. It has a bit for each cell, and each block sets just one:
 *
 *   in use   0 0 ... 0 1     so its size is the distance to the next set bit,
 *   hole     1 0 ... 0 0     and either neighbour can tell a hole by the bit next to its own.
 *
 * To save a long scan, a long block may also have a note among its clear bits: a word of ones,
 * which cannot otherwise occur, and then its size. So has one whose last cell is off the map.
 */

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline void *at(offset_t offset)
{
    return heap.base + offset;
}

static inline offset_t offset_of(const void *address)
{
    return (offset_t)((const char *)address - heap.base);
}

static inline bool is_all_mapped(void)
{
    return heap.rounding < GRANULE;
}

/* The size of the least block for a request. It can rise when the heap grows beyond the map. */
static inline size_t size_for(size_t request)
{
    return (request + heap.rounding) & -GRANULE;
}

static inline word_t *tag(offset_t block)
{
    return (word_t *)at(block) - 1;
}

static inline bool bit(offset_t cell)
{
    return heap.map[cell / SPAN] >> cell / CELL % 32 & 1;
}

static inline void flip(offset_t cell)
{
    heap.map[cell / SPAN] ^= 1u << cell / CELL % 32;
}

/* The bits from this cell's to the end of the next word. */
static inline uint64_t bits_from(offset_t cell)
{
    const word_t *word = &heap.map[cell / SPAN];
    return (word[0] | (uint64_t)word[1] << 32) >> cell / CELL % 32;
}

/* Where a block's note would be: just past those bits. */
static inline word_t *note(offset_t block)
{
    return &heap.map[block / SPAN + 2];
}

static inline void set_note(offset_t block, size_t size_or_0)
{
    note(block)[0] = size_or_0 ? UINT32_MAX : 0;
    note(block)[1] = size_or_0;
}

/* Of a block in use. */
static IN_LINE size_t size_of(offset_t block)
{
    if (block >= heap.mapped)
        return *tag(block) & -GRANULE;
    uint64_t bits = bits_from(block);
    if (bits)
        return (__builtin_ctzll(bits) + 1u) * CELL;
    const word_t *word = note(block);
    if (*word == UINT32_MAX)
        return word[1];
    while (!*word)
        word++;
    return (size_t)(word - heap.map) * SPAN + (__builtin_ctz(*word) + 1u) * CELL - block;
}

static inline bool is_hole(offset_t block)
{
    return block < heap.mapped ? bit(block) : *tag(block) & FREE;
}

static inline bool follows_hole(offset_t block)
{
    return block < heap.mapped ? !bit(block - CELL) : *tag(block) & PREV_FREE;
}

static OUT_OF_LINE void flip_with_note(offset_t block, size_t size, bool in_use)
{
    if (block + size < heap.mapped)
        flip(block + size - CELL);
    else
        heap.straddler = block;
    set_note(block, in_use ? size : 0);
}

/* Marks a block that does not follow a hole as in use; or takes its marks away. */
static IN_LINE void mark(offset_t block, size_t size, bool in_use)
{
    heap.blocks += in_use ? 1 : -1;
    if (block >= heap.mapped) {
        if (in_use)
            *tag(block) = size;
    } else if (RARELY(size >= LONG || block + size >= heap.mapped)) {
        flip_with_note(block, size, in_use);
    } else {
        flip(block + size - CELL);
    }
}

static IN_LINE void change_size(offset_t block, size_t old_size, size_t size)
{
    if (block >= heap.mapped) {
        *tag(block) += size - old_size;
    } else {
        mark(block, old_size, false);
        mark(block, size, true);
    }
}

static IN_LINE void mark_hole(offset_t hole, size_t size)
{
    if (hole >= heap.mapped) {
        *tag(hole) = size | FREE;
    } else {
        flip(hole);
        if (RARELY(hole + size >= heap.mapped))
            heap.straddler = hole;
    }
}

/* Cuts a block in use in two, and returns the second. */
static IN_LINE offset_t split(offset_t block, size_t whole, size_t size)
{
    if (block + whole < heap.mapped) { /* a short cut, which leaves both without a note */
        if (whole >= LONG)
            set_note(block, 0);
        flip(block + size - CELL);
        heap.blocks++;
    } else {
        change_size(block, whole, size);
        mark(block + size, whole - size, true);
    }
    return block + size;
}

/* 2. Holes and bins */

static inline word_t *next(offset_t node)
{
    return at(node);
}

/* The heap's second word is the `prev` of null. Nothing reads it; it saves bins a test. */
static inline word_t *prev(offset_t hole)
{
    return next(hole) + 1;
}

static inline word_t *room(offset_t hole)
{
    return next(hole) + 2;
}

/* The size of the hole before this block, if there is one. */
static inline word_t *footer_before(offset_t block)
{
    return tag(block) - 1;
}

static inline size_t room_before(offset_t block)
{
    return follows_hole(block) ? *footer_before(block) : 0;
}

/* Four bins for each doubling of size, by its three leading bits. The last takes all the rest. */
static inline size_t bin_for(word_t size)
{
    word_t shift = (31 ^ __builtin_clz(size | 4 * GRANULE)) - 2;
    word_t bin = 4 * (shift - __builtin_ctz(GRANULE)) + (size >> shift) - 1;
    return smaller(bin >> heap.coarseness, heap.last_bin);
}

/* The first hole's `prev` is the number of its bin, so the heads can move without telling it. */
static IN_LINE void bin_insert(offset_t hole, size_t size)
{
    size_t bin = bin_for(size);
    offset_t first = heap.heads[bin];
    *room(hole) = *footer_before(hole + size) = size;
    *next(hole) = first;
    *prev(first) = hole;
    *prev(hole) = bin;
    heap.heads[bin] = hole;
    heap.filled_bins |= (uint64_t)1 << bin;
}

static IN_LINE void make_hole(offset_t hole, size_t size)
{
    bin_insert(hole, size);
    if (hole + size >= heap.mapped)
        *tag(hole + size) |= PREV_FREE;
    mark_hole(hole, size);
}

static IN_LINE void remove_hole(offset_t hole)
{
    offset_t before = *prev(hole), after = *next(hole);
    uint64_t was_alone = (after == 0) & (before < FIRST_BLOCK);
    *(before < FIRST_BLOCK ? &heap.heads[before] : next(before)) = after;
    *prev(after) = before;
    heap.filled_bins ^= was_alone << before % 64;
    if (hole < heap.mapped)
        flip(hole);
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
            word_t excess = *room(hole) - size;
            best = excess < least_excess ? hole : best;
            least_excess = excess < least_excess ? excess : least_excess;
            if (!excess || !--left)
                break;
        }
    }
    return best;
}

/* Frees a block in earnest, merging it with the holes beside it or with the top. */
static IN_LINE void merge(offset_t block, size_t size)
{
    offset_t after = block + size;
    heap.hole_bytes += size;
    mark(block, size, false);
    if (follows_hole(block)) {
        block -= *footer_before(block);
        remove_hole(block);
    }
    if (after == heap.top) {
        heap.top = block;
        heap.hole_bytes -= after - block;
        return;
    }
    if (is_hole(after)) {
        remove_hole(after);
        after += *room(after);
    }
    make_hole(block, after - block);
}

/* For paths that are too rare to have their own copy of merge. */
static OUT_OF_LINE void release(offset_t block)
{
    merge(block, size_of(block));
}

static inline size_t room_at_top(void)
{
    return heap.end - heap.top;
}

static IN_LINE void *claim_top(size_t size)
{
    offset_t block = heap.top;
    heap.top += size;
    mark(block, size, true);
    return at(block);
}

/* A remainder that is too small to be a hole stays with the block. */
static IN_LINE void *claim_hole(offset_t hole, size_t size)
{
    size_t rest = *room(hole) - size;
    remove_hole(hole);
    if (rest >= MIN_BLOCK) {
        bin_insert(hole + size, rest);
        mark_hole(hole + size, rest);
    } else {
        size += rest;
        if (hole + size >= heap.mapped)
            *tag(hole + size) &= ~(word_t)PREV_FREE;
    }
    heap.hole_bytes -= size;
    mark(hole, size, true);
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
    if (RARELY(is_all_mapped() && heap.end >= heap.mapped)) {
        heap.rounding += WORD;
        if (bytes < LONG) /* small blocks have filled the map, so a longer one may pay */
            heap.until_sample = 1;
    }
    return true;
}

/* Makes the heap long enough for a block that starts here, unless memory has run out. */
static IN_LINE bool reserve(offset_t start, size_t request)
{
    while (size_for(request) > heap.end - start) {
        size_t missing = smaller(size_for(request) - (heap.end - start), MAX_INCREMENT);
        size_t step = (heap.end / GROWTH_SHARE + MIN_GROWTH) & -GRANULE;
        if (!grow_heap(larger(missing, step)) && !grow_heap(missing))
            return false;
    }
    return true;
}

/* The table holds the full set of quick lists and bins, once there is one, and then any map. */
static void locate_table(offset_t table)
{
    heap.table = table;
    heap.map = at(table);
    if (heap.classes == CLASS_COUNT) {
        heap.quick = at(table);
        heap.heads = heap.quick + CLASS_COUNT;
        heap.map = heap.heads + BIN_COUNT;
    }
}

/* Moves a block so that `gap` bytes are free before it. To move up, it needs room at the top. */
static OUT_OF_LINE offset_t relocate(offset_t block, size_t gap)
{
    size_t size = size_of(block);
    offset_t start = block - room_before(block), target = start + gap;
    if (start < block)
        remove_hole(start);
    mark(block, size, false);
    memmove(at(target), at(block), size);
    if (block == heap.table) /* at once, since what follows uses the table */
        locate_table(target);
    mark(target, size, true);
    heap.hole_bytes += target - block;
    if (gap)
        make_hole(start, gap);
    if (block + size == heap.top) {
        heap.top = target + size;
    } else {
        mark(target + size, block - target, true);
        release(target + size);
    }
    return target;
}

/* 3. Caches. The quick lists and the pending list are stacks, linked through `next` alone. */

static IN_LINE void push(word_t *stack, offset_t block)
{
    *next(block) = *stack;
    *stack = block;
}

static IN_LINE offset_t pop(word_t *stack)
{
    offset_t block = *stack;
    *stack = *next(block);
    return block;
}

static IN_LINE void put_quick(size_t n, offset_t block)
{
    push(&heap.quick[n], block);
    heap.cached += n;
}

static IN_LINE offset_t take_quick(size_t n)
{
    heap.cached -= n;
    return pop(&heap.quick[n]);
}

static inline bool is_over(size_t bytes, word_t share)
{
    return bytes > heap.end / share + TRIFLE;
}

static inline void end_nursery(void)
{
    if (heap.nursery)
        release(heap.nursery);
    heap.nursery = heap.nursery_end = 0;
}

/* A pending block has its size where a hole would, with PREV_FREE if it followed one. */
static OUT_OF_LINE void merge_pending(void)
{
    while (heap.pending) {
        size_t size = *room(heap.pending) & -GRANULE;
        if (RARELY(is_over(size, BUFFER_SHARE))) {
            heap.buffer_size = size;
            heap.buffer_until =
                heap.end + smaller(size / BUFFER_PART + BUFFER_EXTRA, size / BUFFER_RISK);
        }
        merge(pop(&heap.pending), size);
    }
}

/*
 * A block of one cell would look like a hole to the block before it. So such blocks, called slots,
 * come in groups, and never merge. A group is a block that is marked 0 1 1 ... 1.
 */
static void flip_slots(offset_t group)
{
    uint64_t bits = (((uint64_t)1 << SLOTS) - 2) << group / CELL % 32;
    heap.map[group / SPAN] ^= bits;
    heap.map[group / SPAN + 1] ^= bits >> 32;
}

static inline offset_t group_of(offset_t slot)
{
    while (bit(slot))
        slot -= CELL;
    return slot;
}

/* A group's first cell counts its free slots, and if that is all of them, counts them again. */
static void release_idle_groups(void)
{
    word_t slots = 0;
    while (heap.quick[1]) {
        push(&slots, take_quick(1));
        ++*next(group_of(slots));
    }
    while (slots) {
        offset_t slot = pop(&slots), group = group_of(slot);
        if (*next(group) < SLOTS) {
            *next(group) = 0;
            put_quick(1, slot);
        } else if (++*next(group) == 2 * SLOTS) {
            flip_slots(group);
            release(group);
        }
    }
}

/* Empties the nursery and the quick lists. This can move the table. */
static OUT_OF_LINE void flush(void)
{
    end_nursery();
    for (size_t n = MIN_BLOCK / GRANULE; n < heap.classes; n++)
        while (heap.quick[n])
            merge(take_quick(n), n * GRANULE);
    if (heap.cached >= SLOTS)
        release_idle_groups();
    heap.stuck = heap.cached;
    if (heap.table && follows_hole(heap.table)) /* never freed, it would part two holes */
        relocate(heap.table, 0);
}

/* 4. Allocating */

/* New quick lists start closed. */
static void set_list_counts(size_t classes, size_t bins)
{
    heap.classes = classes;
    heap.class_limit = (classes - 1) * GRANULE - WORD + 1;
    heap.last_bin = bins - 1;
    if (!heap.until_opening) {
        heap.open_classes = MIN_BLOCK / GRANULE;
        heap.until_opening = FIRST_CLOSED_FOR;
    }
}

/* Forgets every block, and so the table. */
static void start_afresh(char *base, word_t end)
{
    memset(base, 0, FIRST_BLOCK);
    heap = (struct heap){.base = base, .top = FIRST_BLOCK, .end = end, .straddler = FIRST_BLOCK};
    heap.quick = prev(0) + 1;
    heap.heads = heap.quick + FIRST_CLASSES;
    set_list_counts(FIRST_CLASSES, FIRST_BINS);
    heap.coarseness = FIRST_COARSENESS;
    heap.rounding = GRANULE - 1 + WORD;
    heap.until_sample = SAMPLE_EVERY;
    heap.tag_cost = 5 * 256; /* usual in real programs, whose sizes are often aligned */
}

/*
 * Grows the heap for a block. If the holes have its bytes many times over, the quick lists close:
 * they refill each small gap at once, so the holes around it never join.
 */
static IN_LINE bool grow_for(size_t request)
{
    size_t idle = heap.hole_bytes - smaller(heap.hole_bytes, heap.buffer_size);
    if (request < idle / 4 && is_over(idle, FRAGMENT_SHARE)) {
        size_t harmless = ALWAYS_OPEN + heap.end / OPEN_SHARE;
        heap.open_classes = smaller(harmless / GRANULE + 1, heap.classes);
        heap.until_opening = CLOSED_FOR;
    }
    return reserve(heap.top, request);
}

static inline bool is_flush_due(size_t size)
{
    heap.stuck = smaller(heap.stuck, heap.cached);
    return is_over(size + (heap.cached - heap.stuck) * GRANULE, FLUSH_SHARE);
}

/* Whether this hole could hold the buffer, but not once a block of this size is cut from it. */
static inline bool spoils_buffer(offset_t hole, size_t size)
{
    return *room(hole) - heap.buffer_size < size;
}

/*
 * A space that has room for this request already; or 0. Programs often free a large buffer and soon
 * ask for another. One small block in its place would make the heap grow by all of it.
 */
static inline offset_t find_room(size_t request)
{
    size_t size = size_for(request);
    offset_t hole = find_fit(size, CANDIDATES);
    if (hole && spoils_buffer(hole, size)) {
        if (size < heap.buffer_size / BUFFER_CRUMB && heap.top + size < heap.buffer_until)
            hole = 0;
        else
            heap.buffer_size = 0;
    }
    return hole ? hole : size <= room_at_top() ? heap.top : 0;
}

/* A space with room for this request, or 0 if memory has run out. */
static OUT_OF_LINE offset_t find_space(size_t request)
{
    if (heap.pending)
        merge_pending();
    offset_t space = find_room(request);
    if (!space && is_flush_due(request)) {
        flush();
        if (heap.mapped && heap.blocks == 1) /* nothing is left but the table */
            start_afresh(heap.base, heap.end);
        space = find_room(request);
    }
    if (space || grow_for(request))
        return space ? space : heap.top;

    /* Memory has run out, so take no short cuts. */
    flush();
    space = find_fit(size_for(request), UINT32_MAX);
    return space ? space : reserve(heap.top, request) ? heap.top : 0;
}

/* The whole of best fit. The three functions after it are short cuts to the same end. */
static OUT_OF_LINE void *allocate_by_search(size_t request)
{
    offset_t space = find_space(request);
    return space ? claim(space, size_for(request)) : NULL;
}

static OUT_OF_LINE void *allocate_by_growing(size_t request)
{
    bool is_simple = !is_flush_due(request) && grow_for(request);
    return is_simple ? claim_top(size_for(request)) : allocate_by_search(request);
}

static OUT_OF_LINE void *claim_first_in(size_t bin, size_t size)
{
    offset_t hole = heap.heads[bin];
    ASSUME(*prev(hole) == bin && bin < BIN_COUNT);
    return claim_hole(hole, size);
}

/* Only a large block is worth a choice of holes. */
static IN_LINE void *allocate_quickly(size_t request)
{
    size_t size = size_for(request);
    uint64_t bins = bins_from(size);
    if (!bins)
        return size <= room_at_top() ? claim_top(size) : allocate_by_growing(request);
    offset_t bin = __builtin_ctzll(bins), hole = heap.heads[bin];
    if (RARELY(*room(hole) < size || spoils_buffer(hole, size) ||
               (size >= WORTH_SEARCH && *next(hole))))
        return allocate_by_search(request);
    return claim_first_in(bin, size);
}

/* When a phase of the program ends, its cached blocks would keep its holes apart. */
static OUT_OF_LINE void *allocate_after_merging(size_t request)
{
    size_t in_use = heap.top - heap.hole_bytes;
    merge_pending();
    size_t freed = in_use - (heap.top - heap.hole_bytes);
    if (RARELY(is_over(freed, MASS_SHARE)) && heap.cached > heap.stuck + SLOTS)
        flush();
    return allocate_quickly(request);
}

/* A block from anywhere but a quick list; or NULL. It must not be smaller than MIN_BLOCK. */
static IN_LINE void *allocate(size_t request)
{
    size_t size = size_for(request);
    if (!heap.pending)
        return allocate_quickly(request);
    if (*room(heap.pending) != size) /* with its flag, so one that follows a hole is merged */
        return allocate_after_merging(request);
    return at(pop(&heap.pending));
}

/* Fills the quick list of slots, if a group can be had within the map. */
static void add_group(void)
{
    void *payload = allocate_by_search(GROUP - WORD);
    if (!payload)
        return;
    offset_t group = offset_of(payload);
    if (!is_all_mapped() || size_of(group) != GROUP) {
        release(group);
        return;
    }
    *next(group) = 0;
    flip_slots(group);
    for (size_t i = SLOTS; i > 0; i--)
        put_quick(1, group + i * CELL);
}

/* For a request that needs less than MIN_BLOCK. */
static OUT_OF_LINE void *allocate_tiny(void)
{
    if (GRANULE == CELL && is_all_mapped() && !heap.quick[1])
        add_group();
    for (size_t n = 1; n <= MIN_BLOCK / GRANULE; n++)
        if (heap.quick[n])
            return at(take_quick(n));
    return allocate(MIN_REQUEST);
}

/* 5. The table */

static inline size_t list_words(size_t classes)
{
    return classes == CLASS_COUNT ? CLASS_COUNT + BIN_COUNT : 0;
}

static inline size_t map_words(size_t mapped)
{
    return mapped ? mapped / SPAN + 3 : 0; /* to the end of the straddler's note */
}

/* Enters in the map all the blocks that have tags, and the end of the straddler. */
static void extend_map(size_t mapped)
{
    offset_t block = heap.top < heap.mapped ? heap.top : heap.straddler;
    for (size_t size; block < heap.top; block += size) {
        bool in_use = !is_hole(block);
        size = in_use ? size_of(block) : *room(block);
        if (block < heap.mapped)
            set_note(block, 0);
        if (in_use || block >= heap.mapped)
            flip(in_use ? block + size - CELL : block);
    }
    heap.map[0] |= 1u << (FIRST_BLOCK / CELL - 1); /* so the first block follows no hole */
    heap.mapped = mapped;
    heap.rounding = GRANULE - 1;
}

/* Replaces any table by one with more lists or a longer map, if there is memory. */
static void make_table(size_t classes, size_t mapped)
{
    size_t bytes = (list_words(classes) + map_words(mapped)) * WORD;
    word_t *table = allocate_by_search(bytes), *old_heads = heap.heads, old = heap.table;
    if (!table)
        return;
    memset(table, 0, bytes);
    if (heap.mapped)
        memcpy(table + list_words(classes), heap.map, map_words(heap.mapped) * WORD);
    if (classes == CLASS_COUNT)
        memcpy(table, heap.quick, larger(heap.classes, list_words(heap.classes)) * WORD);
    bool refines_bins = classes > heap.classes;
    if (refines_bins) {
        set_list_counts(CLASS_COUNT, BIN_COUNT);
        heap.filled_bins = heap.coarseness = 0;
    }
    locate_table(offset_of(table));
    for (size_t bin = 0; refines_bins && bin < FIRST_BINS; bin++)
        while (old_heads[bin]) {
            offset_t hole = pop(&old_heads[bin]);
            bin_insert(hole, *room(hole));
        }
    if (mapped > heap.end)
        extend_map(mapped);
    if (old)
        release(old);
}

/* Makes or extends the map when tags would cost more. A tag that fits the padding is free. */
static void review_table(size_t request)
{
    size_t cost = -request % GRANULE < WORD ? GRANULE : 0;
    heap.tag_cost += cost * 256 / SAMPLES - heap.tag_cost / SAMPLES;
    heap.samples += heap.samples < UINT8_MAX;
    bool map_pays = (uint64_t)heap.blocks * heap.tag_cost / 256 > heap.end / MAP_SHARE;
    bool lists_pay = heap.end + BUSY_BYTES * heap.samples > FULL_BYTES && heap.blocks > FULL_BLOCKS;
    size_t classes = lists_pay ? CLASS_COUNT : heap.classes;
    uint64_t mapped = (uint64_t)heap.end + heap.end / AHEAD_SHARE + MIN_AHEAD;

    if (map_pays && !is_all_mapped() && request < MAP_FILLER && mapped < UINT32_MAX)
        make_table(classes, mapped & -SPAN);
    else if (classes > heap.classes)
        make_table(classes, heap.mapped);
}

/* 6. malloc and free */

mm_init_result_t mm_init(void)
{
    char *base = mem_sbrk(FIRST_BLOCK);
    if (base == (void *)-1)
        return MM_INIT_FAILED;
    start_afresh(base, FIRST_BLOCK);
    return MM_INIT_OK;
}

/*
 * Each nursery keeps two holes apart, and the newest is half empty. The sum of those losses is
 * least when its size goes with the square root of the heap's, for which a power of two will do.
 */
static OUT_OF_LINE bool start_nursery(size_t request)
{
    end_nursery();
    offset_t space = find_space(request);
    if (!space)
        return false;
    size_t size = size_for(request), fits = heap.end / size;
    size_t count = (size_t)1 << (64 - __builtin_clzll(2 * fits + 1)) / 2;
    size_t wanted = smaller(count, 1 + fits / NURSERY_SHARE) * size;
    if (space == heap.top)
        (void)reserve(space, wanted); /* if this fails, what is there will do */
    size_t has = space == heap.top ? room_at_top() : *room(space);
    claim(space, smaller(larger(wanted, size_for(request)), has));
    heap.nursery = space;
    heap.nursery_end = space + size_of(space);
    return true;
}

static inline void *allocate_from_nursery(size_t request)
{
    if (heap.nursery_end - heap.nursery < size_for(request) && !start_nursery(request))
        return NULL;
    offset_t block = heap.nursery;
    size_t size = size_for(request), whole = heap.nursery_end - block;
    if (whole - size >= MIN_BLOCK)
        heap.nursery = split(block, whole, size);
    else
        heap.nursery = heap.nursery_end = 0;
    return at(block);
}

static OUT_OF_LINE void *end_sample(size_t request)
{
    heap.until_sample = SAMPLE_EVERY;
    heap.rises = 2; /* so that the next may start at any point of a pattern */
    heap.turns = 0;
    end_nursery();
    review_table(request);
    return size_for(request) < MIN_BLOCK ? allocate_tiny() : allocate(request);
}

/*
 * Where small blocks take turns with large ones, the large may die together. Their holes can then
 * merge only if the small ones were put elsewhere, in the nursery. So a sample goes on for as long
 * as every second or third request is a rise. The bar falls slowly, as two small sizes may differ.
 */
static OUT_OF_LINE void *malloc_sampled(size_t request)
{
    bool is_rise = request > heap.rise_above;
    heap.rise_above = larger(request + request / 4 + WORD, heap.rise_above / 8);
    heap.rises = 2 * heap.rises + is_rise;
    if (heap.pending || size_for(request) < MIN_BLOCK || heap.rises % 4 == 3 || heap.rises % 8 == 0)
        return end_sample(request);
    heap.until_sample = 1;
    if (RARELY(++heap.turns == TURNS + SAMPLE_EVERY)) {
        heap.turns = TURNS;
        review_table(request);
    }
    request = larger(request, MIN_REQUEST); /* which a new map may have made tiny */
    return heap.turns >= TURNS && !is_rise ? allocate_from_nursery(request)
                                           : allocate_quickly(request);
}

void *mm_malloc(size_t size)
{
    if (size < heap.class_limit) {
        size_t n = size_for(size) / GRANULE;
        if (heap.quick[n])
            return at(take_quick(n));
    } else if (RARELY(size > MAX_REQUEST)) {
        return NULL;
    }
    if (RARELY(--heap.until_sample == 0))
        return malloc_sampled(size);
    return RARELY(size_for(size) < MIN_BLOCK) ? allocate_tiny() : allocate(size);
}

/*
 * Blocks that die in the order of their birth leave one moving hole, which quick lists would break
 * up. Nearly all such blocks follow a hole, so the lists stay closed while two in three do.
 */
static inline void count_towards_opening(bool after_hole)
{
    if (after_hole)
        heap.until_opening += heap.until_opening < CLOSED_FOR;
    else if ((heap.until_opening -= smaller(heap.until_opening, 2)) == 0)
        heap.open_classes = heap.classes;
}

static IN_LINE void add_pending(offset_t block)
{
    size_t size = size_of(block);
    bool after_hole = follows_hole(block);
    push(&heap.pending, block);
    *room(block) = size | after_hole * PREV_FREE;
    if (heap.until_opening)
        count_towards_opening(after_hole);
}

void mm_free(void *ptr)
{
    if (RARELY(!ptr))
        return;
    offset_t block = offset_of(ptr);
    size_t n; /* the size in granules, or else too large for any quick list */
    if (block < heap.mapped)
        n = (__builtin_ctzll(bits_from(block) | (uint64_t)1 << 63) + 1u) / (GRANULE / CELL);
    else
        n = *tag(block) / GRANULE;
    if (RARELY(n >= heap.open_classes))
        add_pending(block);
    else
        put_quick(n, block);
}

/* 7. realloc */

static OUT_OF_LINE void *move(offset_t block, size_t old_size, size_t request)
{
    void *copy = mm_malloc(request);
    if (!copy)
        return NULL;
    memcpy(copy, at(block), smaller(old_size, request));
    if (old_size < CLASS_COUNT * GRANULE)
        mm_free(at(block));
    else /* at once, lest it be taken for a buffer that will be wanted again */
        release(block);
    return copy;
}

/*
 * The last block can grow with the heap, until a small block lands on top of it. So one that is
 * most of the heap moves up when it runs out of holes for those. It moves down into a gap that is
 * much too wide. Both distances go with its size, so that it is seldom copied.
 */
static inline size_t gap_wanted(size_t has, size_t size)
{
    size_t gap = (MIN_GAP + size / 64) & -GRANULE, enough = larger(MIN_GAP / 2, gap / 4);
    bool is_most_of_heap = size > heap.top / 2 + MIN_GAP;
    bool is_crowded = has < enough && is_most_of_heap && !bins_from(enough);
    return is_crowded || has > gap + size / 16 ? gap : has;
}

/*
 * A hole is better than a larger heap. Failing that, the block moves only once it is sure of the
 * memory, since a failure must leave it in place.
 */
static OUT_OF_LINE void *grow_last(offset_t block, size_t old_size, size_t request)
{
    size_t size = size_for(request);
    bool needs_memory = size - old_size > room_at_top();
    if (needs_memory && RARELY(is_flush_due(0)))
        flush(); /* malloc may never have to grow the heap, and so never flush */
    size_t has = room_before(block), gap = gap_wanted(has, size);
    if (RARELY(heap.hole_bytes >= size + has) && needs_memory && find_fit(size, CANDIDATES))
        return move(block, old_size, request);
    if (RARELY(gap != has) && request <= MAX_REQUEST - gap && reserve(block - has, gap + request))
        block = relocate(block, gap);
    if (RARELY(!reserve(block, request)))
        return move(block, old_size, request);
    heap.top = block + size_for(request);
    change_size(block, old_size, heap.top - block);
    return at(block);
}

static OUT_OF_LINE void *resize(offset_t block, size_t old_size, size_t request)
{
    size_t size = size_for(request);
    if (size < old_size) {
        if (old_size - size >= MIN_BLOCK)
            release(split(block, old_size, size));
        return at(block);
    }
    if (heap.pending)
        merge_pending();
    offset_t after = block + old_size;
    if (after == heap.top)
        return grow_last(block, old_size, request);
    if (!is_hole(after) || *room(after) < size - old_size)
        return move(block, old_size, request);
    claim(after, size - old_size);
    size_t gain = size_of(after);
    mark(after, gain, false);
    change_size(block, old_size, old_size + gain);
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
    size_t has = size_of(block);
    if (has < MIN_BLOCK)
        return size <= has ? ptr : move(block, has, size);
    size_t request = larger(size, MIN_REQUEST), needs = size_for(request);
    if (needs > has && block + has == heap.top && !heap.pending)
        return grow_last(block, has, request);
    return needs == has ? ptr : resize(block, has, request);
}

void *mm_calloc(size_t count, size_t size)
{
    size_t bytes;
    void *payload = __builtin_mul_overflow(count, size, &bytes) ? NULL : mm_malloc(bytes);
    return payload ? memset(payload, 0, bytes) : NULL;
}

/*
 * 8. The heap checker trusts nothing: it tests each offset before following it, and bounds each
 * walk. One pass over the heap counts what the map and the bins should hold, and they count it off.
 */

struct census {
    size_t blocks, holes, hole_bytes, set_bits;
};

static void require(bool holds, offset_t where, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "mm_checkheap(%d): at heap+0x%zx, %s\n", heap.checked_from, where, otherwise);
    exit(EXIT_FAILURE);
}

/* Whether a block of this many bytes could start here. */
static bool is_inside(offset_t block, size_t bytes)
{
    return (block | bytes) % GRANULE == 0 && block >= FIRST_BLOCK && block < heap.top &&
           bytes > 0 && bytes <= heap.top - block;
}

/* The size of a block in use, or 0 if there can be none here. */
static size_t checked_size_of(offset_t block)
{
    if (!is_inside(block, GRANULE) || (block >= heap.mapped && is_hole(block)))
        return 0;
    if (block < heap.mapped && !bits_from(block))
        for (const word_t *word = note(block); !*word;)
            if (++word == heap.map + map_words(heap.mapped))
                return 0;
    return is_inside(block, size_of(block)) ? size_of(block) : 0;
}

static size_t count_bits(word_t word)
{
    size_t count = 0;
    for (; word; word &= word - 1)
        count++;
    return count;
}

static bool is_group(offset_t block)
{
    uint64_t all = ((uint64_t)2 << SLOTS) - 1;
    return block < heap.mapped && (bits_from(block) & all) == all - 1;
}

static size_t check_block(struct census *census, offset_t block)
{
    size_t size = is_group(block) ? GROUP : checked_size_of(block);
    require(size >= MIN_BLOCK && is_inside(block, size), block, "a block's size is impossible");
    require(!is_group(block) || *next(block) == 0, block, "a group's count is not clear");
    census->blocks++;
    if (block + size < heap.mapped) {
        require(bit(block + size - CELL), block, "a block has no end in the map");
        census->set_bits += is_group(block) ? SLOTS : 1;
    }
    if (block < heap.mapped && !bits_from(block) && *note(block) == UINT32_MAX)
        census->set_bits += 32 + count_bits(size);
    return size;
}

static size_t check_hole(struct census *census, offset_t hole)
{
    size_t size = is_inside(hole, MIN_BLOCK) ? *room(hole) : 0;
    require(size >= MIN_BLOCK && is_inside(hole, size), hole, "a hole's size is impossible");
    require(!follows_hole(hole) && hole + size != heap.top, hole, "a hole has not been merged");
    require(*footer_before(hole + size) == size &&
                (hole < heap.mapped || *tag(hole) == size + FREE),
            hole, "a hole's tag, size and footer disagree");
    census->holes++;
    census->hole_bytes += size;
    census->set_bits += hole < heap.mapped;
    return size;
}

static void check_blocks(struct census *census)
{
    bool after_hole = false;
    for (offset_t block = FIRST_BLOCK, size; block < heap.top; block += size) {
        require(follows_hole(block) == after_hole, block, "a mark is wrong about the block before");
        after_hole = is_hole(block);
        size = after_hole ? check_hole(census, block) : check_block(census, block);
        require(block >= heap.mapped || block + size < heap.mapped || block == heap.straddler,
                block, "the map ends in another block than the straddler");
    }
    require(census->blocks == heap.blocks, 0, "the blocks in use are miscounted");
    require(census->hole_bytes == heap.hole_bytes, 0, "the holes are miscounted");
    for (size_t i = 0; i < map_words(heap.mapped); i++)
        census->set_bits -= count_bits(heap.map[i]);
    require(census->set_bits == 0, 0, "the map has a bit that belongs to no block");
}

/* Since each hole must point back at the one before it, a bin cannot loop unnoticed. */
static void check_bins(struct census *census)
{
    uint64_t filled = 0;
    for (size_t bin = 0; bin <= heap.last_bin; bin++)
        for (offset_t last = bin, hole = heap.heads[bin]; hole; last = hole, hole = *next(hole)) {
            require(is_inside(hole, MIN_BLOCK) && is_hole(hole) && bin_for(*room(hole)) == bin,
                    hole, "a bin leads astray");
            require(*prev(hole) == last, hole, "a bin's links disagree");
            filled |= (uint64_t)1 << bin;
            census->holes--;
        }
    require(filled == heap.filled_bins, 0, "the bits for filled bins are wrong");
    require(census->holes == 0, 0, "a hole is in no bin");
}

static void check_caches(void)
{
    size_t cached = 0, pending = 0;
    for (offset_t block = heap.pending; block; block = *next(block))
        require(++pending <= heap.blocks && checked_size_of(block) >= MIN_BLOCK &&
                    size_of(block) == (*room(block) & ~(word_t)PREV_FREE),
                block, "the pending list leads astray");
    require(!heap.nursery || heap.nursery + checked_size_of(heap.nursery) == heap.nursery_end, 0,
            "the nursery is not a block in use");
    for (size_t n = 0; n < heap.classes; n++)
        for (offset_t block = heap.quick[n]; block; block = *next(block)) {
            require(n > 0 && checked_size_of(block) == n * GRANULE, block,
                    "a quick list holds something of another size");
            require((cached += n) <= heap.cached, block, "a quick list is too long");
        }
    require(cached == heap.cached, 0, "a quick list is cut short");
}

mm_check_result_t mm_checkheap(int lineno)
{
    struct census census = {.set_bits = heap.mapped > 0};
    heap.checked_from = lineno;
    require(at(heap.end - 1) == mem_heap_hi() && heap.top <= heap.end && *next(0) == 0, 0,
            "the heap is misplaced");
    require(is_all_mapped() == (heap.end < heap.mapped), 0, "requests are wrongly rounded");
    size_t table_words = list_words(heap.classes) + map_words(heap.mapped);
    require(checked_size_of(heap.table) >= table_words * WORD, 0, "the table is too short");
    check_blocks(&census);
    check_bins(&census);
    check_caches();
    return MM_HEAP_SOUND;
}
