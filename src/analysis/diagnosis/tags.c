/*
 * The rules of headers and footers: each size is aligned and leads to the next block, each live
 * payload lies in a block that is in use and large enough, and the tags agree with each other.
 */
#include <inttypes.h>

#include "analysis/diagnosis/diagnosis.h"
#include "mm.h"

/* No allocator adds more than this to a request for its tags and its rounding. */
enum { MAX_OVERHEAD = 64 };

/* A store that gives a block its header. */
struct header_store {
    uint32_t event;
    uintptr_t payload, end;
    uint64_t size;
    bool is_used;
    const struct heap_block *was; /* the block that started there before the call, or NULL */
};

static bool is_live(const struct evidence *evidence, const struct heap_block *block)
{
    return block && block->request != NO_BLOCK && evidence->image.payloads[block->request];
}

static uint64_t room_in(const struct heap_layout *layout, uint64_t size)
{
    uint64_t bytes = size + layout->size_bias;
    uint64_t tags =
        layout->header_offset + (layout->footers == FOOTERS_ON_ALL &&
                                 layout->has_seen_used_footer && !layout->doubts_footers) *
                                    layout->tag_bytes;
    return bytes > tags ? bytes - tags : 0;
}

/* Whether that header is for the block which the call is to return. */
static bool is_for_request(const struct evidence *evidence, struct header_store store)
{
    if (!store.is_used || !evidence->request || evidence->request->size == 0)
        return false;
    if (evidence->result)
        return store.payload == evidence->result;
    return !store.was || !store.was->is_used ||
           (store.payload == evidence->old &&
            store.size != size_in(evidence->layout, store.was->header.value));
}

static bool is_last_store(const struct evidence *evidence, uint32_t store)
{
    return writer_at(&evidence->image, evidence->events[store].address) <= store ||
           !last_access(evidence, EVENT_STORE, evidence->events[store].address,
                        (struct span){store + 1, evidence->end});
}

/* Low bits may be flags, so they count as size only if the request or a variable had them too. */
static bool was_worked_out(const struct evidence *evidence, uint32_t until, uint64_t size)
{
    for (uint32_t i = evidence->start; i < until; i++)
        if (evidence->events[i].kind == EVENT_LOCAL && evidence->events[i].value == size)
            return true;
    return evidence->request && evidence->request->size == size;
}

/* Or if the next tag was placed by them. */
static bool places_next_tag(const struct evidence *evidence, uint32_t header, uint64_t size)
{
    const struct event *tag = &evidence->events[header];
    uintptr_t end = tag->address + (uintptr_t)size + evidence->layout->size_bias;
    for (uint32_t i = header + 1; i < evidence->call->end; i++) {
        const struct event *store = &evidence->events[i];
        if (store->kind == EVENT_STORE && store->size == tag->size &&
            (store->address == end || (store->address + store->size == end && size > store->size &&
                                       store->value == tag->value)))
            return true;
    }
    return false;
}

/* The size in that header, if it is not a multiple of the alignment; or 0. */
static uint64_t find_unrounded(const struct evidence *evidence, struct header_store store)
{
    const struct heap_layout *layout = evidence->layout;
    uint64_t flags = layout->used_bit | layout->previous_used_bit;
    uint64_t value = evidence->events[store.event].value, coarse = value & ~(7 | flags);
    uint64_t asked = evidence->request ? evidence->request->size : 0;
    if (layout->size_shift || layout->size_mask >> 28 == 0)
        return (store.size + layout->size_bias) % MM_ALIGNMENT ? store.size : 0;
    if (store.was && size_in(layout, store.was->header.value) == store.size &&
        !is_for_request(evidence, store))
        return 0;
    for (uint64_t size = coarse + 1; size < coarse + 8; size++)
        if (size - asked <= MAX_OVERHEAD && (size | flags) == (value | flags) &&
            (size & ~value) == 0 &&
            (value & 7 & ~flags || (store.is_used && room_in(layout, coarse) < asked)) &&
            was_worked_out(evidence, store.event, size) &&
            (size == asked || !was_worked_out(evidence, store.event, coarse)))
            return size;
    if (value & 4 & ~flags && places_next_tag(evidence, store.event, coarse + 4))
        return coarse + 4;
    bool is_size = coarse == store.size || (was_worked_out(evidence, store.event, coarse) &&
                                            places_next_tag(evidence, store.event, coarse));
    return is_size && (coarse + layout->size_bias) % MM_ALIGNMENT ? coarse : 0;
}

static bool check_alignment(struct evidence *evidence, struct header_store store)
{
    uint64_t size = find_unrounded(evidence, store);
    if (!size || store.end > evidence->image.end + MAX_OVERHEAD)
        return false;
    blame(evidence, CAUSE_UNALIGNED_SIZE, origin_of_size(evidence, store.event, size),
          evidence->events[store.event].address,
          "made a block size of %" PRIu64 ", which is not rounded up to a multiple of %d", size,
          MM_ALIGNMENT);
    return tell(evidence, "During %s, line %u put that size in the header of the block at %s.",
                name_call(evidence, evidence->call).text, line_of(evidence, store.event),
                AT(store.payload));
}

static bool has_worked_out_enough(const struct evidence *evidence, uint32_t until)
{
    for (uint32_t i = evidence->start; i < until; i++) {
        const struct event *local = &evidence->events[i];
        if (local->kind == EVENT_LOCAL && local->value <= evidence->request->size + MAX_OVERHEAD &&
            room_in(evidence->layout, local->value) >= evidence->request->size)
            return true;
    }
    return false;
}

/* The search is the first to read the header of the block that it chooses. */
static bool check_fit(struct evidence *evidence, struct header_store store)
{
    const struct heap_block *was = store.was;
    struct span before = {evidence->start, store.event};
    if (!was || !is_for_request(evidence, store) || store.payload == evidence->old ||
        last_access(evidence, EVENT_STORE, was->header.address, before) ||
        last_event(evidence, EVENT_GROW, before))
        return false;
    uint32_t look = first_access(evidence, EVENT_LOAD, was->header.address, before);
    uint64_t room = room_in(evidence->layout, size_in(evidence->layout, was->header.value));
    bool allocates = !evidence->old || is_inside(evidence, store.event, "mm_malloc");
    bool is_short =
        room < evidence->request->size && (has_worked_out_enough(evidence, store.event) ||
                                           (allocates && store.size >= evidence->request->size));
    bool is_outgrown = allocates && store.size > size_in(evidence->layout, was->header.value) &&
                       was_worked_out(evidence, look, store.size);
    bool merges = !allocates && store.end >= evidence->old;
    if (!look || merges || !(is_short || is_outgrown || is_live(evidence, was)))
        return false;

    struct name call = name_call(evidence, evidence->call);
    if (is_live(evidence, was))
        blame(evidence, CAUSE_BAD_FIT, spot_of(evidence, look), was->header.address,
              "chose a block that is already in use");
    else if (!is_short)
        blame(evidence, CAUSE_BAD_FIT, spot_of(evidence, look), was->header.address,
              "chose a free block that is smaller than the %" PRIu64 " bytes it was to find",
              store.size);
    else
        blame(evidence, CAUSE_BAD_FIT, spot_of(evidence, look), was->header.address,
              "chose a free block that is too small: %s got one with room for %" PRIu64, call.text,
              room);
    return tell(evidence, "The block at %s is %" PRIu64 " bytes, and line %u marked it for %s.",
                AT(was->payload), was->bytes, line_of(evidence, store.event), call.text);
}

/* When no block fits, the one that a growth leaves must. */
static bool check_grown_fit(struct evidence *evidence, struct header_store store)
{
    uint32_t last = evidence->events[store.event].writer;
    uint32_t made = store_of_bits(
        evidence, (struct heap_word){.value = evidence->events[last].value, .writer = last},
        evidence->layout->size_mask);
    uint32_t grow =
        last_event(evidence, EVENT_GROW, (struct span){evidence->start, evidence->call->end});
    const struct event *tag = &evidence->events[made], *growth = &evidence->events[grow];
    uint64_t size = size_in(evidence->layout, tag->value);
    if (!grow || made < grow || tag->kind != EVENT_STORE || !is_for_request(evidence, store) ||
        says_used(evidence->layout, tag->value) || size == 0 || size >= store.size ||
        span_of(evidence, spot_of(evidence, made)).end > store.event)
        return false;
    if (size == growth->value + (store.was && !store.was->is_used ? store.was->bytes : 0))
        blame(evidence, CAUSE_BLOCK_TOO_SMALL, caller_of(evidence, spot_of(evidence, grow)),
              tag->address, "had the heap grow by only %" PRIu64 " bytes, for a block of %" PRIu64,
              growth->value, store.size);
    else
        blame(evidence, CAUSE_WRONG_SIZE, spot_of(evidence, made), tag->address,
              "left a free block of only %" PRIu64
              " bytes, when the heap had grown for one of %" PRIu64,
              size, store.size);
    return tell(evidence, "Line %u then marked the block at %s for %s.",
                line_of(evidence, store.event), AT(store.payload),
                name_call(evidence, evidence->call).text);
}

static bool check_room(struct evidence *evidence, struct header_store store)
{
    uint64_t room = room_in(evidence->layout, store.size);
    if (!is_for_request(evidence, store) || room >= evidence->request->size ||
        !is_last_store(evidence, store.event))
        return false;
    uint64_t asked = evidence->request->size;
    bool is_cut = asked + MAX_OVERHEAD > UINT32_MAX && (uint32_t)(room - asked) <= MAX_OVERHEAD;
    /* Until the call returns, only a size close to the request's is sure to be meant for it. */
    if (!evidence->result && !is_cut && store.size + MAX_OVERHEAD < asked)
        return false;
    blame(evidence, is_cut ? CAUSE_SIZE_CUT : CAUSE_BLOCK_TOO_SMALL,
          origin_of_size(evidence, store.event, store.size), evidence->events[store.event].address,
          "%s: %s got a block with room for %" PRIu64,
          is_cut ? "cut a size to 32 bits" : "made a block size that is too small",
          name_call(evidence, evidence->call).text, room);
    return tell(evidence, "The block at %s is %" PRIu64 " bytes, and its tags take %" PRIu64 ".",
                AT(store.payload), store.size + evidence->layout->size_bias,
                store.size + evidence->layout->size_bias - room);
}

/* What is wrong with where the block would end, or NULL. */
static const char *judge_extent(const struct evidence *evidence, struct header_store store)
{
    const struct decoded_heap *heap = &evidence->before;
    uintptr_t start = evidence->events[store.event].address;
    if (store.size > evidence->image.end - start ||
        store.end + evidence->layout->end_bytes > evidence->image.end)
        return "past the end of the heap";
    for (const struct heap_block *block = heap->blocks; block < heap->blocks + heap->block_count;
         block++)
        if (block->header.address > start && block->header.address < store.end &&
            is_live(evidence, block))
            return "over a block that is in use";
    const struct heap_block *last = block_around(heap, store.end);
    if (!store.is_used && last && last->header.address > start &&
        last->header.address < store.end && !stored_word_at(&evidence->image, store.end).is_set)
        return "into the middle of another block";
    return NULL;
}

/* Setting a flag in a word that held no header makes no claim about a size. */
static bool keeps_size(const struct evidence *evidence, struct header_store store)
{
    const struct event *header = &evidence->events[store.event];
    uint32_t load = last_access(evidence, EVENT_LOAD, header->address,
                                (struct span){evidence->start, store.event});
    return load && !store.was && evidence->events[load].writer == header->writer &&
           size_in(evidence->layout, evidence->events[load].value) == store.size;
}

static bool check_extent(struct evidence *evidence, struct header_store store)
{
    uintptr_t header = evidence->events[store.event].address;
    const char *problem = judge_extent(evidence, store);
    uint32_t load = first_access(evidence, EVENT_LOAD, header,
                                 (struct span){store.event, evidence->bad_event + 1});
    if (!problem || keeps_size(evidence, store) ||
        last_event(evidence, EVENT_GROW, (struct span){store.event, evidence->call->end}) ||
        !(is_last_store(evidence, store.event) || evidence->events[load].writer == store.event))
        return false;
    struct spot origin = origin_of_size(evidence, store.event, store.size);
    struct spot spot = spot_of(evidence, store.event);
    if (!store.is_used)
        spot = giver_of_arguments(evidence, spot);
    blame(evidence, CAUSE_WRONG_SIZE, origin.depth == spot.depth ? origin : spot, header,
          "gave a block the wrong size, %" PRIu64 " bytes, which runs %s", store.size, problem);
    tell(evidence, "During %s, line %u put that size in the header of the block at %s.",
         name_call(evidence, evidence->call).text, line_of(evidence, store.event),
         AT(store.payload));
    return !store.was || tell(evidence, "It was %" PRIu64 " bytes before.", store.was->bytes);
}

static bool copies_payload(const struct evidence *evidence, uint32_t store)
{
    const struct event *load =
        &evidence->events[last_event(evidence, EVENT_LOAD, (struct span){store - 1, store})];
    return load->kind == EVENT_LOAD && evidence->events[load->writer].kind == EVENT_RESULT;
}

/* A header is where one was before the call, or where the last one that it stored leads. */
bool check_header_stores(struct evidence *evidence)
{
    const struct heap_layout *layout = evidence->layout;
    uintptr_t expected = layout->first_header;
    for (uint32_t i = evidence->start; layout->has_tags && i < evidence->end; i++) {
        const struct event *event = &evidence->events[i];
        if (event->kind != EVENT_STORE || event->size != layout->tag_bytes)
            continue;
        struct header_store store = {
            .event = i,
            .payload = event->address + layout->header_offset,
            .size = size_in(layout, event->value),
            .is_used = says_used(layout, event->value),
            .was = block_at(&evidence->before, event->address + layout->header_offset),
        };
        store.end = event->address + (uintptr_t)store.size + layout->size_bias;
        bool is_header = store.was || event->address == expected ||
                         event->address == evidence->before.stop.address ||
                         (store.payload == evidence->result && !evidence->old);
        if (!is_header || store.size == 0 ||
            event->value - HEAP_START < evidence->image.end - HEAP_START ||
            copies_payload(evidence, i))
            continue;
        if (check_fit(evidence, store) || check_grown_fit(evidence, store) ||
            check_alignment(evidence, store) || check_room(evidence, store) ||
            check_extent(evidence, store))
            return true;
        expected = store.end;
    }
    return false;
}

/* The store that gave a header its size, which later ones may only have repeated. */
static uint32_t store_of_size(const struct evidence *evidence, uint32_t store)
{
    const struct event *events = evidence->events;
    while (events[events[store].writer].kind == EVENT_STORE &&
           size_in(evidence->layout, events[events[store].writer].value) ==
               size_in(evidence->layout, events[store].value))
        store = events[store].writer;
    return store;
}

static bool blame_small_block(struct evidence *evidence, uint32_t header, uint32_t link)
{
    const struct heap_layout *layout = evidence->layout;
    uint32_t sized = store_of_size(evidence, header);
    uint64_t size = size_in(layout, evidence->events[sized].value);
    struct span before = {call_of(evidence->recording, sized)->first, sized};
    uint32_t grow = last_event(evidence, EVENT_GROW, before);
    bool is_remainder = !says_used(layout, evidence->events[sized].value) &&
                        (!grow || evidence->events[grow].value != size);
    blame(evidence, CAUSE_NO_ROOM_FOR_LINKS,
          is_remainder ? spot_of(evidence, sized) : origin_of_size(evidence, sized, size),
          evidence->events[link].address,
          "made a block of %" PRIu64 " bytes, too small for its %s when it is free",
          size + layout->size_bias, layout->link_count > 1 ? "two links" : "link");
    return tell(evidence,
                "A free block needs %" PRIu64
                " bytes for its tags and links. During %s, line %u "
                "stored a link of the block at %s where there is no room for it.",
                room_for_links(layout), name_call(evidence, evidence->call).text,
                line_of(evidence, link),
                AT(evidence->events[header].address + layout->header_offset));
}

/* Some allocators keep their smallest blocks with fewer links or no footer, and they fit. */
static uint32_t find_link_without_room(const struct evidence *evidence, uint32_t header,
                                       bool counts_footer)
{
    const struct heap_layout *layout = evidence->layout;
    const struct event *tag = &evidence->events[header];
    uintptr_t end = tag->address + (uintptr_t)size_in(layout, tag->value) + layout->size_bias;
    for (unsigned i = 0; i < layout->link_count; i++) {
        uintptr_t link = tag->address + layout->header_offset + (uintptr_t)layout->links[i].offset;
        bool has_pointer = false, has_tag = link >= end;
        uint32_t found = 0;
        for (uint32_t j = evidence->start;
             link + layout->links[i].width + layout->tag_bytes > end && j <= evidence->end &&
             j < evidence->call->end;
             j++) {
            const struct event *store = &evidence->events[j];
            if (store->kind != EVENT_STORE || store->address - link >= layout->links[i].width)
                continue;
            bool is_footer = size_in(layout, store->value) == size_in(layout, tag->value);
            bool is_link = !is_footer && store->address == link &&
                           (store->value == 0 ||
                            link_target(&layout->links[i], store->value, link) - HEAP_START <
                                evidence->image.end - HEAP_START) &&
                           (link < end || (store->value & 3) == 0);
            has_tag |= is_footer && counts_footer;
            has_pointer |= is_link;
            found = is_link ? j : found;
        }
        if (has_pointer && has_tag)
            return found;
    }
    return 0;
}

/* A link over the footer may be by design, but one past the end of its block is not. */
static bool check_small_blocks(struct evidence *evidence, bool counts_footer)
{
    const struct heap_layout *layout = evidence->layout;
    for (uint32_t i = evidence->start; layout->link_count > 0 && i < evidence->end; i++) {
        const struct event *store = &evidence->events[i];
        uint64_t size = size_in(layout, store->value);
        uint32_t link;
        if (store->kind == EVENT_STORE && store->size == layout->tag_bytes && size > 0 &&
            size < room_for_links(layout) - layout->size_bias && !says_used(layout, store->value) &&
            block_at(&evidence->after, store->address + layout->header_offset) &&
            is_last_store(evidence, i) &&
            (link = find_link_without_room(evidence, i, counts_footer)))
            return blame_small_block(evidence, i, link);
    }
    return false;
}

bool check_room_for_links(struct evidence *evidence)
{
    return check_small_blocks(evidence, true);
}

/*
 * The rest look at the heap that a call leaves.
 */

static bool blame_overwrite(struct evidence *evidence, struct heap_word word)
{
    blame(evidence, CAUSE_TAG_OVERWRITTEN, spot_of(evidence, word.writer), word.address,
          "wrote over %s", name_field(evidence, word.address).text);
    return evidence->events[word.writer].kind != EVENT_STORE ||
           tell(evidence, "During %s, line %u stored 0x%" PRIx64 " there.",
                name_call(evidence, evidence->call).text, line_of(evidence, word.writer),
                evidence->events[word.writer].value);
}

static bool is_new_write(const struct evidence *evidence, struct heap_word word)
{
    return is_in_call(evidence, word.writer) && is_write(&evidence->events[word.writer]);
}

static bool check_walk(struct evidence *evidence)
{
    const struct heap_layout *layout = evidence->layout;
    const struct decoded_heap *heap = &evidence->after;
    const struct heap_block *last = heap->block_count ? &heap->blocks[heap->block_count - 1] : NULL;
    uint32_t grow = last_event(evidence, EVENT_GROW, this_call(evidence));
    /* Without an epilogue, the top of the heap may rightly be left without a header. */
    if (heap->is_whole ||
        !(layout->has_epilogue || later_load(evidence, heap->stop) || evidence->trusts_rules ||
          block_around(&evidence->before, heap->stop.address)))
        return false;

    if (grow && heap->stop.address + layout->end_bytes == heap->end) {
        blame(evidence, CAUSE_NO_EPILOGUE, spot_of(evidence, grow), heap->stop.address,
              "grew the heap, but no epilogue was written at its new end");
        return tell(evidence, "%s, the last block leads to %s, where there is no header.",
                    name_moment(evidence).text, AT(heap->stop.address));
    }
    if (is_new_write(evidence, heap->stop) &&
        block_at(&evidence->before, heap->stop.address + layout->header_offset))
        return blame_overwrite(evidence, heap->stop);
    uint32_t sized = store_of_bits(evidence, heap->stop, layout->size_mask);
    if (grow && sized > grow &&
        heap->stop.address + layout->header_offset == evidence->events[grow].address) {
        blame(evidence, CAUSE_WRONG_SIZE, spot_of(evidence, sized), heap->stop.address,
              "left the size %" PRIu64 " in the header of the %" PRIu64
              " bytes that the heap grew by",
              size_in(layout, heap->stop.value), evidence->events[grow].value);
    } else if (last && is_new_write(evidence, last->header)) {
        struct spot spot = spot_of(evidence, last->header.writer);
        blame(evidence, CAUSE_NO_HEADER, last->is_used ? spot : giver_of_arguments(evidence, spot),
              heap->stop.address,
              "gave a block the size %" PRIu64 ", but no block starts where that one ends",
              last->bytes);
    } else if (grow && !last && evidence->call->stage == STAGE_INIT) {
        blame(evidence, CAUSE_START_UNSET,
              spot_of(evidence, first_event(evidence, EVENT_GROW, this_call(evidence))),
              heap->stop.address,
              "set up a start of the heap that does not lead to the first block");
    } else if (grow) {
        blame(evidence, CAUSE_NO_HEADER, spot_of(evidence, grow), heap->stop.address,
              "grew the heap, but the new memory did not get its header");
    } else {
        return is_new_write(evidence, heap->stop) && blame_overwrite(evidence, heap->stop);
    }
    return tell(evidence,
                "%s, a walk from header to header stops at %s, in a heap that ends at %s.",
                name_moment(evidence).text, AT(heap->stop.address), AT(heap->end));
}

/* The function that was to mark a block: the last to look at it, once it had been chosen. */
static struct spot find_marker(struct evidence *evidence, const struct heap_block *block,
                               uint32_t grow)
{
    struct span rest = this_call(evidence);
    if (is_new_write(evidence, block->footer) && says_used(evidence->layout, block->footer.value))
        return spot_of(evidence, block->footer.writer);
    uint32_t chosen = grow ? grow : first_access(evidence, EVENT_LOAD, block->header.address, rest);
    struct spot chooser = spot_of(evidence, chosen);
    rest.first =
        chosen && !is_interface(evidence, chooser) ? span_of(evidence, chooser).end : chosen;
    uint32_t look = chosen ? last_access(evidence, EVENT_LOAD, block->header.address, rest) : 0;
    if (!look)
        return spot_of(evidence, last_event(evidence, EVENT_STEP, this_call(evidence)));
    struct spot spot = spot_of(evidence, look);
    while (!is_interface(evidence, spot) && caller_of(evidence, spot).depth < spot.depth &&
           (unlinks_blocks(evidence, spot) || !is_interface(evidence, caller_of(evidence, spot))))
        spot = caller_of(evidence, spot);
    return spot;
}

static bool check_used_bit(struct evidence *evidence, const struct heap_block *block)
{
    uint32_t store = is_new_write(evidence, block->header) ? block->header.writer : 0;
    if (block->request == NO_BLOCK || block->is_used ||
        (!store && block->payload != evidence->result) ||
        !(later_load(evidence, block->header) || evidence->trusts_rules))
        return false;
    /* The store may be the one that made the block free to begin with, as the heap grew. */
    uint32_t grow = last_event(evidence, EVENT_GROW, this_call(evidence));
    bool is_unmarked = !store || (grow && store < span_of(evidence, spot_of(evidence, grow)).end);
    struct spot spot = is_unmarked ? find_marker(evidence, block, grow) : spot_of(evidence, store);
    blame(evidence, CAUSE_USED_BIT, spot, block->header.address,
          "left a block marked as free, although it is in use");
    return tell(evidence, "%s, the header of the block at %s is 0x%" PRIx64 ".",
                name_moment(evidence).text, AT(block->payload), block->header.value);
}

/* A footer need not hold the flags, so those count only if putting them right ends the failure. */
static bool has_bad_footer(const struct evidence *evidence, const struct heap_block *block)
{
    const struct heap_layout *layout = evidence->layout;
    uint64_t difference = block->header.value ^ block->footer.value;
    uint32_t load = later_load(evidence, block->footer);
    uint64_t mend = block->header.value ^ evidence->events[load].value;
    if (layout->doubts_footers)
        return load && evidence->recording->fault.kind &&
               run_experiment(evidence->recording, load, mend, true, 0).fault.kind == FAULT_NONE;
    /* A call that is known to go wrong may do so before it gets to read the footer. */
    if (evidence->is_midway && block->footer.is_set && is_new_write(evidence, block->footer) &&
        !block->is_used && size_in(layout, difference))
        return true;
    if (!block->footer.is_set || size_in(layout, difference))
        return word_matters(evidence, block->footer) ||
               (load && mending_helps(evidence, load, mend));
    if (!(difference & layout->used_bit) || !load)
        return false;
    struct fault mended =
        run_experiment(evidence->recording, load, layout->used_bit, true, 0).fault;
    return mended.kind == FAULT_NONE ||
           (!is_in_call(evidence, block->footer.writer) && word_matters(evidence, block->footer) &&
            says_used(layout, block->footer.value));
}

static bool check_footer(struct evidence *evidence, const struct heap_block *block)
{
    struct heap_word header = block->header, footer = block->footer;
    /* Without footers on blocks in use, the smallest free ones may do without too. */
    bool is_too_small = block->bytes < room_for_links(evidence->layout) ||
                        block->bytes < 4 * evidence->layout->tag_bytes;
    if (!footer.address || (is_too_small && evidence->layout->footers == FOOTERS_ON_FREE) ||
        !(is_new_write(evidence, header) || is_new_write(evidence, footer)) ||
        (footer.is_set && footer.value == header.value) || !has_bad_footer(evidence, block))
        return false;
    uint32_t changed =
        store_of_bits(evidence, header, evidence->layout->size_mask | evidence->layout->used_bit);
    struct spot spot = spot_of(evidence, changed ? changed : header.writer);
    if (!is_new_write(evidence, header) ||
        (is_new_write(evidence, footer) && footer.writer > header.writer &&
         span_of(evidence, spot_of(evidence, footer.writer)).first !=
             span_of(evidence, spot).first))
        return blame_overwrite(evidence, footer);

    blame(evidence, CAUSE_STALE_FOOTER, spot, footer.address,
          "changed the header of a block, but did not give it a footer to match");
    tell(evidence, "%s, the header of the block at %s says 0x%" PRIx64 ",",
         name_moment(evidence).text, AT(block->payload), header.value);
    if (!footer.is_set)
        return tell(evidence, "and its footer, at %s, has not been written.", AT(footer.address));
    return tell(evidence, "and its footer, from line %u, %ssays 0x%" PRIx64 ".",
                line_of(evidence, footer.writer), is_new_write(evidence, footer) ? "" : "still ",
                footer.value);
}

static bool check_previous_bit(struct evidence *evidence, const struct heap_block *block,
                               struct heap_word next)
{
    const struct heap_layout *layout = evidence->layout;
    if (!layout->previous_used_bit || says_previous_used(layout, next.value) == block->is_used ||
        !next.is_set || !(is_new_write(evidence, block->header) || is_new_write(evidence, next)) ||
        !later_load(evidence, next))
        return false;
    uint32_t set = store_of_bits(evidence, next, layout->previous_used_bit);
    uint32_t marked = store_of_bits(evidence, block->header, layout->used_bit | layout->size_mask);
    if ((!set && !marked) ||
        !(evidence->trusts_rules ||
          mending_helps(evidence, later_load(evidence, next), layout->previous_used_bit)))
        return false;
    const char *is = block->is_used ? "in use" : "free", *says = block->is_used ? "free" : "in use";
    blame(evidence, CAUSE_PREVIOUS_BIT, spot_of(evidence, set > marked ? set : marked),
          next.address,
          "left a header saying that the block before it is %s, when that block is %s", says, is);
    return tell(evidence, "%s, the block at %s is %s, and the header after it is 0x%" PRIx64 ".",
                name_moment(evidence).text, AT(block->payload), is, next.value);
}

static bool check_first_block(struct evidence *evidence, const struct heap_block *first)
{
    uint32_t store = store_of_bits(evidence, first->header, evidence->layout->previous_used_bit);
    struct heap_word before =
        word_at(&evidence->image, first->header.address - evidence->layout->tag_bytes,
                evidence->layout->tag_bytes);
    if (!evidence->layout->previous_used_bit || first->says_previous_used || !store ||
        !later_load(evidence, before))
        return false;
    blame(evidence, CAUSE_PREVIOUS_BIT, spot_of(evidence, store), first->header.address,
          "left the first block's header saying that the block before it is free");
    return tell(evidence, "%s, that header is 0x%" PRIx64 ".", name_moment(evidence).text,
                first->header.value);
}

/* A word before the first block may hold anything, so it takes a footer to prove a merge. */
static bool check_prologue(struct evidence *evidence)
{
    enum { LARGEST_PROLOGUE = 32 };
    const struct heap_layout *layout = evidence->layout;
    for (uint32_t i = evidence->start; i < evidence->end; i++) {
        const struct event *tag = &evidence->events[i];
        uint64_t size = size_in(layout, tag->value), gap = layout->first_header - tag->address;
        if (tag->kind != EVENT_STORE || tag->size != layout->tag_bytes ||
            gap - 1 >= LARGEST_PROLOGUE || says_used(layout, tag->value) || size <= gap ||
            size > evidence->image.end - tag->address)
            continue;
        struct heap_word footer =
            stored_word_at(&evidence->image, tag->address + (uintptr_t)size - layout->tag_bytes);
        bool has_footer = is_in_call(evidence, footer.writer) && footer.value == tag->value &&
                          size > gap + LARGEST_PROLOGUE;
        bool was_a_tag = says_used(layout, evidence->events[tag->writer].value) || !tag->writer;
        if (!was_a_tag || !(has_footer || merges_blocks(evidence, spot_of(evidence, i))))
            continue;
        blame(evidence, CAUSE_BAD_MERGE, spot_of(evidence, i), tag->address,
              "merged a free block with the prologue, which is never free");
        return tell(evidence,
                    "During %s, line %u stored the size %" PRIu64 " at %s, before the first block.",
                    name_call(evidence, evidence->call).text, line_of(evidence, i), size,
                    AT(tag->address));
    }
    return false;
}

/* The textbook's prologue is two tags, so as the end of a list it has no room for a link. */
static bool check_prologue_room(struct evidence *evidence)
{
    const struct heap_layout *layout = evidence->layout;
    struct heap_word word =
        stored_word_at(&evidence->image, layout->first_header - layout->tag_bytes);
    uint32_t tag = word.writer, load = later_load(evidence, word);
    if (!is_new_write(evidence, word) || !block_at(&evidence->after, (uintptr_t)word.value))
        return false;
    while (evidence->events[tag].writer)
        tag = evidence->events[tag].writer;
    if (evidence->events[tag].value != (2 * layout->tag_bytes | layout->used_bit) ||
        call_of(evidence->recording, tag)->stage != STAGE_INIT || !load ||
        !merges_blocks(evidence, spot_of(evidence, load)))
        return false;
    blame(evidence, CAUSE_NO_ROOM_FOR_LINKS, spot_of(evidence, tag), word.address,
          "made a prologue with no room for links, but the free list stores one in it");
    return tell(evidence, "During %s, line %u in %s stored a link over its footer, at %s.",
                name_call(evidence, evidence->call).text, line_of(evidence, word.writer),
                function_of(evidence, word.writer), AT(word.address));
}

static bool check_result(struct evidence *evidence)
{
    const struct heap_block *block = block_around(&evidence->after, evidence->result);
    if (!block || block->payload == evidence->result || evidence->is_midway ||
        !is_new_write(evidence, block->header) ||
        !has_header(evidence->layout, &evidence->image, evidence->result) ||
        block->header.writer >
            writer_at(&evidence->image, evidence->result - evidence->layout->header_offset))
        return false;
    blame(evidence, CAUSE_STALE_POINTER, spot_of(evidence, block->header.writer),
          block->header.address,
          "merged a block into the one before it, but its old address was still used");
    return tell(evidence, "%s returned %s, which lies inside the merged block at %s.",
                name_call(evidence, evidence->call).text, AT(evidence->result), AT(block->payload));
}

/* A size that was changed can hide a live block without breaking the walk. */
static bool check_live_block(struct evidence *evidence, uint32_t request)
{
    uintptr_t payload = evidence->image.payloads[request];
    const struct heap_block *block = block_around(&evidence->after, payload);
    uint64_t size = evidence->recording->trace->requests[request].size;
    if (!block || !is_new_write(evidence, block->header) ||
        (block->payload == payload &&
         room_in(evidence->layout, size_in(evidence->layout, block->header.value)) >= size) ||
        (block->payload != payload && !block_at(&evidence->before, payload)))
        return false;
    blame(evidence, CAUSE_WRONG_SIZE, spot_of(evidence, block->header.writer),
          block->header.address, "gave a block the wrong size, %" PRIu64 " bytes, which %s",
          block->bytes,
          block->payload == payload ? "is too small for its payload"
                                    : "runs over a block that is in use");
    return tell(evidence, "%s, the program still has %" PRIu64 " bytes at %s.",
                name_moment(evidence).text, size, AT(payload));
}

static struct heap_word header_after(const struct decoded_heap *heap, size_t index)
{
    return index + 1 < heap->block_count ? heap->blocks[index + 1].header : heap->stop;
}

bool check_previous_bits(struct evidence *evidence)
{
    const struct decoded_heap *heap = &evidence->after;
    for (size_t i = 0; !evidence->trusts_rules && i < heap->block_count; i++)
        if (check_previous_bit(evidence, &heap->blocks[i], header_after(heap, i)))
            return true;
    return false;
}

bool check_tags(struct evidence *evidence)
{
    const struct decoded_heap *heap = &evidence->after;
    for (uint32_t i = 0; i < evidence->image.live_count; i++)
        if (check_live_block(evidence, evidence->image.live[i]))
            return true;
    if (check_prologue(evidence) || check_prologue_room(evidence) ||
        check_small_blocks(evidence, false) || check_result(evidence) || check_walk(evidence) ||
        (heap->block_count > 0 && check_first_block(evidence, heap->blocks)))
        return true;
    for (size_t i = 0; i < heap->block_count; i++) {
        const struct heap_block *block = &heap->blocks[i];
        if (check_used_bit(evidence, block) || check_footer(evidence, block) ||
            check_previous_bit(evidence, block, header_after(heap, i)))
            return true;
    }
    return false;
}
