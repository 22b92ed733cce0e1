/*
 * How an allocator lays out its heap, as learned from its own stores, and a heap decoded that way.
 *
 * Nearly every student's allocator keeps boundary tags, so a small family of guesses covers them:
 *
 *     | header | payload, or if it is free: links ...          | footer |
 *              ^ the address by which a block is known
 *
 * An allocator that fits none of them, such as one with slabs, gets a layout without `has_tags`.
 */
#ifndef ANALYSIS_LAYOUT_H
#define ANALYSIS_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#include "driver/driver.h"

enum footers { FOOTERS_NONE, FOOTERS_ON_FREE, FOOTERS_ON_ALL };

enum { LINK_NEXT, LINK_PREVIOUS, MAX_LINKS };

enum { MAX_LANDMARKS = 8, LARGEST_PROLOGUE = 32 };

/* A link that is not `none` leads to the payload at base + value * scale. */
struct link_format {
    int offset; /* from the payload of the block that holds it */
    unsigned width;
    uint64_t base; /* small for a pointer, and near the heap's start for an offset */
    unsigned scale;
    bool is_relative; /* the value has a sign, and counts from the block that holds it */
    uint64_t none;    /* 0, unless that is a block's offset */
};

struct heap_layout {
    bool has_tags; /* if not, the rest is unknown */

    unsigned tag_bytes;
    unsigned header_offset; /* how far below the payload */
    unsigned footer_offset; /* how far below the next header */
    unsigned size_bias;     /* what a block takes beyond the size in its tags */
    uint64_t size_mask;
    unsigned size_shift;                  /* 2 if sizes are counted in words of 4 bytes */
    uint64_t used_bit, previous_used_bit; /* the second may be 0 */
    uint64_t inverted_bits;               /* those of them that are set to mean "free" */
    enum footers footers;
    bool has_seen_used_footer; /* or else FOOTERS_ON_ALL is only the likeliest guess */
    bool doubts_footers;       /* the allocator has been seen to do well with wrong ones */

    uintptr_t first_header; /* past any prologue and tables */
    unsigned end_bytes;     /* from the last block's end to the break */
    bool has_end;           /* the blocks reach that far */
    bool has_epilogue;

    unsigned link_count;
    struct link_format links[MAX_LINKS];
    bool is_doubly_linked; /* two links that are not are a tree's, say */
    bool is_circular;
    bool has_roots; /* the words that start the lists were found */

    uintptr_t landmarks[MAX_LANDMARKS]; /* globals that lead to the first or the last block */
    uintptr_t cursors[MAX_LANDMARKS];   /* those that lead into a list, as a rover or a tail does */

    uint64_t overhead;       /* the least that a block in use takes beyond its request; or 0 */
    uint64_t smallest_block; /* what malloc(1) takes; or 0 */
};

/* Takes a few milliseconds, and works as far as it can on an allocator that fails. */
struct heap_layout learn_layout(struct run *run);

/* A word of the heap, or a global. */
struct heap_word {
    uintptr_t address;
    uint64_t value;
    uint32_t writer; /* an event of the recording that it was decoded from; or 0 */
    bool is_set;     /* the allocator stored it, and no payload has covered it since */
};

struct heap_block {
    uintptr_t payload;
    uint64_t bytes; /* tags included */
    bool is_used;   /* as its header says */
    bool says_previous_used;
    uint32_t request; /* that got this payload, if it is live; else NO_BLOCK */
    struct heap_word header, footer;

    /* If it is free. */
    struct heap_word links[MAX_LINKS];
    uintptr_t targets[MAX_LINKS]; /* payloads; 0 for NULL, a sentinel or a link that is not set */
    uintptr_t listed_by;          /* the root or link by which a list reaches it; or 0 */
};

/* A global, or a word below the first block, that leads to a block or to where one was. */
struct heap_root {
    struct heap_word word;
    uintptr_t target;
};

struct decoded_heap {
    uintptr_t end;             /* the break */
    struct heap_block *blocks; /* in address order, for as long as each header leads to another */
    size_t block_count;
    struct heap_word stop; /* the word after the last of them: in a sound heap, the epilogue */
    bool is_whole;         /* nothing is missing or wrong there */
    struct heap_root *roots;
    size_t root_count;
};

void decoded_heap_free(struct decoded_heap *heap);

/*
 * Replays the first `count` requests. Unless mm_init fails, `visit` then gets the heap after 0, 1,
 * 2... of them, up to the last that returned. Each costs a walk, so this is for small heaps.
 */
typedef void heap_visitor(const struct decoded_heap *heap, uint32_t served, void *context);
void visit_heaps(struct run *run, const struct heap_layout *layout, const struct trace *trace,
                 uint32_t count, heap_visitor *visit, void *context);

/* The block that holds `address`, in its tags or between them; or NULL. */
const struct heap_block *block_around(const struct decoded_heap *heap, uintptr_t address);

/* The block with that very payload, or NULL. */
const struct heap_block *block_at(const struct decoded_heap *heap, uintptr_t payload);

enum heap_field {
    FIELD_UNKNOWN,
    FIELD_HEADER,
    FIELD_FOOTER,
    FIELD_NEXT_LINK,
    FIELD_PREVIOUS_LINK,
    FIELD_OTHER_LINK,
    FIELD_ROOT,
    FIELD_EPILOGUE,
};

enum heap_field field_at(const struct heap_layout *layout, const struct decoded_heap *heap,
                         uintptr_t address);

/* "the previous link" */
const char *field_name(enum heap_field field);

#endif
