/*
 * Learns an allocator's layout from what it stores while it serves a few small traces.
 *
 * The allocator may well have a bug, so each question is settled by a vote and not by a proof, and
 * a trace that fails still counts as far as it got. Each answer builds on those before it: where
 * the header is, what its bits mean, where the blocks end, footers, links, and then lists.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/layout/recording.h"
#include "mm.h"
#include "util/util.h"

/*
 * A positive number is a malloc of that size, and -N frees the block of the Nth request. The first
 * trace fills one size class with blocks that cannot merge, searches it, and then merges them. Its
 * sizes are aligned, so that wrong rounding does not show, and uneven, so that no guess fits by
 * chance. The second serves an allocator whose free fails, and measures small blocks.
 */
static const int lists[] = {272, 80,  304, 144,  272, 96, 336, 176, 320, 112, -1, -5,  -3, -9,
                            -7,  352, 288, 6000, 128, -4, -2,  -8,  -16, -18, -6, -17, 208};
static const int sizes[] = {400, 176, 560, 100, 104, 108, 112, 116, 1, 64, -2, -5, -7, 48};

enum { PROBE_TRACES = 2, FIRST_FREE = 10 /* in `lists` */ };

/* How much larger than its request a block may be, and still clearly be made for it. */
enum { CLOSE_FIT = 64 };

/* How far from the payload a link may lie, and from the break the last block may end. */
enum { LINK_REACH = 32, END_REACH = 64 };

/* Links are sought between every two blocks, and only a runaway loop makes more than this. */
enum { MAX_BLOCKS = 1000 };

/* The bits of a tag that are looked at for flags. */
enum { FLAG_BITS = 32 };

/* A tally of guesses, each of which is a struct of at most this size with no padding left unset. */
struct votes {
    struct vote {
        uint64_t guess[4];
        unsigned count;
    } * all;
    size_t count;
};

struct learner {
    struct heap_layout layout;
    struct trace traces[PROBE_TRACES];
    struct recording recordings[PROBE_TRACES];
    struct votes votes;

    unsigned results;
    unsigned with_footer[2], blocks[2];        /* free, and in use */
    unsigned after[2], with_bit[2][FLAG_BITS]; /* by whether the block before is in use */
    unsigned walks, ends_set;
    struct link_use {
        unsigned set[MAX_LINKS], returned[MAX_LINKS], to_self[MAX_LINKS];
        unsigned searched[MAX_LINKS], from_root[MAX_LINKS];
    } use;
    unsigned listed, open_ends;
    uint64_t odd_end; /* a link's value that can only mean "none" */
};

/*
 * The end of a call, just before the driver fills what it returned. A call that never returns
 * counts only if it is the first, when there is nothing better to go by.
 */
struct moment {
    const struct image *image;
    const struct call *call;
    const struct request *request; /* NULL for mm_init */
    uintptr_t result;
    const struct decoded_heap *heap;
};

static void vote(struct votes *votes, struct vote vote)
{
    size_t i = 0;
    while (i < votes->count && memcmp(votes->all[i].guess, vote.guess, sizeof vote.guess) != 0)
        i++;
    if (i < votes->count) {
        votes->all[i].count += vote.count;
        return;
    }
    votes->all = make_room(votes->all, votes->count, sizeof vote);
    votes->all[votes->count++] = vote;
}

/* A tie goes to the guess that came first. With no votes, the count is 0. */
static struct vote winner(const struct votes *votes)
{
    struct vote best = {.count = 0};
    for (size_t i = 0; i < votes->count; i++)
        if (votes->all[i].count > best.count)
            best = votes->all[i];
    return best;
}

/* Shows `look` every moment, as far as the layout is known. Returns the guess that wins. */
static struct vote hold_vote(struct learner *learner, void (*look)(struct learner *, struct moment))
{
    learner->votes.count = 0;
    for (size_t i = 0; i < PROBE_TRACES; i++) {
        const struct recording *recording = &learner->recordings[i];
        struct image image = image_open(recording);
        for (const struct call *call = recording->calls;
             call < recording->calls + recording->call_count; call++) {
            if (!call->has_returned && call > recording->calls + 1)
                break;
            image_advance(&image, call->end - 1);
            struct decoded_heap heap = decode_heap(&learner->layout, &image);
            const struct request *request =
                call->request == NO_BLOCK ? NULL : &recording->trace->requests[call->request];
            uintptr_t result =
                call->has_returned && request ? recording->events[call->end - 1].address : 0;
            if (heap.block_count <= MAX_BLOCKS)
                look(learner, (struct moment){&image, call, request, result, &heap});
            decoded_heap_free(&heap);
        }
        image_close(&image);
    }
    return winner(&learner->votes);
}

static uint64_t width_of(const struct image *image, struct heap_word word)
{
    return word.is_set ? image->recording->events[word.writer].size : 0;
}

/* A size is in bytes or in words, and the flags are below it or above. The usual way comes first.
 */
static const struct {
    uint64_t mask;
    unsigned shift;
} encodings[] = {{~(uint64_t)7, 0}, {0x0FFFFFF8, 0},   {0x0FFFFFFF, 2},
                 {~(uint64_t)1, 2}, {~(uint64_t)1, 3}, {~(uint64_t)1, 1}};

/* The nearest store below a payload whose value is about the request's size. */
static void look_for_header(struct learner *learner, struct moment moment)
{
    learner->results += moment.result != 0;
    for (unsigned offset = 4; moment.result && moment.request && offset <= LINK_REACH;
         offset += 4) {
        struct heap_word word = stored_word_at(moment.image, moment.result - offset);
        uint64_t width = width_of(moment.image, word);
        for (size_t i = 0; i < COUNT_OF(encodings) && width >= 4 && width <= offset; i++) {
            uint64_t size = (word.value & encodings[i].mask) << encodings[i].shift;
            bool is_close = size <= moment.request->size + CLOSE_FIT;
            bool is_pointer = word.value - HEAP_START < moment.image->end - HEAP_START;
            if (size >= moment.request->size && size <= moment.image->end - word.address &&
                (i == 0 || (is_close && !(is_pointer && i == 1))))
                vote(&learner->votes, (struct vote){{offset, width, i}, is_close ? 3 : 1});
        }
    }
}

/* A tag, just where the heap grew, that gives the size of that growth; or 0. */
static uint32_t find_grown_header(const struct recording *recording)
{
    const struct event *grow = NULL;
    for (uint32_t i = 0; i < recording->event_count; i++) {
        const struct event *event = &recording->events[i];
        grow = event->kind == EVENT_GROW ? event : grow;
        if (grow && event->kind == EVENT_STORE && event->size >= 4 && grow->value > 0 &&
            (event->value & ~(uint64_t)7) == grow->value &&
            event->address + event->size == grow->address)
            return i;
    }
    return 0;
}

/* The tag of size 0 that ends a heap which holds no block yet; or 0. */
static uint32_t find_first_epilogue(const struct recording *recording)
{
    const struct event *start = NULL;
    uint32_t found = 0;
    for (uint32_t i = 0; i < recording->event_count; i++) {
        const struct event *event = &recording->events[i];
        if (event->kind == EVENT_GROW && start)
            return found;
        start = event->kind == EVENT_GROW ? event : start;
        if (start && event->kind == EVENT_STORE && event->size >= 4 && (event->value | 6) == 7 &&
            event->address + event->size == start->address + start->value)
            found = i;
    }
    return 0;
}

/* Nearly all files start as the textbook does, and a bug seldom hides both of these signs. */
static struct heap_layout learn_from_growth(const struct learner *learner)
{
    const struct recording *recording = &learner->recordings[0];
    uint32_t header = find_grown_header(recording), epilogue = find_first_epilogue(recording);
    /* If blocks were handed out and no header was found, this design only starts that way. */
    if (!header && (!epilogue || learner->results > 0))
        return (struct heap_layout){.has_tags = false};
    const struct event *tag = &recording->events[header ? header : epilogue];
    return (struct heap_layout){
        .has_tags = true,
        .tag_bytes = (unsigned)tag->size,
        .header_offset = (unsigned)tag->size,
        .size_mask = ~(uint64_t)7,
        .used_bit = 1,
        .previous_used_bit = epilogue ? recording->events[epilogue].value & 2 : 0,
        .first_header = tag->address,
        .end_bytes = (unsigned)tag->size,
        .has_end = true,
        .has_epilogue = epilogue || recording->events[tag->writer].kind == EVENT_STORE,
    };
}

static struct heap_word header_of(const struct learner *learner, struct moment moment,
                                  uintptr_t payload)
{
    const struct heap_layout *layout = &learner->layout;
    return word_at(moment.image, payload - layout->header_offset, layout->tag_bytes);
}

/* The bit that changes when a block is freed; or failing that, one that is set in use. */
static void look_for_used_bit(struct learner *learner, struct moment moment)
{
    const struct recording *recording = moment.image->recording;
    uint64_t mask = learner->layout.size_mask;
    uint64_t flags = moment.result ? header_of(learner, moment, moment.result).value & ~mask : 0;
    if (flags & 1 || (flags && mask & 1))
        vote(&learner->votes, (struct vote){{flags & -flags, 0}, 1});
    if (!moment.request || moment.request->kind != REQUEST_FREE)
        return;
    uint32_t given = recording->calls[moment.request->origin + 1].end - 1;
    struct heap_word now = header_of(learner, moment, recording->events[given].address);
    uint32_t store = now.writer;
    while (store > moment.call->first)
        store = recording->events[store].writer;
    uint64_t change = now.value ^ recording->events[store].value;
    if (now.is_set && change && (change & (change - 1)) == 0 && (change & ~mask || change >> 31))
        vote(&learner->votes, (struct vote){{change, now.value & change}, 10});
}

/* Some tags leave themselves out of the size. A tag just past the block shows by how much. */
static void look_for_bias(struct learner *learner, struct moment moment)
{
    struct heap_layout *layout = &learner->layout;
    struct heap_word header = header_of(learner, moment, moment.result);
    if (!moment.result || !header.is_set)
        return;
    if (!layout->first_header || header.address < layout->first_header)
        layout->first_header = header.address;
    for (uint32_t i = 0; i < moment.image->live_count; i++) {
        uintptr_t other = moment.image->payloads[moment.image->live[i]];
        uintptr_t low = other < moment.result ? other : moment.result;
        uint64_t bias = other + moment.result - 2 * low -
                        size_in(layout, header_of(learner, moment, low).value);
        if (bias <= layout->header_offset + layout->tag_bytes)
            vote(&learner->votes, (struct vote){{bias}, 1});
    }
}

/* Some allocators hand out the top of a free block, so the first block may never be handed out. */
static void look_below_first(struct learner *learner, struct moment moment)
{
    struct heap_layout *layout = &learner->layout;
    for (uint32_t i = moment.call->first; i < moment.call->end; i++) {
        const struct event *store = &moment.image->recording->events[i];
        uint64_t size = size_in(layout, store->value) + layout->size_bias;
        if (store->kind == EVENT_STORE && store->size == layout->tag_bytes &&
            store->address >= HEAP_START && !says_used(layout, store->value) && size > CLOSE_FIT &&
            store->address + size == layout->first_header)
            layout->first_header = store->address;
    }
}

/* A bug may merge the prologue into the first block, but no block had been made there before. */
static bool is_in_prologue(const struct learner *learner, uintptr_t header, uintptr_t first_grown)
{
    const struct recording *recording = &learner->recordings[0];
    for (uint32_t i = 0, growths = 0; i < recording->event_count && growths < 2; i++) {
        const struct event *event = &recording->events[i];
        growths += event->kind == EVENT_GROW;
        if (event->kind == EVENT_STORE && event->address >= header &&
            event->address < first_grown && !says_used(&learner->layout, event->value) &&
            event->address + size_in(&learner->layout, event->value) == first_grown)
            return false;
    }
    return first_grown <= header + LINK_REACH;
}

/* Sizes that are multiples of 16 leave room for a fourth flag, unless a bug has used that bit. */
static bool has_room_for_fourth_flag(const struct learner *learner)
{
    for (size_t i = 0; i < PROBE_TRACES; i++) {
        const struct recording *recording = &learner->recordings[i];
        uint32_t header = find_grown_header(recording);
        if (recording->fault.kind == FAULT_MISALIGNED ||
            (header && recording->events[header].value & 8))
            return false;
    }
    return MM_ALIGNMENT == 16 && !learner->layout.size_shift && learner->layout.size_bias % 16 == 0;
}

static bool learn_from_blocks(struct learner *learner)
{
    struct heap_layout *layout = &learner->layout;
    struct vote header = hold_vote(learner, look_for_header);
    if (header.count == 0 || header.count < learner->results)
        return false;
    layout->header_offset = (unsigned)header.guess[0];
    layout->tag_bytes = (unsigned)header.guess[1];
    layout->size_mask = encodings[header.guess[2]].mask;
    layout->size_shift = encodings[header.guess[2]].shift;

    struct vote used = hold_vote(learner, look_for_used_bit);
    layout->used_bit = used.guess[0];
    layout->inverted_bits = used.guess[1];
    layout->size_mask &= ~layout->used_bit;
    layout->size_bias = (unsigned)hold_vote(learner, look_for_bias).guess[0];
    if (has_room_for_fourth_flag(learner))
        layout->size_mask &= ~(uint64_t)8;
    hold_vote(learner, look_below_first);
    return layout->used_bit && 2 * used.count >= learner->results;
}

static void learn_headers(struct learner *learner)
{
    struct heap_layout *layout = &learner->layout;
    bool has_blocks = learn_from_blocks(learner);
    struct heap_layout grown = learn_from_growth(learner);
    if (!has_blocks) {
        *layout = grown;
        return;
    }
    layout->has_tags = true;
    /* A bug may keep every walk from reaching the end. */
    if (grown.header_offset == layout->header_offset &&
        is_in_prologue(learner, layout->first_header, grown.first_header)) {
        layout->first_header = grown.first_header;
        layout->end_bytes = grown.end_bytes;
        layout->has_end = true;
        layout->has_epilogue = grown.has_epilogue;
    }
}

/* Where a tag has 8 bytes and only 4 of them are used, the same is true of the footer. */
static void look_for_footer(struct learner *learner, struct moment moment)
{
    const struct heap_layout *layout = &learner->layout;
    for (size_t i = 0; i < moment.heap->block_count; i++) {
        const struct heap_block *block = &moment.heap->blocks[i];
        const unsigned offsets[] = {layout->tag_bytes, layout->header_offset};
        for (size_t j = 0; j < COUNT_OF(offsets); j++) {
            struct heap_word word = stored_word_at(
                moment.image, block->header.address + (uintptr_t)block->bytes - offsets[j]);
            vote(&learner->votes,
                 (struct vote){{offsets[j]}, word.is_set && word.value == block->header.value});
        }
    }
}

static void look_at_tags(struct learner *learner, struct moment moment)
{
    struct heap_layout *layout = &learner->layout;
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_block *block = heap->blocks; block < heap->blocks + heap->block_count;
         block++) {
        learner->blocks[block->is_used]++;
        layout->has_seen_used_footer |=
            block->is_used && block->footer.is_set && block->footer.value == block->header.value;
        learner->with_footer[block->is_used] +=
            block->footer.is_set &&
            size_in(layout, block->footer.value) == size_in(layout, block->header.value);
        bool follows_used = block == heap->blocks || block[-1].is_used;
        for (int bit = 0; bit < FLAG_BITS; bit++)
            learner->with_bit[follows_used][bit] += block->header.value >> bit & 1;
        learner->after[follows_used]++;
    }
    const struct heap_block *block = moment.request ? block_at(heap, moment.result) : NULL;
    if (block && moment.request->size == 1)
        layout->smallest_block = block->bytes;
    else if (block && block->bytes > moment.request->size &&
             (!layout->overhead || block->bytes - moment.request->size < layout->overhead))
        layout->overhead = block->bytes - moment.request->size;

    if (heap->block_count > 0 && heap->end - heap->stop.address <= END_REACH) {
        vote(&learner->votes, (struct vote){{heap->end - heap->stop.address}, 1});
        learner->ends_set += heap->stop.is_set;
    }
}

static double share(unsigned part, unsigned whole)
{
    return whole ? (double)part / whole : 0;
}

static void learn_previous_bit(struct learner *learner)
{
    struct heap_layout *layout = &learner->layout;
    double best = 0.3;
    for (int bit = 0; bit < FLAG_BITS; bit++) {
        double if_used = share(learner->with_bit[true][bit], learner->after[true]);
        double if_free = share(learner->with_bit[false][bit], learner->after[false]);
        /* Without footers there must be such a bit, even if it is never cleared. */
        double lead =
            layout->footers == FOOTERS_ON_FREE && if_used > 0 && if_used + 0.3 > if_free && bit > 0
                ? 1 + if_used - if_free
                : if_used - if_free;
        if (!(1u << bit & (layout->used_bit | layout->size_mask)) && (bit < 3 || bit > 27) &&
            (lead > best || -lead > best)) {
            best = lead > 0 ? lead : -lead;
            layout->previous_used_bit = 1u << bit;
            layout->inverted_bits &= layout->used_bit;
            layout->inverted_bits |= lead < 0 ? layout->previous_used_bit : 0;
        }
    }
}

static void learn_tags(struct learner *learner)
{
    struct heap_layout *layout = &learner->layout;
    struct vote footer = hold_vote(learner, look_for_footer);
    layout->footer_offset = footer.count ? (unsigned)footer.guess[0] : layout->tag_bytes;
    layout->footers = FOOTERS_ON_ALL;
    struct vote end = hold_vote(learner, look_at_tags);
    /* What a growth has shown is surer than where a walk stops. */
    if (end.count > 0 && (!layout->has_end || end.guess[0] == layout->end_bytes)) {
        layout->has_end = true;
        layout->end_bytes = (unsigned)end.guess[0];
        layout->has_epilogue |= layout->end_bytes >= layout->tag_bytes && learner->ends_set > 0;
    }
    if (share(learner->with_footer[true], learner->blocks[true]) < 0.5)
        layout->footers = learner->with_footer[false] > 0 ? FOOTERS_ON_FREE : FOOTERS_NONE;
    learn_previous_bit(learner);
    /* With that bit, a footer that is written may still be given up to the payload. */
    if (layout->footers == FOOTERS_ON_ALL && layout->previous_used_bit &&
        learner->with_footer[true] < learner->blocks[true])
        layout->footers = FOOTERS_ON_FREE;
    /* Nothing else could tell a block that the one before it is in use. */
    if ((layout->footers || layout->has_seen_used_footer) && !layout->previous_used_bit)
        layout->footers = FOOTERS_ON_ALL;
}

enum link_style { STYLE_ABSOLUTE = 1, STYLE_RELATIVE = 1 << 8 };

/* Every format by which `word` of the block at `holder` would lead to `target`. */
static void vote_for_formats(struct learner *learner, struct heap_word word, uint64_t width,
                             uintptr_t holder, uintptr_t target)
{
    static const unsigned scales[] = {1, 4, 8, 16};
    uint64_t offset = (uint64_t)((int64_t)word.address - (int64_t)holder);
    for (size_t i = 0; i < 2 * COUNT_OF(scales); i++) {
        struct link_format format = {0, (unsigned)width, 0, scales[i / 2], i % 2, 0};
        uintptr_t base = target - link_target(&format, word.value, holder);
        bool is_small = base + LINK_REACH / 2 <= LINK_REACH;
        bool is_pointer = is_small && i == 0;
        bool is_offset =
            base + LINK_REACH >= HEAP_START && base <= learner->layout.first_header + LINK_REACH;
        uint64_t style = format.scale | (format.is_relative ? STYLE_RELATIVE : 0);
        /* A pointer is no coincidence, so one is enough. */
        if (format.is_relative ? is_small : is_pointer || is_offset)
            vote(&learner->votes, (struct vote){{offset, width, base, style}, is_pointer ? 3 : 1});
    }
}

/* A word that a call stored near the start of a block that was free, and that leads to another. */
static void look_for_links(struct learner *learner, struct moment moment)
{
    const struct heap_layout *layout = &learner->layout;
    const struct heap_block *end = moment.heap->blocks + moment.heap->block_count;
    for (const struct heap_block *block = moment.heap->blocks; block < end; block++) {
        for (uintptr_t address = block->header.address + layout->tag_bytes;
             (!block->is_used || block->payload == moment.result) &&
             address < block->payload + LINK_REACH &&
             address + layout->tag_bytes < block->header.address + block->bytes;
             address += 4) {
            struct heap_word word = stored_word_at(moment.image, address);
            uint64_t width = width_of(moment.image, word);
            if (width < 4 || word.writer < moment.call->first)
                continue;
            if (!block->is_used && address == block->payload &&
                (word.value == 1 || word.value == UINT64_MAX >> (64 - 8 * width)))
                learner->odd_end = word.value;
            if (word.value == 0 || word.value - HEAP_START < moment.heap->end - HEAP_START ||
                is_global((uintptr_t)word.value))
                vote(&learner->votes,
                     (struct vote){{(uint64_t)((int64_t)address - (int64_t)block->payload), width},
                                   0});
            for (const struct heap_block *other = moment.heap->blocks; other < end; other++)
                if (word.value && other != block && !other->is_used && !block->is_used)
                    vote_for_formats(learner, word, width, block->payload, other->payload);
        }
    }
}

static struct link_format format_of(struct vote vote)
{
    return (struct link_format){(int)vote.guess[0],
                                (unsigned)vote.guess[1],
                                vote.guess[2],
                                vote.guess[3] % STYLE_RELATIVE,
                                vote.guess[3] & STYLE_RELATIVE,
                                0};
}

static bool has_stored_at(const struct votes *votes, int offset, unsigned width)
{
    for (size_t i = 0; i < votes->count; i++)
        if ((int)votes->all[i].guess[0] == offset && votes->all[i].guess[1] == width)
            return true;
    return false;
}

/* How far below a payload the pointers lead that start the lists. */
static void look_at_roots(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_root *root = heap->roots; root < heap->roots + heap->root_count; root++)
        if (!is_landmark(&learner->layout, root->word.address))
            vote(&learner->votes, (struct vote){{root->target - root->word.value}, 1});
}

/* A link that only ever held NULL gets no votes, but it was stored, and beside the other. */
static void learn_links(struct learner *learner, bool are_pointers)
{
    enum { ENOUGH = 3 };
    struct heap_layout *layout = &learner->layout;
    struct votes *votes = &learner->votes;
    uint64_t base = hold_vote(learner, look_at_roots).guess[0];
    hold_vote(learner, look_for_links);
    for (size_t i = 0; are_pointers && i < votes->count; i++)
        votes->all[i].count = 0;
    struct vote best = winner(votes);
    if (best.count >= ENOUGH)
        layout->links[0] = format_of(best);
    else if (has_stored_at(votes, 0, sizeof(void *)))
        layout->links[0] = (struct link_format){0, sizeof(void *), base, .scale = 1};
    else if (has_stored_at(votes, sizeof(void *), sizeof(void *)))
        layout->links[0] = (struct link_format){sizeof(void *), sizeof(void *), base, .scale = 1};
    else
        return;
    layout->link_count = 1;

    struct link_format first = layout->links[0], *second = &layout->links[1];
    for (size_t i = 0; i < votes->count; i++)
        if ((int)votes->all[i].guess[0] == first.offset)
            votes->all[i].count = 0;
    *second = first;
    second->offset += has_stored_at(votes, first.offset + (int)first.width, first.width)
                          ? (int)first.width
                          : -(int)first.width;
    /* One may lead to the header and the other to the payload; any more apart is chance. */
    best = winner(votes);
    if (best.count >= ENOUGH &&
        format_of(best).base - first.base + layout->header_offset <= 2 * layout->header_offset)
        *second = format_of(best);
    layout->link_count += has_stored_at(votes, second->offset, second->width);
    layout->links[0].none = second->none = learner->odd_end;
}

static void look_at_links(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_block *block = heap->blocks; block < heap->blocks + heap->block_count;
         block++) {
        for (unsigned i = 0; i < MAX_LINKS; i++) {
            const struct heap_block *other = block_at(heap, block->targets[i]);
            learner->use.set[i] += block->targets[i] != 0;
            learner->use.returned[i] += other && other->targets[!i] == block->payload;
            learner->use.to_self[i] += other == block;
        }
    }
}

/* Until it stores something, a malloc is searching. It counts even if it never returns. */
static void look_at_search(struct learner *learner, struct moment moment)
{
    const struct recording *recording = moment.image->recording;
    const struct event *events = recording->events;
    const struct call *next = moment.call + 1;
    if (next == recording->calls + recording->call_count ||
        recording->trace->requests[next->request].kind == REQUEST_FREE)
        return;
    uintptr_t chosen = next->has_returned ? events[next->end - 1].address : 0;
    for (uint32_t i = next->first; i < next->end && events[i].kind != EVENT_STORE; i++) {
        const struct heap_block *block = block_around(moment.heap, events[i].address);
        for (unsigned link = 0; events[i].kind == EVENT_LOAD && block && link < MAX_LINKS; link++)
            learner->use.searched[link] +=
                events[i].address == block->links[link].address && block->payload != chosen;
    }
}

/* A block that a free puts first on a list gets the old first block as its next. */
static void look_at_insertion(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    const struct event *events = moment.image->recording->events;
    if (!moment.request || moment.request->kind != REQUEST_FREE)
        return;
    uint32_t given = moment.image->recording->calls[moment.request->origin + 1].end - 1;
    const struct heap_block *block = block_at(heap, events[given].address);
    for (unsigned link = 0; block && link < MAX_LINKS; link++) {
        const struct event *load = &events[block->links[link].writer];
        while (load > events + moment.call->first && load->kind != EVENT_LOAD)
            load--;
        learner->use.from_root[link] += block->targets[link] && load->kind == EVENT_LOAD &&
                                        load->value == block->links[link].value &&
                                        !block_around(heap, load->address);
    }
}

static void look_at_lists(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_block *block = heap->blocks; block < heap->blocks + heap->block_count;
         block++) {
        learner->listed += block->listed_by != 0;
        learner->open_ends += block->listed_by && !block->targets[LINK_NEXT];
    }
}

/* Whether any request stores less than `limit` there. */
static bool is_given_less(const struct recording *recording, uintptr_t address, uint64_t limit)
{
    for (uint32_t i = recording->calls[0].end; i < recording->event_count; i++)
        if (recording->events[i].kind == EVENT_STORE && recording->events[i].address == address &&
            recording->events[i].value < limit)
            return true;
    return false;
}

static void look_for_last_block(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    size_t holes = 0;
    for (size_t i = 0; i + 1 < heap->block_count; i++)
        holes += !heap->blocks[i].is_used;
    /* Until a block is freed, every list starts with the last block too. */
    if (!heap->is_whole || holes == 0)
        return;
    const struct heap_block *last = &heap->blocks[heap->block_count - 1];
    learner->walks++;
    for (const struct heap_root *root = heap->roots; root < heap->roots + heap->root_count; root++)
        if (root->target == last->payload && is_global(root->word.address))
            vote(&learner->votes, (struct vote){{root->word.address}, 1});
}

/* A pointer to the first block or to the last starts no list, even while that block is free. */
static void learn_landmarks(struct learner *learner)
{
    const struct recording *recording = &learner->recordings[0];
    struct vote last = hold_vote(learner, look_for_last_block);
    size_t count = 0;
    /* A list that only ever holds the last block is empty at times. */
    if (learner->walks > FIRST_FREE && 10 * last.count >= 9 * learner->walks &&
        !is_given_less(recording, (uintptr_t)last.guess[0], learner->layout.first_header))
        learner->layout.landmarks[count++] = (uintptr_t)last.guess[0];
    for (uint32_t i = 0; recording->call_count > FIRST_FREE + 2 && i < recording->calls[0].end &&
                         count < MAX_LANDMARKS;
         i++) {
        const struct event *store = &recording->events[i];
        if (store->kind == EVENT_STORE && is_global(store->address) &&
            store->value - learner->layout.first_header <= learner->layout.header_offset &&
            !is_given_less(recording, store->address, UINT64_MAX))
            learner->layout.landmarks[count++] = store->address;
    }
}

static void swap_links(struct heap_layout *layout)
{
    struct link_format next = layout->links[LINK_PREVIOUS];
    layout->links[LINK_PREVIOUS] = layout->links[LINK_NEXT];
    layout->links[LINK_NEXT] = next;
}

static unsigned count_listed(struct learner *learner)
{
    learner->listed = learner->open_ends = 0;
    hold_vote(learner, look_at_lists);
    return learner->listed;
}

/* The next link is the one that a search follows; or else it leads from the roots to more blocks.
 */
static void learn_lists(struct learner *learner)
{
    struct heap_layout *layout = &learner->layout;
    learner->use = (struct link_use){0};
    hold_vote(learner, look_at_links);
    hold_vote(learner, look_at_search);
    hold_vote(learner, look_at_insertion);
    unsigned rarer = learner->use.set[1] < learner->use.set[0];
    /* A tree's links never lead back. A bug may keep a list's from being set, or set them to self.
     */
    layout->is_doubly_linked =
        layout->link_count == 2 && (learner->use.returned[rarer] || !learner->use.set[rarer] ||
                                    2 * learner->use.to_self[0] > learner->use.set[0] ||
                                    2 * learner->use.to_self[1] > learner->use.set[1]);
    if (layout->link_count == 2) {
        unsigned in_order = count_listed(learner);
        swap_links(layout);
        unsigned swapped = count_listed(learner);
        const struct link_use *use = &learner->use;
        bool is_searched = !use->searched[0] != !use->searched[1];
        bool is_inserted = !use->from_root[0] != !use->from_root[1];
        bool is_clear = 4 * in_order > 5 * swapped || 4 * swapped > 5 * in_order;
        if (is_searched   ? use->searched[0] > 0
            : is_inserted ? use->from_root[0] > 0
            : is_clear    ? in_order > swapped
                          : use->searched[0] >= use->searched[1])
            swap_links(layout);
    }
    count_listed(learner);
    layout->has_roots = learner->listed > 0;
    layout->is_circular = learner->listed > 0 && learner->open_ends == 0;
}

static void look_for_cursors(struct learner *learner, struct moment moment)
{
    const struct decoded_heap *heap = moment.heap;
    for (const struct heap_root *root = heap->roots; root < heap->roots + heap->root_count; root++)
        for (size_t i = 0; is_global(root->word.address) && i < heap->block_count; i++)
            if (heap->blocks[i].listed_by && heap->blocks[i].listed_by != root->word.address &&
                heap->blocks[i].targets[LINK_NEXT] == root->target)
                vote(&learner->votes, (struct vote){{root->word.address}, 1});
}

/* No block comes before the one that starts a list, unless the list is a circle. */
static void learn_cursors(struct learner *learner)
{
    struct heap_layout *layout = &learner->layout;
    hold_vote(learner, look_for_cursors);
    for (size_t i = 0; !layout->is_circular && i < learner->votes.count && i < MAX_LANDMARKS; i++)
        layout->cursors[i] = (uintptr_t)learner->votes.all[i].guess[0];
}

static void look_for_strays(struct learner *learner, struct moment moment)
{
    for (uint32_t i = 0; i < moment.image->live_count; i++)
        vote(&learner->votes,
             (struct vote){{!block_at(moment.heap, moment.image->payloads[moment.image->live[i]])},
                           1});
}

/* If an allocator works although the walk misses most of its blocks, it is the guess that is wrong.
 */
static bool fits(struct learner *learner)
{
    for (size_t i = 0; i < PROBE_TRACES; i++)
        if (learner->recordings[i].fault.kind != FAULT_NONE)
            return true;
    return !hold_vote(learner, look_for_strays).guess[0];
}

static struct trace make_probe(const int *requests, size_t count)
{
    struct builder builder = builder_start("layout", WEIGHT_NONE);
    for (size_t i = 0; i < count; i++) {
        if (requests[i] > 0)
            add_malloc(&builder, i, (uint64_t)requests[i]);
        else
            add_free(&builder, (uint64_t)(-requests[i] - 1));
    }
    return builder_finish(&builder);
}

/* A log that a stray store has damaged may skip or repeat a call. */
static void keep_orderly_calls(struct recording *recording)
{
    uint32_t count = 0;
    while (count < recording->call_count &&
           recording->calls[count].request == (count ? count - 1 : NO_BLOCK))
        count++;
    recording->call_count = count;
}

struct heap_layout learn_layout(struct run *run)
{
    struct learner learner = {
        .traces = {make_probe(lists, COUNT_OF(lists)), make_probe(sizes, COUNT_OF(sizes))}};
    for (size_t i = 0; i < PROBE_TRACES; i++) {
        struct replay replay = usual_replay(run, 0.1);
        learner.recordings[i] = record(&replay, &learner.traces[i]);
        keep_orderly_calls(&learner.recordings[i]);
    }
    learn_headers(&learner);
    if (learner.layout.has_tags) {
        learn_tags(&learner);
        learn_landmarks(&learner);
        learn_links(&learner, false);
        learn_lists(&learner);
        /* Old tags can pass for offsets. */
        const struct link_format *link = &learner.layout.links[0];
        if (!learner.layout.has_roots && (link->is_relative || link->base > LINK_REACH)) {
            learner.layout.link_count = 0;
            learn_links(&learner, true);
            learn_lists(&learner);
        }
        learn_cursors(&learner);
        learner.layout.has_tags = fits(&learner);
    }
    for (size_t i = 0; i < PROBE_TRACES; i++) {
        recording_free(&learner.recordings[i]);
        trace_free(&learner.traces[i]);
    }
    free(learner.votes.all);
    return learner.layout.has_tags ? learner.layout : (struct heap_layout){.has_tags = false};
}
