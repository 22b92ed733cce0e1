/*
 * Follows the headers that a call stores, one by one: each size is aligned, has room for its
 * request or its links, and ends where a block may end. The call need not have returned.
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

uint64_t room_in(const struct heap_layout *layout, uint64_t size)
{
    uint64_t bytes = size + layout->size_bias;
    uint64_t tags =
        layout->header_offset + (layout->footers == FOOTERS_ON_ALL &&
                                 layout->has_seen_used_footer && !layout->doubts_footers) *
                                    layout->footer_offset;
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

    /* Its last look is the one that decides. */
    struct spot search = spot_of(evidence, look);
    if (!acts_as(evidence, search, ROLE_INTERFACE) && span_of(evidence, search).end <= store.event)
        look = last_access(evidence, EVENT_LOAD, was->header.address, span_of(evidence, search));
    for (search = spot_of(evidence, look); acts_as(evidence, search, ROLE_UNLINK) &&
                                           caller_of(evidence, search).depth < search.depth;)
        search = caller_of(evidence, search);
    struct name call = name_call(evidence, evidence->call);
    if (is_live(evidence, was))
        blame(evidence, CAUSE_BAD_FIT, search, was->header.address,
              "chose a block that is already in use");
    else if (!is_short)
        blame(evidence, CAUSE_BAD_FIT, search, was->header.address,
              "chose a free block that is smaller than the %" PRIu64 " bytes it was to find",
              store.size);
    else
        blame(evidence, CAUSE_BAD_FIT, search, was->header.address,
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

/* A function that splits a block takes it on trust that the block is large enough. */
static bool check_block_given(struct evidence *evidence, struct spot splitter)
{
    const struct heap_layout *layout = evidence->layout;
    struct span span = span_of(evidence, splitter);
    uint32_t mark = first_event(evidence, EVENT_STORE, span);
    while (mark && (evidence->events[mark].size != layout->tag_bytes ||
                    !says_used(layout, evidence->events[mark].value)))
        mark = first_event(evidence, EVENT_STORE, (struct span){mark + 1, span.end});
    const struct event *tag = &evidence->events[mark];
    uint32_t look =
        first_access(evidence, EVENT_LOAD, tag->address, (struct span){span.first, mark});
    uint64_t had = size_in(layout, evidence->events[look].value),
             taken = size_in(layout, tag->value);
    if (!look || had >= taken || !evidence->request ||
        taken - evidence->request->size > MAX_OVERHEAD ||
        acts_as(evidence, splitter, ROLE_INTERFACE | ROLE_MERGE))
        return false;
    struct span before = {evidence->start, span.first};
    uint32_t merge = last_header_store(evidence, before);
    uint32_t choice = last_access(evidence, EVENT_LOAD, tag->address, before);
    const char *name = place_of(evidence, splitter).function;
    if (had == 0 && merge && acts_as(evidence, spot_of(evidence, merge), ROLE_MERGE))
        blame(evidence, CAUSE_BAD_MERGE, spot_of(evidence, merge), tag->address,
              "merged blocks, but what %s then got was not the merged block", name);
    else if (evidence->old && !is_inside(evidence, mark, "mm_malloc"))
        blame(evidence, CAUSE_BAD_FIT, caller_of(evidence, splitter), tag->address,
              "gave %s a block that is too small", name);
    else if (choice > merge && acts_as(evidence, spot_of(evidence, choice), ROLE_MERGE | ROLE_LOOK))
        blame(evidence,
              acts_as(evidence, spot_of(evidence, choice), ROLE_MERGE) ? CAUSE_BAD_MERGE
                                                                       : CAUSE_BAD_FIT,
              spot_of(evidence, choice), tag->address,
              "came up with a block that is too small for %s", name);
    return tell(evidence,
                "During %s, line %u took %" PRIu64 " bytes, but the header at %s said %" PRIu64 ".",
                name_call(evidence, evidence->call).text, line_of(evidence, mark), taken,
                AT(tag->address), had);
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
    if (check_block_given(evidence, spot))
        return true;
    /* A subtraction that went below 0 leaves a number close to the largest. */
    int64_t size = store.size >> 24 == 0xFF ? (int32_t)store.size : (int64_t)store.size;
    if (!store.is_used)
        spot = giver_of_arguments(evidence, spot);
    /* A size that was only read is right for the block that it was read from. */
    const struct event *before = &evidence->events[origin.event];
    if (before->kind == EVENT_LOAD && size_in(evidence->layout, before->value) == store.size)
        origin = spot;
    blame(evidence, CAUSE_WRONG_SIZE, origin.depth == spot.depth ? origin : spot, header,
          "gave a block the wrong size, %" PRId64 " bytes, which %s%s", size,
          size < 0 ? "is less than 0" : "runs ", size < 0 ? "" : problem);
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
    for (uint32_t i = evidence->start; layout->has_tags && is_within_reach(evidence, i); i++) {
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
        uint32_t next = first_event(evidence, EVENT_STORE, (struct span){i + 1, evidence->end});
        if (check_fit(evidence, store) || check_grown_fit(evidence, store) ||
            check_alignment(evidence, store) || check_room(evidence, store) ||
            check_extent(evidence, store) || (next && check_stray_footer(evidence, next)))
            return true;
        expected = store.end;
    }
    return false;
}

static bool blame_small_block(struct evidence *evidence, uint32_t header, uint32_t link)
{
    const struct heap_layout *layout = evidence->layout;
    uint32_t sized = first_store_of_bits(evidence, header, layout->size_mask);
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
                cite(evidence, link), AT(evidence->events[header].address + layout->header_offset));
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
             link + layout->links[i].width + layout->footer_offset > end && j <= evidence->end &&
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
bool check_small_blocks(struct evidence *evidence, bool counts_footer)
{
    const struct heap_layout *layout = evidence->layout;
    for (uint32_t i = evidence->start; layout->link_count > 0 && is_within_reach(evidence, i);
         i++) {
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
