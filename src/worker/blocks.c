/*
 * The checks on a block: its contents and its place. The supervisor repeats them from outside.
 */
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "mm.h"
#include "util/util.h"
#include "worker/heap.h"
#include "worker/protocol.h"

/* A prime, so that bytes copied from the wrong offset are not right by the luck of alignment. */
enum { PERIOD = 8191 };

/* Two periods, so that a whole one can be read from any phase. */
static unsigned char sequence[2 * PERIOD];

/* No byte is 0, so a stray zero, the commonest bad write, always shows. */
__attribute__((constructor)) static void make_sequence(void)
{
    struct random random = {PERIOD};
    for (size_t i = 0; i < PERIOD; i++)
        sequence[i] = sequence[PERIOD + i] = (unsigned char)(1 + random_below(&random, 255));
}

static size_t next_piece(size_t from, size_t to)
{
    return to - from < PERIOD ? to - from : PERIOD;
}

uint16_t payload_phase(uint32_t request)
{
    return (uint16_t)(scramble(request) % PERIOD);
}

void payload_fill(unsigned char *block, uint16_t phase, size_t from, size_t to)
{
    const unsigned char *source = sequence + (phase + from) % PERIOD;
    for (; from < to; from += PERIOD)
        memcpy(block + from, source, next_piece(from, to));
}

size_t payload_damage(const unsigned char *block, uint16_t phase, size_t size)
{
    const unsigned char *expected = sequence + phase;
    for (size_t offset = 0; offset < size; offset += PERIOD) {
        if (memcmp(block + offset, expected, next_piece(offset, size)) == 0)
            continue;
        while (block[offset] == *expected++)
            offset++;
        return offset;
    }
    return PAYLOAD_INTACT;
}

enum { WORD_BITS = 64 };

/* The bits of one block: whole words, less what the masks cut from the first and the last. */
struct bit_span {
    uint64_t *first, *last;
    uint64_t first_mask, last_mask;
};

struct placement placement_new(uint64_t heap_limit)
{
    if (is_sparse(heap_limit))
        return (struct placement){0};
    size_t bytes = (size_t)(heap_limit / MM_ALIGNMENT / WORD_BITS + 1) * sizeof(uint64_t);
    return (struct placement){pages_map(bytes), bytes, NULL};
}

void placement_free(struct placement *placement)
{
    pages_unmap(placement->taken, placement->bytes);
    tdestroy(placement->tree, free);
    *placement = (struct placement){0};
}

static inline struct bit_span span_of(struct placement *placement, uintptr_t address, uint64_t size)
{
    size_t first = (address - HEAP_START) / MM_ALIGNMENT;
    size_t last = (address - HEAP_START + (size_t)size - 1) / MM_ALIGNMENT;
    struct bit_span span = {
        .first = placement->taken + first / WORD_BITS,
        .last = placement->taken + last / WORD_BITS,
        .first_mask = UINT64_MAX << first % WORD_BITS,
        .last_mask = UINT64_MAX >> (WORD_BITS - 1 - last % WORD_BITS),
    };
    if (span.first == span.last)
        span.first_mask = span.last_mask = span.first_mask & span.last_mask;
    return span;
}

static inline bool is_taken(struct bit_span span)
{
    uint64_t taken = (*span.first & span.first_mask) | (*span.last & span.last_mask);
    for (const uint64_t *word = span.first + 1; word < span.last; word++)
        taken |= *word;
    return taken != 0;
}

static inline void set_span(struct bit_span span, uint64_t bits)
{
    *span.first = (*span.first & ~span.first_mask) | (bits & span.first_mask);
    *span.last = (*span.last & ~span.last_mask) | (bits & span.last_mask);
    for (uint64_t *word = span.first + 1; word < span.last; word++)
        *word = bits;
}

/* In the tree. Blocks that overlap compare as equal. */
struct byte_range {
    uint64_t start, end;
};

static int compare_ranges(const void *first, const void *second)
{
    const struct byte_range *a = first, *b = second;
    return (a->start >= b->end) - (a->end <= b->start);
}

static bool claim_in_tree(void **tree, struct byte_range wanted)
{
    if (tfind(&wanted, tree, compare_ranges))
        return false;
    struct byte_range *range = must_calloc(1, sizeof *range);
    *range = wanted;
    if (!tsearch(range, tree, compare_ranges))
        fatal("out of memory");
    return true;
}

static void release_in_tree(void **tree, struct byte_range claimed)
{
    struct byte_range **node = tfind(&claimed, tree, compare_ranges);
    struct byte_range *range = node ? *node : NULL;
    tdelete(&claimed, tree, compare_ranges);
    free(range);
}

enum fault_kind placement_claim(struct placement *placement, uintptr_t address, uint64_t size,
                                uint64_t heap_bytes)
{
    if (address == 0)
        return size == 0 ? FAULT_NONE : FAULT_NULL_RETURNED;
    if (address < HEAP_START || size > heap_bytes || address - HEAP_START > heap_bytes - size)
        return FAULT_OUTSIDE_HEAP;
    if (address % MM_ALIGNMENT != 0)
        return FAULT_MISALIGNED;
    if (size == 0)
        return FAULT_NONE;
    if (!placement->taken)
        return claim_in_tree(&placement->tree, (struct byte_range){address, address + size})
                   ? FAULT_NONE
                   : FAULT_OVERLAP;

    struct bit_span span = span_of(placement, address, size);
    if (is_taken(span))
        return FAULT_OVERLAP;
    set_span(span, UINT64_MAX);
    return FAULT_NONE;
}

bool placement_overlaps(struct placement *placement, uintptr_t address, uint64_t size)
{
    uint64_t covered = (uint64_t)placement->bytes * CHAR_BIT * MM_ALIGNMENT;
    uint64_t offset = address - HEAP_START;
    return size > 0 && offset < covered && size <= covered - offset &&
           is_taken(span_of(placement, address, size));
}

void placement_release(struct placement *placement, uintptr_t address, uint64_t size)
{
    if (size > 0 && placement->taken)
        set_span(span_of(placement, address, size), 0);
    else if (size > 0)
        release_in_tree(&placement->tree, (struct byte_range){address, address + size});
}

/* The live block that the one made by `request` overlaps. Only for a failure, so it may search. */
static uint32_t find_overlapped(const struct trace *trace, const uintptr_t *layout,
                                uint32_t request)
{
    bool *freed = must_calloc(request + 1, sizeof *freed);
    uint32_t block = request;
    for (;; block--) {
        const struct request *maker = &trace->requests[block];
        if (block != request && !freed[block] &&
            blocks_overlap(layout[block], maker->size, layout[request],
                           trace->requests[request].size))
            break;
        if (maker->origin != NO_BLOCK)
            freed[maker->origin] = true;
    }
    free(freed);
    return block;
}

struct fault verify_layout(const struct trace *trace, const uintptr_t *layout, uint64_t heap_bytes)
{
    struct placement placement = placement_new(heap_bytes);
    struct fault fault = {.stage = STAGE_REQUEST, .block = NO_BLOCK, .heap_bytes = heap_bytes};

    for (uint32_t i = 0; i < trace->count && !fault.kind; i++) {
        const struct request *request = &trace->requests[i];
        if (request->origin != NO_BLOCK)
            placement_release(&placement, layout[request->origin],
                              trace->requests[request->origin].size);
        if (makes_block(request))
            fault.kind = placement_claim(&placement, layout[i], request->size, heap_bytes);
        fault.request = i;
        fault.address = layout[i];
    }
    if (fault.kind == FAULT_OVERLAP) {
        fault.block = find_overlapped(trace, layout, fault.request);
        fault.block_address = layout[fault.block];
    }
    placement_free(&placement);
    return fault;
}
