/*
 * Follows the insertions and unlinkings of a call. Its tags may be half written, so these go by the
 * links alone.
 */
#include "analysis/diagnosis/diagnosis.h"

/* Whether a function which sets a block's next link also makes something lead to the block. */
static bool is_insertion(const struct evidence *evidence, struct span span, uintptr_t payload)
{
    const struct heap_layout *layout = evidence->layout;
    for (uint32_t i = span.first; i < span.end; i++) {
        const struct event *store = &evidence->events[i];
        bool is_root = can_be_root(layout, store->address);
        bool is_next =
            block_at(&evidence->after, store->address - (uintptr_t)layout->links[LINK_NEXT].offset);
        if (store->kind == EVENT_STORE && (is_root || is_next) &&
            (store->value == payload ||
             link_target(&layout->links[LINK_NEXT], store->value, store->address) == payload))
            return true;
    }
    return false;
}

bool has_come_upon(const struct evidence *evidence, struct span span, uintptr_t payload)
{
    for (uint32_t i = span.first; i < span.end; i++)
        if (evidence->events[i].kind == EVENT_LOAD &&
            link_target(&evidence->layout->links[LINK_NEXT], evidence->events[i].value, payload) ==
                payload)
            return true;
    return false;
}

static bool check_insertion(struct evidence *evidence, uint32_t store, uintptr_t payload)
{
    struct spot spot = spot_of(evidence, store), caller = outside_list_code(evidence, spot);
    struct span span = span_of(evidence, spot);
    /* A function that also unlinks the block is judged by the heap that it leaves. */
    if (caller.depth == spot.depth || acts_as(evidence, spot, ROLE_UNLINK) ||
        !is_insertion(evidence, span, payload) ||
        first_access(evidence, EVENT_LOAD, evidence->events[store].address,
                     (struct span){span.first, store}))
        return false;
    uintptr_t next =
        link_target(&evidence->layout->links[LINK_NEXT], evidence->events[store].value, payload);
    const struct heap_block *was = block_at(&evidence->before, payload);
    uint32_t resized = last_access(evidence, EVENT_STORE, payload - evidence->layout->header_offset,
                                   (struct span){evidence->start, span.first});
    /* A block that has just been freed may have been listed before its merge, or only after. */
    bool has_grown = was && resized && (!was->is_used || find_list(evidence, payload, resized)) &&
                     size_in(evidence->layout, evidence->events[resized].value) >
                         size_in(evidence->layout, was->header.value);
    if (next != payload && !has_grown && has_come_upon(evidence, span, payload))
        return false;
    uintptr_t list = find_list(evidence, payload, span.first);
    if (!list || find_unlinking(evidence, payload, (struct span){evidence->start, span.first}))
        return false;
    if (has_grown && !acts_as(evidence, spot_of(evidence, resized), ROLE_INTERFACE))
        blame(evidence, CAUSE_STILL_LISTED, spot_of(evidence, resized),
              evidence->events[store].address,
              "merged into a block that was still on the free list, and that was then inserted "
              "again");
    else
        blame(evidence, CAUSE_LISTED_TWICE, caller, evidence->events[store].address,
              "put a block on the free list when it was on the list already");
    return tell(evidence, "During %s, %s was given the block at %s, which %s already led to.",
                name_call(evidence, evidence->call).text, function_of(evidence, store), AT(payload),
                name_field(evidence, list).text);
}

/* A root need not be in the links' format, so any store that could lead to a block counts. */
static bool may_list(const struct evidence *evidence, struct span span, uintptr_t payload,
                     uintptr_t next)
{
    const struct heap_layout *layout = evidence->layout;
    uintptr_t back = layout->link_count > 1 ? link_address(layout, next, LINK_PREVIOUS) : 0;
    for (uint32_t i = span.first; i < span.end; i++) {
        const struct event *store = &evidence->events[i];
        if (is_write(store) && store->value && store->address != back &&
            store->address != link_address(layout, payload, LINK_NEXT) &&
            store->address != link_address(layout, payload, LINK_PREVIOUS) &&
            (store->size == layout->links[LINK_NEXT].width || store->size == sizeof(void *)))
            return true;
    }
    return false;
}

/* This needs no root to have been learned, as none is if a list's start is never set. */
static bool check_made_reachable(struct evidence *evidence, uint32_t store, uintptr_t payload)
{
    struct spot spot = spot_of(evidence, store);
    struct span span = span_of(evidence, spot);
    const struct link_format *format = &evidence->layout->links[LINK_NEXT];
    if (!acts_as(evidence, spot, ROLE_LIST) || span.end > evidence->end ||
        has_come_upon(evidence, span, payload))
        return false;
    /* It may return the list's new start, for its caller to store. */
    if (span.end < evidence->end && evidence->events[span.end].kind == EVENT_STORE)
        span.end += can_be_root(evidence->layout, evidence->events[span.end].address);
    if (may_list(evidence, span, payload,
                 link_target(format, evidence->events[store].value, payload)))
        return false;
    blame(evidence, CAUSE_NOT_LISTED, spot, payload - evidence->layout->header_offset,
          "gave a free block its links, but did not make the list lead to it");
    return tell(evidence,
                "During %s, it changed neither the start of a list nor a next link to lead to the "
                "block at %s.",
                name_call(evidence, evidence->call).text, AT(payload));
}

uintptr_t find_unlinked(struct evidence *evidence, uint32_t entry)
{
    if (!starts_helper(evidence, entry))
        return 0;
    struct spot spot = spot_of(evidence, entry);
    struct span span = span_of(evidence, spot);
    bool is_named = acts_as(evidence, spot, ROLE_UNLINK);
    if (!is_named &&
        (acts_as(evidence, spot, ROLE_LOOK | ROLE_LIST | ROLE_INTERFACE | ROLE_MERGE) ||
         last_header_store(evidence, span)))
        return 0;
    for (uint32_t i = span.first; i < span.end; i++) {
        for (unsigned link = 0; evidence->events[i].kind == EVENT_LOAD && link < MAX_LINKS;
             link++) {
            uintptr_t payload =
                evidence->events[i].address - (uintptr_t)evidence->layout->links[link].offset;
            uintptr_t other = link_address(evidence->layout, payload, !link);
            if (block_at(&evidence->before, payload) || block_at(&evidence->after, payload))
                return is_named || first_access(evidence, EVENT_LOAD, other, span) ? payload : 0;
        }
    }
    return 0;
}

static bool check_unlinked(struct evidence *evidence, struct spot unlinker, uintptr_t payload)
{
    struct span span = span_of(evidence, unlinker);
    uintptr_t root = span.end < evidence->end ? find_list(evidence, payload, span.end) : 0;
    uint32_t unlinking = root ? find_unlinking(evidence, payload, span) : 0;
    /* That global may be a cursor, which the caller moves before anything reads it. */
    struct span rest = {span.end, evidence->bad_event + 1};
    uint32_t load = unlinking ? first_access(evidence, EVENT_LOAD, root, rest) : 0;
    uint32_t writer = evidence->events[load].writer;
    /* One that is set beside a header, and not by list code, may just mark the last block. */
    if (!load || writer >= span.end ||
        last_header_store(evidence, span_of(evidence, spot_of(evidence, writer))))
        return false;
    if (blame_late_unlinking(evidence, unlinking, payload, (struct heap_word){.address = root}))
        return true;
    blame(evidence, CAUSE_BAD_UNLINK, spot_of(evidence, unlinking), root,
          "was to take a block off the free list, but the list still leads to it");
    return tell(
        evidence, "During %s, it was given the block at %s, which %s led to afterwards too.",
        name_call(evidence, evidence->call).text, AT(payload), name_field(evidence, root).text);
}

/* A block goes on a list only by getting links, and this call has given it none since `since`. */
static bool lacks_new_links(const struct evidence *evidence, uintptr_t payload, uint32_t since,
                            uint32_t until)
{
    for (unsigned link = 0; link < MAX_LINKS; link++)
        if (last_access(evidence, EVENT_STORE, link_address(evidence->layout, payload, link),
                        (struct span){since, until}))
            return false;
    return true;
}

/* `earlier` has taken the same block off its list in this call, unless its event is 0. */
static bool check_listed(struct evidence *evidence, struct spot unlinker, uintptr_t payload,
                         struct spot earlier)
{
    const struct heap_block *was = block_at(&evidence->before, payload);
    uint32_t since = earlier.event ? span_of(evidence, earlier).end : evidence->start;
    if ((!earlier.event && was) || !lacks_new_links(evidence, payload, since, unlinker.event))
        return false;
    uint32_t freed = last_access(evidence, EVENT_STORE, payload - evidence->layout->header_offset,
                                 (struct span){since, unlinker.event});
    if (freed && !says_used(evidence->layout, evidence->events[freed].value) &&
        span_of(evidence, spot_of(evidence, freed)).end <= unlinker.event &&
        !is_inside(evidence, unlinker.event, function_of(evidence, freed)))
        return blame_never_listed(evidence, freed, payload);
    if (!earlier.event)
        return false;
    blame(evidence, CAUSE_UNLINKED_TWICE, outside_list_code(evidence, unlinker), payload,
          "took the same block off the free list twice");
    return tell(evidence, "During %s, line %u had already unlinked the block at %s.",
                name_call(evidence, evidence->call).text,
                place_of(evidence, outside_list_code(evidence, earlier)).line, AT(payload));
}

/* With two links, the first block that an unlinking reads is the one that it was given. */
static bool check_unlinkings(struct evidence *evidence)
{
    enum { MAX_UNLINKINGS = 16 };
    struct {
        struct spot spot;
        uintptr_t payload;
    } done[MAX_UNLINKINGS];
    size_t count = 0;
    for (uint32_t i = evidence->start; evidence->layout->is_doubly_linked &&
                                       count < MAX_UNLINKINGS && is_within_reach(evidence, i);
         i++) {
        uintptr_t payload = find_unlinked(evidence, i);
        if (!payload)
            continue;
        struct spot spot = spot_of(evidence, i), earlier = {0};
        for (size_t j = 0; j < count; j++)
            earlier = done[j].payload == payload ? done[j].spot : earlier;
        if (check_listed(evidence, spot, payload, earlier) ||
            check_unlinked(evidence, spot, payload))
            return true;
        done[count].spot = spot;
        done[count++].payload = payload;
        i = span_of(evidence, spot).end - 1;
    }
    return false;
}

bool check_list_operations(struct evidence *evidence)
{
    enum { MAX_TRIED = 8 };
    const struct heap_layout *layout = evidence->layout;
    unsigned tried = 0;
    if (check_unlinkings(evidence))
        return true;
    for (uint32_t i = evidence->start; is_list(layout) && i < evidence->end && tried < MAX_TRIED;
         i++) {
        uintptr_t payload =
            evidence->events[i].address - (uintptr_t)layout->links[LINK_NEXT].offset;
        if (evidence->events[i].kind != EVENT_STORE ||
            !(block_at(&evidence->after, payload) || block_at(&evidence->before, payload)))
            continue;
        tried++;
        if (check_insertion(evidence, i, payload) || check_made_reachable(evidence, i, payload))
            return true;
    }
    return false;
}

/* A pointer is followed or passed on as it stands. A word that is read as a size is not. */
static bool may_be_taken_for_link(const struct evidence *evidence, uint32_t load)
{
    const struct event *read = &evidence->events[load];
    const struct link_format *format = &evidence->layout->links[LINK_NEXT];
    bool may = !read->value || format->is_relative || format->base >= HEAP_START / 2 ||
               evidence->layout->link_count == 0;
    for (const struct event *event = read + 1;
         !may && event <= evidence->events + evidence->bad_event; event++)
        may = is_near(event->address, read->value) ||
              (event->kind == EVENT_STORE && event->value == read->value);
    return may;
}

static bool blame_unlisted(struct evidence *evidence, uint32_t load, uintptr_t payload)
{
    struct spot reader = spot_of(evidence, load), spot = outside_list_code(evidence, reader);
    uint32_t freed = last_access(evidence, EVENT_STORE, payload - evidence->layout->header_offset,
                                 (struct span){evidence->start, load});
    const struct heap_block *was = block_at(&evidence->before, payload);
    if (was && !was->is_used && !freed) {
        /* A function that works on tags has more likely taken the payload for a header. */
        if (evidence->events[load].address == payload && !acts_as(evidence, reader, ROLE_UNLINK) &&
            (spot.depth == reader.depth || evidence->layout->link_count == 0))
            return false;
        return blame_never_listed(evidence, was->header.writer, payload);
    }
    if (freed && !was && !says_used(evidence->layout, evidence->events[freed].value) &&
        span_of(evidence, spot_of(evidence, freed)).end < load)
        return blame_never_listed(evidence, freed, payload);
    if (!last_event(evidence, EVENT_STORE, (struct span){load, span_of(evidence, reader).end}))
        spot = reader;
    blame(evidence, CAUSE_UNLINKED_TWICE, spot, evidence->events[load].address,
          "used the links of a block that is not on a free list");
    return tell(evidence, "During %s, line %u read a link of the block at %s, but found %s there.",
                name_call(evidence, evidence->call).text, line_of(evidence, load), AT(payload),
                evidence->events[load].writer ? "the program's data"
                                              : "a word that nothing has written");
}

/* A link that is never set cannot be learned, but it lies beside one that is. */
static bool check_unlearned_link(struct evidence *evidence, uint32_t load)
{
    const struct event *read = &evidence->events[load];
    uintptr_t width = sizeof(void *), header_offset = evidence->layout->header_offset;
    uintptr_t payload = has_header(evidence->layout, &evidence->image, read->address)
                            ? read->address
                            : read->address - width;
    uint32_t other =
        last_access(evidence, EVENT_STORE, payload + (read->address == payload) * width,
                    (struct span){read->writer, load});
    if (read->size != width || !other || !has_header(evidence->layout, &evidence->image, payload))
        return false;
    struct span span = span_of(evidence, spot_of(evidence, other));
    for (uint32_t i = span.first; i < span.end && span.end <= load; i++) {
        const struct event *store = &evidence->events[i];
        if (store->kind != EVENT_STORE ||
            (store->value != payload && store->value != payload - header_offset))
            continue;
        blame(evidence, CAUSE_LINK_UNSET, spot_of(evidence, other), read->address,
              "put a block on the free list, but set only one of its two links");
        return tell(evidence, "Line %u read the other link of the block at %s.",
                    line_of(evidence, load), AT(payload));
    }
    return false;
}

/* A footer or an old header looks like a header too, but a sound walk would have passed over it. */
static bool starts_block(const struct evidence *evidence, uintptr_t payload)
{
    uint32_t store = writer_at(&evidence->image, payload - evidence->layout->header_offset);
    return block_at(&evidence->before, payload) ||
           (has_header(evidence->layout, &evidence->image, payload) &&
            (is_in_call(evidence, store) || !evidence->before.is_whole));
}

bool check_unset_link(struct evidence *evidence, uint32_t load)
{
    const struct heap_layout *layout = evidence->layout;
    for (unsigned link = 0; is_list(layout) && link < layout->link_count; link++) {
        uintptr_t payload = evidence->events[load].address - (uintptr_t)layout->links[link].offset;
        if (evidence->events[load].size != layout->links[link].width ||
            !starts_block(evidence, payload))
            continue;
        uint32_t other = last_access(evidence, EVENT_STORE, link_address(layout, payload, !link),
                                     (struct span){evidence->start, load});
        const struct heap_block *was = block_at(&evidence->before, payload);
        if (!other && was && was->links[!link].is_set &&
            was->links[!link].writer > was->header.writer)
            other = was->links[!link].writer;
        if (was && was->listed_by && link == LINK_NEXT)
            return blame_unset_link(evidence, writer_at(&evidence->image, was->listed_by), payload,
                                    link);
        if (other && layout->link_count > 1 &&
            is_insertion(evidence, span_of(evidence, spot_of(evidence, other)), payload))
            return blame_unset_link(evidence, other, payload, link);
        return (acts_as(evidence, spot_of(evidence, load), ROLE_UNLINK) ||
                may_be_taken_for_link(evidence, load)) &&
               blame_unlisted(evidence, load, payload);
    }
    if (!layout->has_tags || layout->is_doubly_linked)
        return false;
    /* If free never lists a block, no links are learned at all. */
    const struct event *read = &evidence->events[load];
    const struct heap_block *block = block_around(&evidence->after, read->address);
    return check_unlearned_link(evidence, load) ||
           (layout->link_count == 0 && block && !block->is_used &&
            block->payload != evidence->old && read->address - block->payload <= read->size &&
            blame_unlisted(evidence, load, block->payload));
}
