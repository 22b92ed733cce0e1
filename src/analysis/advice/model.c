/*
 * A model of an allocator with boundary tags. It keeps a record of each block, and no heap, so it
 * replays a trace in about the time that a quick allocator takes.
 */
#include <stdlib.h>

#include "analysis/advice/advice.h"
#include "driver/score.h"
#include "mm.h"
#include "util/util.h"

/* A class for each small size, and four for each power of two above. */
enum { EXACT_BYTES = 512, EXACT_CLASSES = EXACT_BYTES / 8, CLASSES = 192, WORD_BITS = 64 };

/* How many blocks of a request's own class are tried before a larger class is. */
enum { MAX_TRIES = 8 };

/* Records are known by their index. Record 0 is the ends of the heap, and is never free. */
struct model_block {
    uint64_t size;
    uint32_t before, after; /* in the heap */
    uint32_t next, prev;    /* in its class */
    uint32_t freed_at;      /* 0 while it is in use */
};

struct model {
    const struct behaviour *behaviour;
    struct model_block *records;
    uint32_t count, spare; /* `spare` heads a list of records to use again */
    uint32_t clock;
    uint32_t heads[CLASSES];
    uint64_t stocked[CLASSES / WORD_BITS];
    uint64_t heap_bytes;
};

struct behaviour good_behaviour(void)
{
    bool needs_wide_sizes = is_huge_graded();
    return (struct behaviour){
        .reuses = true,
        .splits = true,
        .merges_forward = true,
        .merges_backward = true,
        .grows_by_shortfall = true,
        .resizes_in_place = true,
        .tag_bytes = needs_wide_sizes ? 8 : 4,
        .min_block = 16,
        .growth_factor = 1,
    };
}

static unsigned class_of(uint64_t size)
{
    if (size < EXACT_BYTES)
        return (unsigned)size / 8;
    unsigned power = 63 - (unsigned)__builtin_clzll(size);
    unsigned class = EXACT_CLASSES + 4 * (power - 9) + (unsigned)(size >> (power - 2) & 3);
    return class < CLASSES ? class : CLASSES - 1;
}

static void link_free(struct model *model, uint32_t block)
{
    struct model_block *record = &model->records[block];
    unsigned class = class_of(record->size);
    record->freed_at = ++model->clock;
    record->prev = 0;
    record->next = model->heads[class];
    model->records[record->next].prev = block;
    model->heads[class] = block;
    model->stocked[class / WORD_BITS] |= (uint64_t)1 << class % WORD_BITS;
}

static void unlink_free(struct model *model, uint32_t block)
{
    struct model_block *record = &model->records[block];
    unsigned class = class_of(record->size);
    *(record->prev ? &model->records[record->prev].next : &model->heads[class]) = record->next;
    model->records[record->next].prev = record->prev;
    record->freed_at = 0;
    if (!model->heads[class])
        model->stocked[class / WORD_BITS] &= ~((uint64_t)1 << class % WORD_BITS);
}

/* A new block, in use, just after `before`. */
static uint32_t add_record(struct model *model, uint32_t before, uint64_t size)
{
    uint32_t block = model->spare ? model->spare : model->count++;
    struct model_block *records = model->records;
    model->spare = model->spare ? records[block].next : 0;
    records[block] = (struct model_block){size, before, records[before].after, 0, 0, 0};
    records[records[before].after].before = block;
    records[before].after = block;
    return block;
}

/* Neither block is on a list. */
static void absorb_next(struct model *model, uint32_t block)
{
    struct model_block *records = model->records;
    uint32_t next = records[block].after;
    records[block].size += records[next].size;
    records[block].after = records[next].after;
    records[records[next].after].before = block;
    records[next].next = model->spare;
    model->spare = next;
}

static bool is_free(const struct model *model, uint32_t block)
{
    return model->records[block].freed_at != 0;
}

/* Returns the free block that it has become part of. */
static uint32_t release(struct model *model, uint32_t block)
{
    uint32_t before = model->records[block].before, after = model->records[block].after;
    if (model->behaviour->merges_forward && is_free(model, after)) {
        unlink_free(model, after);
        absorb_next(model, block);
    }
    if (model->behaviour->merges_backward && is_free(model, before)) {
        unlink_free(model, before);
        absorb_next(model, block = before);
    }
    link_free(model, block);
    return block;
}

static uint32_t fit_in_class(const struct model *model, uint64_t size)
{
    const struct model_block *records = model->records;
    uint32_t best = 0, block = model->heads[class_of(size)];
    for (int tries = 0; block && tries < MAX_TRIES; tries++, block = records[block].next) {
        if (records[block].size < size || (best && records[block].size >= records[best].size))
            continue;
        best = block;
        if (records[block].size == size || model->behaviour->takes_newest_fit)
            break;
    }
    return best;
}

static uint32_t find_fit(const struct model *model, uint64_t size)
{
    uint32_t best = fit_in_class(model, size);
    unsigned first = class_of(size) + 1;
    for (unsigned word = first / WORD_BITS; word < COUNT_OF(model->stocked); word++) {
        unsigned skipped = word == first / WORD_BITS ? first % WORD_BITS : 0;
        for (uint64_t bits = model->stocked[word] >> skipped << skipped; bits; bits &= bits - 1) {
            uint32_t head = model->heads[word * WORD_BITS + (unsigned)__builtin_ctzll(bits)];
            if (!model->behaviour->takes_newest_fit)
                return best ? best : head;
            if (model->records[head].freed_at > model->records[best].freed_at)
                best = head;
        }
    }
    return best;
}

static uint64_t align_up(uint64_t bytes)
{
    return (bytes + MM_ALIGNMENT - 1) / MM_ALIGNMENT * MM_ALIGNMENT;
}

/* Adds a block of at least `missing` bytes, in use, to the end of the heap. */
static uint32_t grow(struct model *model, uint64_t missing)
{
    uint64_t bytes = align_up((uint64_t)((double)missing * model->behaviour->growth_factor));
    if (bytes < model->behaviour->min_growth)
        bytes = model->behaviour->min_growth;
    model->heap_bytes += bytes;
    return add_record(model, model->records[0].before, bytes);
}

static uint32_t grow_to_fit(struct model *model, uint64_t size)
{
    uint32_t last = model->records[0].before;
    uint64_t at_hand = model->records[last].size;
    if (!model->behaviour->grows_by_shortfall || !is_free(model, last) || at_hand >= size)
        return release(model, grow(model, size));
    unlink_free(model, last);
    grow(model, size - at_hand);
    absorb_next(model, last);
    link_free(model, last);
    return last;
}

static void trim(struct model *model, uint32_t block, uint64_t size)
{
    uint64_t rest = model->records[block].size - size;
    if (model->behaviour->splits && rest >= model->behaviour->min_block && rest > 0) {
        model->records[block].size = size;
        release(model, add_record(model, block, rest));
    }
}

static uint32_t allocate(struct model *model, uint64_t size)
{
    uint32_t block = find_fit(model, size);
    if (!block)
        block = grow_to_fit(model, size);
    unlink_free(model, block);
    trim(model, block, size);
    return block;
}

static bool resize_in_place(struct model *model, uint32_t block, uint64_t size)
{
    struct model_block *record = &model->records[block];
    const struct model_block *next = &model->records[record->after];
    uint64_t room = record->size + (next->freed_at ? next->size : 0);
    if (room < size && (next->freed_at ? next->after : record->after) != 0)
        return false;
    if (next->freed_at) {
        unlink_free(model, record->after);
        absorb_next(model, block);
    }
    if (room < size) {
        grow(model, size - room);
        absorb_next(model, block);
    }
    trim(model, block, size);
    return true;
}

static uint64_t block_size_for(const struct behaviour *behaviour, uint64_t request)
{
    uint64_t size = align_up(request + behaviour->tag_bytes);
    if (size < behaviour->min_block)
        size = behaviour->min_block;
    return behaviour->rounds_to_powers ? (uint64_t)2 << (63 - __builtin_clzll(size - 1)) : size;
}

/* `old` is the block that the request frees or resizes, or 0. Returns the new block, or 0. */
static uint32_t serve(struct model *model, const struct request *request, uint32_t old)
{
    uint32_t block = 0;
    if (request->size > 0) {
        uint64_t size = block_size_for(model->behaviour, request->size);
        if (old && model->behaviour->resizes_in_place && resize_in_place(model, old, size))
            return old;
        block = allocate(model, size);
    }
    if (old && model->behaviour->reuses)
        release(model, old);
    return block;
}

double model_utilization(const struct behaviour *behaviour, const struct trace *trace,
                         uint32_t count)
{
    count = count < trace->count ? count : trace->count;
    /* A request adds at most two records: one as the heap grows, and one as a block is split. */
    struct model model = {
        .behaviour = behaviour,
        .records = must_resize(NULL, 2 * (size_t)count + 2, sizeof *model.records),
        .count = 1,
        .heap_bytes = behaviour->first_heap + MM_ALIGNMENT,
    };
    uint32_t *blocks = must_resize(NULL, count, sizeof *blocks);
    model.records[0] = (struct model_block){0};
    if (behaviour->first_heap >= behaviour->min_growth && behaviour->min_growth > 0)
        link_free(&model, add_record(&model, 0, behaviour->first_heap));

    uint64_t live = 0, peak = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct request *request = &trace->requests[i];
        bool has_old = request->origin != NO_BLOCK;
        blocks[i] = serve(&model, request, has_old ? blocks[request->origin] : 0);
        live += request->size - (has_old ? trace->requests[request->origin].size : 0);
        peak = live > peak ? live : peak;
    }
    free(blocks);
    free(model.records);
    return (double)peak / (double)model.heap_bytes;
}
