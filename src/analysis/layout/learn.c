/*
 * Learns an allocator's layout from what it stores while it serves a few small traces.
 *
 * The allocator may well have a bug, so each question is settled by a vote and not by a proof, and
 * a trace that fails still counts as far as it got. Each answer builds on those before it: where
 * the header is, what its bits mean, where the blocks end, footers, and then free lists.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis/layout/learner.h"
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

/* How much larger than its request a block may be, and still clearly be made for it. */
enum { CLOSE_FIT = 64 };

/* Links are sought between every two blocks, and only a runaway loop makes more than this. */
enum { MAX_BLOCKS = 1000 };

void vote(struct votes *votes, struct vote vote)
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

struct vote winner(const struct votes *votes)
{
    struct vote best = {.count = 0};
    for (size_t i = 0; i < votes->count; i++)
        if (votes->all[i].count > best.count)
            best = votes->all[i];
    return best;
}

struct vote hold_vote(struct learner *learner, void (*look)(struct learner *, struct moment))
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

/* The growth that came last before that event. There must be one. */
static const struct event *growth_before(const struct event *event)
{
    while (event->kind != EVENT_GROW)
        event--;
    return event;
}

/* A tag that gives the size of a growth, over an old epilogue that may have had two links; or 0. */
static uint32_t find_grown_header(const struct recording *recording)
{
    const struct event *grow = NULL;
    for (uint32_t i = 0; i < recording->event_count; i++) {
        const struct event *event = &recording->events[i];
        grow = event->kind == EVENT_GROW ? event : grow;
        if (!grow || event->kind != EVENT_STORE || event->size < 4 || grow->value == 0 ||
            (event->value & ~(uint64_t)7) != grow->value)
            continue;
        const struct event *old = &recording->events[event->writer];
        uintptr_t gap = grow->address - (event->address + event->size);
        if (gap == 0 ||
            (gap <= 2 * sizeof(void *) && old->kind == EVENT_STORE && (old->value | 6) == 7))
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
        .end_bytes = (unsigned)(header ? growth_before(tag)->address - tag->address : tag->size),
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
        /* A small one could be a prologue that is not marked, unless it comes after one that is. */
        struct heap_word before = stored_word_at(moment.image, store->address - layout->tag_bytes);
        bool is_block = size > CLOSE_FIT || (size > 2 * layout->tag_bytes && before.is_set &&
                                             says_used(layout, before.value));
        if (store->kind == EVENT_STORE && store->size == layout->tag_bytes &&
            store->address >= HEAP_START && !says_used(layout, store->value) && is_block &&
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
        hold_vote(learner, look_below_first);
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
        .traces = {make_probe(lists, COUNT_OF(lists)), make_probe(sizes, COUNT_OF(sizes))},
        .source = {.binary = &run->binary}};
    for (size_t i = 0; i < PROBE_TRACES; i++) {
        struct replay replay = usual_replay(run, 0.1);
        learner.recordings[i] = record(&replay, &learner.traces[i]);
        keep_orderly_calls(&learner.recordings[i]);
    }
    learn_headers(&learner);
    if (learner.layout.has_tags) {
        learn_tags(&learner);
        learn_free_lists(&learner);
        learner.layout.has_tags = fits(&learner);
    }
    for (size_t i = 0; i < PROBE_TRACES; i++) {
        recording_free(&learner.recordings[i]);
        trace_free(&learner.traces[i]);
    }
    free(learner.votes.all);
    source_free(&learner.source);
    return learner.layout.has_tags ? learner.layout : (struct heap_layout){.has_tags = false};
}
