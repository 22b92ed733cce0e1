/*
 * Makes a hidden variant of a trace. It differs in three ways, none of which a general design
 * should notice:
 *
 *   sizes    each but the smallest moves within its word. Where rounding one size up to another
 *            would pay, both are also halved or doubled;
 *   blocks   a few small ones are left out and as many others get a twin, so that a request's
 *            position no longer says which request it is;
 *   order    neighbouring requests change places now and then.
 *
 * Blocks and order stay as they are where the outcome turns on them: in a trace whose sizes are
 * scaled, in one that grows one large block, and in one that nearly fills the heap.
 */
#include "trace/trace.h"

#include <stdlib.h>
#include <sys/param.h>

#include "config.h"
#include "util/util.h"

#define HEAP_LIMIT ((uint64_t)LAB_HEAP_LIMIT_MIB << 20)

enum {
    WORD = 4,
    /* The widest alignment. Sizes are scaled in such steps, so that each keeps its padding. */
    STEP = 16,
    /* Below this, a few bytes less would cost an honest allocator its utilization. */
    MIN_VARIED = 64,
    /* Half of less would make tags weigh too much, or let two sizes become one. */
    MIN_HALVED = 256,
    MIN_HALVED_GAP = 3 * STEP,

    /* A size is common if it makes one in this many requests, and one in this many live bytes. */
    COMMON_REQUEST_SHARE = 256,
    COMMON_PEAK_SHARE = 64,
    MIN_COMMON_BLOCKS = 100,

    /* With room for fewer peaks than this, any change of layout might run the heap out. */
    MIN_PEAKS_IN_HEAP = 4,
    /* Whether a block of this share of the peak can grow in place is luck, and decides a trace. */
    DECISIVE_SHARE = 8,

    /* A block is minor if this many would fit in the peak: moving it hardly moves the peak. */
    MINOR_SHARE = 128,
    MINOR_BLOCKS_PER_TWIN = 128,
    /* The order of two frees matters little; that of other requests decides who is next to whom. */
    SWAP_ODDS = 64,
};

enum fate { KEPT, OMITTED, TWINNED };

struct variation {
    const struct trace *original;
    struct lineages lineages;
    struct random random;
    uint64_t salt;
    uint64_t min_scaled, max_scaled;
    bool halves;       /* those sizes; otherwise it doubles them */
    bool keeps_layout; /* only sizes change */
};

/*
 * Sizes.
 */

struct size_use {
    uint64_t size;
    uint32_t blocks;
    uint32_t first, last; /* requests */
};

static bool is_common(const struct trace *trace, const struct size_use *use)
{
    return use->size >= MIN_VARIED && use->blocks >= MIN_COMMON_BLOCKS &&
           use->blocks >= trace->count / COMMON_REQUEST_SHARE &&
           use->size >= trace->peak_bytes / COMMON_PEAK_SHARE / use->blocks;
}

/* The caller frees them. */
static struct size_use *find_common_sizes(const struct trace *trace, size_t *count)
{
    struct size_use *uses = must_calloc(trace->count, sizeof *uses);
    struct id_map places = {0}; /* for each size, 1 more than its index in `uses` */
    uint32_t sizes = 0;

    for (uint32_t i = 0; i < trace->count; i++) {
        if (trace->requests[i].kind != REQUEST_MALLOC)
            continue;
        uint32_t *place = id_map_at(&places, trace->requests[i].size);
        if (*place == 0) {
            uses[sizes] = (struct size_use){.size = trace->requests[i].size, .first = i};
            *place = ++sizes;
        }
        uses[*place - 1].blocks++;
        uses[*place - 1].last = i;
    }
    id_map_free(&places);

    *count = 0;
    for (uint32_t i = 0; i < sizes; i++)
        if (is_common(trace, &uses[i]))
            uses[(*count)++] = uses[i];
    return uses;
}

/* It does when its blocks give way to as many of a slightly larger size, which then fit the holes.
 */
static bool pays_to_round(const struct size_use *from, const struct size_use *to)
{
    return from->last < to->first && from->size < to->size &&
           to->size - from->size <= from->size / 2;
}

/* Every block must still fit twice over, even if the allocator reuses none. */
static bool has_room_to_double(const struct trace *trace)
{
    double total = 0;
    for (uint32_t i = 0; i < trace->count; i++)
        total += (double)trace->requests[i].size + STEP;
    return 4 * total <= (double)HEAP_LIMIT;
}

/* Halving is preferred: it cannot run the heap out, and disturbs honest allocators least. */
static void choose_scaled_sizes(struct variation *variation)
{
    size_t count;
    struct size_use *uses = find_common_sizes(variation->original, &count);
    uint64_t low = UINT64_MAX, high = 0, gap = UINT64_MAX;

    for (const struct size_use *from = uses; from < uses + count; from++)
        for (const struct size_use *to = uses; to < uses + count; to++)
            if (pays_to_round(from, to)) {
                low = MIN(low, from->size);
                high = MAX(high, to->size);
                gap = MIN(gap, to->size - from->size);
            }
    free(uses);

    variation->halves = low >= MIN_HALVED && gap >= MIN_HALVED_GAP;
    variation->min_scaled = low;
    variation->max_scaled = variation->halves || has_room_to_double(variation->original) ? high : 0;
}

/* A size keeps its place between powers of two, so those that shared a size class still do. */
static uint64_t halve_or_double(const struct variation *variation, uint64_t size)
{
    if (size < variation->min_scaled || size > variation->max_scaled)
        return size;
    return variation->halves ? size - (size + STEP) / STEP / 2 * STEP
                             : size + (size + STEP / 2 - 1) / STEP * STEP;
}

/*
 * The sizes that take the same number of 4-byte words all trade places. An allocator that rounds
 * sizes up never notices; one that looks for an exact size finds another.
 */
static uint64_t nudge_size(const struct variation *variation, uint64_t size)
{
    uint64_t word = (size - 1) / WORD, turn = 1 + scramble(variation->salt + word) % (WORD - 1);
    return WORD * word + 1 + (size - 1 + turn) % WORD;
}

static bool is_ever_resized(const struct variation *variation, uint32_t request)
{
    const struct lineages *lineages = &variation->lineages;
    const struct lineage *lineage = &lineages->all[lineages->of_request[request]];
    const struct request *last = &variation->original->requests[lineage->last];
    return last->kind == REQUEST_REALLOC ||
           (last->kind == REQUEST_FREE && last->origin != lineage->first);
}

/* An allocator may fairly plan by the steps in which a block grows, so those stay. */
static uint64_t vary_size(const struct variation *variation, uint32_t request)
{
    uint64_t size = variation->original->requests[request].size;
    if (size < MIN_VARIED || size > HEAP_LIMIT || is_ever_resized(variation, request))
        return size;
    return nudge_size(variation, halve_or_double(variation, size));
}

/*
 * Blocks and order.
 */

static bool is_layout_decisive(const struct trace *trace)
{
    for (const struct request *at = trace->requests; at < trace->requests + trace->count; at++)
        if (at->kind == REQUEST_REALLOC && at->size > trace->peak_bytes / DECISIVE_SHARE)
            return true;
    return trace->peak_bytes > HEAP_LIMIT / MIN_PEAKS_IN_HEAP;
}

static bool is_minor(const struct trace *trace, const struct request *request)
{
    uint64_t old_size = request->origin == NO_BLOCK ? 0 : trace->requests[request->origin].size;
    uint64_t most = trace->peak_bytes / MINOR_SHARE;
    return request->size <= most && old_size <= most;
}

/* Each such lineage is one malloc and one free, so any can stand in for any other in the count. */
static bool is_replaceable(const struct trace *trace, const struct lineage *lineage)
{
    const struct request *first = &trace->requests[lineage->first];
    const struct request *last = &trace->requests[lineage->last];
    return last->kind == REQUEST_FREE && last->origin == lineage->first && !is_corner_case(first) &&
           is_minor(trace, first);
}

/* Takes one of `count` items at random, and leaves the rest at the front. */
static uint32_t draw_from(uint32_t *items, uint32_t count, struct random *random)
{
    uint32_t *drawn = &items[random_below(random, count)], item = *drawn;
    *drawn = items[count - 1];
    return item;
}

/* Returns a fate for each lineage. */
static uint8_t *draw_fates(struct variation *variation)
{
    const struct lineages *lineages = &variation->lineages;
    const struct request *requests = variation->original->requests;
    uint8_t *fates = must_calloc(lineages->count, sizeof *fates);
    uint32_t *candidates = must_calloc(lineages->count, sizeof *candidates);
    uint32_t count = 0;
    for (uint32_t i = 0; i < lineages->count && !variation->keeps_layout; i++)
        if (is_replaceable(variation->original, &lineages->all[i]))
            candidates[count++] = i;

    /* The smaller of each pair gets the twin, so that the variant never asks for more in all. */
    for (uint32_t pairs = count / MINOR_BLOCKS_PER_TWIN; pairs > 0; pairs--) {
        uint32_t one = draw_from(candidates, count--, &variation->random);
        uint32_t other = draw_from(candidates, count--, &variation->random);
        bool is_smaller =
            requests[lineages->all[one].first].size <= requests[lineages->all[other].first].size;
        fates[one] = is_smaller ? TWINNED : OMITTED;
        fates[other] = is_smaller ? OMITTED : TWINNED;
    }
    free(candidates);
    return fates;
}

/* The original's requests with new sizes, and with an id for each lineage and each twin. */
static struct request *vary_blocks(struct variation *variation)
{
    const struct trace *original = variation->original;
    struct request *requests = must_calloc(original->count, sizeof *requests);
    struct request *next = requests;
    uint8_t *fates = draw_fates(variation);

    for (uint32_t i = 0; i < original->count; i++) {
        struct request request = original->requests[i];
        request.id = variation->lineages.of_request[i];
        request.size = vary_size(variation, i);
        enum fate fate = is_free_null(&request) ? KEPT : fates[request.id];
        if (fate != OMITTED)
            *next++ = request;
        if (fate == TWINNED) {
            request.id += variation->lineages.count;
            *next++ = request;
        }
    }
    free(fates);
    return requests;
}

static bool should_swap(struct variation *variation, const struct request *first,
                        const struct request *second)
{
    if (first->id == second->id || variation->keeps_layout)
        return false;
    return random_below(&variation->random, SWAP_ODDS) == 0 &&
           is_minor(variation->original, first) && is_minor(variation->original, second);
}

static void vary_order(struct variation *variation, struct request *requests, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        struct request earlier = requests[i - 1];
        if (should_swap(variation, &earlier, &requests[i])) {
            requests[i - 1] = requests[i];
            requests[i] = earlier;
        }
    }
}

struct trace trace_variant(const struct trace *trace, uint64_t seed)
{
    /* With the trace in the seed, one seed varies each trace of a suite differently. */
    struct variation variation = {
        .original = trace,
        .lineages = find_lineages(trace),
        .random = {scramble(seed) ^ scramble(trace->peak_bytes + trace->count)},
    };
    choose_scaled_sizes(&variation);
    variation.keeps_layout = variation.max_scaled > 0 || is_layout_decisive(trace);
    variation.salt = random_next(&variation.random);

    struct request *requests = vary_blocks(&variation);
    vary_order(&variation, requests, trace->count);

    struct builder builder = builder_start(trace->path, trace->weight);
    for (uint32_t i = 0; i < trace->count; i++)
        add_request(&builder, &requests[i]);
    free(requests);
    lineages_free(&variation.lineages);
    return builder_finish(&builder);
}
