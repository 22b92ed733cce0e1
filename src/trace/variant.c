/*
 * A variant differs in three ways, each gentle enough to leave the trace's character alone:
 *
 *   sizes    all are stretched by one seeded factor, so equal sizes stay equal, and "just too
 *            small" stays just too small; the smallest move only within a word;
 *   blocks   a few small ones are left out and as many others get a twin, so that a request's
 *            position no longer says which request it is;
 *   order    neighbouring requests change places now and then.
 */
#include "trace/trace.h"

#include <stdlib.h>

#include "util/util.h"

enum {
    /* Sizes move in steps of the widest alignment, so that each keeps its padding. */
    STEP = 16,
    WORD = 4,
    /* Below this, one step would change the share that headers take, which is the character. */
    MIN_STRETCHED = 64,
    /* Past this a size gains no more, so that one huge block does not outgrow the heap. */
    MAX_STRETCHED = 1 << 20,
    STRETCH_UNIT = 1024,
    MIN_STRETCH = 16,
    MAX_STRETCH = 112,

    /* A block is minor if this many would fit in the peak: moving it hardly moves the peak. */
    MINOR_SHARE = 128,
    MINOR_BLOCKS_PER_TWIN = 128,
    /* The order of two frees matters little; that of other requests decides who is next to whom. */
    FREE_SWAP_ODDS = 16,
    OTHER_SWAP_ODDS = 64,
};

enum fate { KEPT, OMITTED, TWINNED };

struct variation {
    const struct trace *original;
    struct lineages lineages;
    struct random random;
    uint64_t stretch; /* in STRETCH_UNITs */
    uint64_t salt;
};

/* Rounding up means that blocks which together had room for a request still have. */
static uint64_t stretch_size(const struct variation *variation, uint64_t size)
{
    uint64_t gain = (size < MAX_STRETCHED ? size : MAX_STRETCHED) * variation->stretch;
    uint64_t steps = (gain + STEP * STRETCH_UNIT - 1) / (STEP * STRETCH_UNIT);
    return size > UINT64_MAX - steps * STEP ? UINT64_MAX : size + steps * STEP;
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

static const struct lineage *lineage_of(const struct variation *variation, uint32_t request)
{
    return &variation->lineages.all[variation->lineages.of_request[request]];
}

static bool is_ever_resized(const struct variation *variation, uint32_t request)
{
    const struct lineage *lineage = lineage_of(variation, request);
    const struct request *last = &variation->original->requests[lineage->last];
    return last->kind == REQUEST_REALLOC ||
           (last->kind == REQUEST_FREE && last->origin != lineage->first);
}

static uint64_t vary_size(const struct variation *variation, uint32_t request)
{
    uint64_t size = variation->original->requests[request].size;
    if (size >= MIN_STRETCHED)
        return stretch_size(variation, size);
    /* A nudge could turn a realloc that grows into one that shrinks. */
    return size == 0 || is_ever_resized(variation, request) ? size : nudge_size(variation, size);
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

/* Returns a fate for each lineage. */
static uint8_t *draw_fates(struct variation *variation)
{
    const struct lineages *lineages = &variation->lineages;
    uint8_t *fates = must_calloc(lineages->count, sizeof *fates);
    uint32_t *candidates = must_calloc(lineages->count, sizeof *candidates);
    uint32_t count = 0;
    for (uint32_t i = 0; i < lineages->count; i++)
        if (is_replaceable(variation->original, &lineages->all[i]))
            candidates[count++] = i;

    for (uint32_t draws = 2 * (count / MINOR_BLOCKS_PER_TWIN); draws > 0 && count > 0; draws--) {
        uint32_t *drawn = &candidates[random_below(&variation->random, count)];
        fates[*drawn] = draws % 2 ? OMITTED : TWINNED;
        *drawn = candidates[--count];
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
    if (first->id == second->id)
        return false;
    if (first->kind == REQUEST_FREE && second->kind == REQUEST_FREE)
        return random_below(&variation->random, FREE_SWAP_ODDS) == 0;
    return random_below(&variation->random, OTHER_SWAP_ODDS) == 0 &&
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
    /* With the trace in the seed, one seed stretches each trace of a suite differently. */
    struct variation variation = {
        .original = trace,
        .lineages = find_lineages(trace),
        .random = {scramble(seed) ^ scramble(trace->peak_bytes + trace->count)},
    };
    variation.stretch =
        MIN_STRETCH + random_below(&variation.random, MAX_STRETCH - MIN_STRETCH + 1);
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
