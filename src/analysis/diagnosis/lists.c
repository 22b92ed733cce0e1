/*
 * The rules of free lists: each link and each global leads to the start of a free block, next and
 * previous agree, and each free block is on a list, once.
 */
#include <inttypes.h>

#include "analysis/diagnosis/diagnosis.h"

uintptr_t link_address(const struct heap_layout *layout, uintptr_t payload, unsigned link)
{
    return payload + (uintptr_t)layout->links[link].offset;
}

bool is_list(const struct heap_layout *layout)
{
    return layout->link_count == 1 || (layout->link_count > 1 && layout->is_doubly_linked);
}

/* Whether a function that reads a link which it did not set goes on to change a list by it. */
static bool acts_on_link(struct evidence *evidence, uint32_t load, bool must_pass_on)
{
    const struct event *read = &evidence->events[load];
    struct span span = span_of(evidence, spot_of(evidence, load));
    if (acts_as(evidence, spot_of(evidence, load), ROLE_LIST))
        return false;
    for (uint32_t i = load; read->writer < span.first && i < span.end; i++)
        if (evidence->events[i].kind == EVENT_STORE &&
            evidence->events[i].address != read->address &&
            (!must_pass_on || evidence->events[i].value == read->value))
            return true;
    return !must_pass_on && !last_event(evidence, EVENT_STORE, span) &&
           !acts_as(evidence, spot_of(evidence, load), ROLE_LOOK);
}

/*
 * The load in that span which set about taking a block off its list, or 0. A search reads the next
 * link too, and a function that prints reads both, but they store nothing.
 */
uint32_t find_unlinking(struct evidence *evidence, uintptr_t payload, struct span whole)
{
    const struct heap_layout *layout = evidence->layout;
    for (unsigned link = layout->is_doubly_linked ? LINK_PREVIOUS : LINK_NEXT;; link--) {
        uintptr_t address = link_address(layout, payload, link);
        for (struct span span = whole;
             (span.end = last_access(evidence, EVENT_LOAD, address, span));)
            if (acts_on_link(evidence, span.end, link == LINK_NEXT))
                return span.end;
        if (link == LINK_NEXT)
            return 0;
    }
}

/* The store that made a block reach over `target`. Later ones may have marked or split it. */
static uint32_t store_of_merge(const struct evidence *evidence, const struct heap_block *block,
                               uintptr_t target)
{
    const struct event *events = evidence->events;
    uint32_t store = block->header.writer;
    for (uint32_t last; is_in_call(evidence, last = events[store].writer) &&
                        events[last].kind == EVENT_STORE && block->payload != target &&
                        block->payload + size_in(evidence->layout, events[last].value) > target;)
        store = last;
    return store;
}

static bool is_head(const struct decoded_heap *heap, const struct heap_root *root)
{
    const struct heap_block *block = block_at(heap, root->target);
    return block && block->listed_by == root->word.address;
}

static bool leads_to(const struct heap_layout *layout, const struct image *image, uintptr_t from,
                     uintptr_t payload)
{
    enum { LONGEST = 1000 };
    const struct link_format *format = &layout->links[LINK_NEXT];
    struct heap_word word = stored_word_at(image, from);
    uintptr_t node = link_target(format, word.value, from);
    for (int i = 0; i < LONGEST && word.is_set && node; i++) {
        if (node == payload || word.value == payload)
            return word_at(image, link_address(layout, payload, LINK_NEXT), format->width).is_set;
        word = word_at(image, link_address(layout, node, LINK_NEXT), format->width);
        node = link_target(format, word.value, node);
    }
    return false;
}

/* The word that starts a list which holds that block just before that event; or 0. */
uintptr_t find_list(const struct evidence *evidence, uintptr_t payload, uint32_t event)
{
    const struct decoded_heap *heaps[] = {&evidence->before, &evidence->after};
    struct image image = image_open(evidence->recording);
    uintptr_t found = 0;
    image_advance(&image, event);
    for (size_t i = 0; i < COUNT_OF(heaps); i++)
        for (const struct heap_root *root = heaps[i]->roots;
             root < heaps[i]->roots + heaps[i]->root_count; root++)
            if (is_head(heaps[i], root) &&
                leads_to(evidence->layout, &image, root->word.address, payload))
                found = root->word.address;
    image_close(&image);
    return found;
}

/* The link that it left may since have been copied, by the insertion of another block. */
static bool has_failed_to_unlink(struct evidence *evidence, struct spot unlinker,
                                 const struct heap_block *block, uintptr_t payload)
{
    struct span span = span_of(evidence, unlinker);
    return span.end <= block->header.writer &&
           first_access(evidence, EVENT_LOAD, link_address(evidence->layout, payload, LINK_NEXT),
                        span) &&
           last_event(evidence, EVENT_STORE, span) && find_list(evidence, payload, span.end);
}

bool can_be_root(const struct heap_layout *layout, uintptr_t address)
{
    return is_global(address) || address < layout->first_header;
}

static bool reads_root(const struct evidence *evidence, struct span span)
{
    for (uint32_t i = span.first; i < span.end; i++)
        if (evidence->events[i].kind == EVENT_LOAD &&
            can_be_root(evidence->layout, evidence->events[i].address))
            return true;
    return false;
}

/* With a list for each size, a block must come off its list while it still has the old size. */
bool blame_late_unlinking(struct evidence *evidence, uint32_t unlinking, uintptr_t payload,
                          struct heap_word holder)
{
    const struct heap_block *was = block_at(&evidence->before, payload);
    struct spot spot = spot_of(evidence, unlinking);
    struct span span = span_of(evidence, spot);
    uintptr_t address = payload - evidence->layout->header_offset;
    uint32_t load = first_access(evidence, EVENT_LOAD, address, span);
    /* If it never looks at the list that holds the block, its caller may have chosen the list. */
    if (!load && !block_around(&evidence->after, holder.address) &&
        !first_access(evidence, EVENT_LOAD, holder.address, span) && reads_root(evidence, span))
        load =
            last_access(evidence, EVENT_LOAD, address, (struct span){evidence->start, span.first});
    const struct event *header = &evidence->events[load];
    const struct event *store = &evidence->events[header->writer];
    uint32_t linked =
        last_access(evidence, EVENT_STORE, link_address(evidence->layout, payload, LINK_NEXT),
                    (struct span){evidence->start, span.first});
    /* It may have been listed in this very call. */
    bool is_resized =
        linked ? linked < header->writer && store->writer &&
                     size_in(evidence->layout, store->value ^ evidence->events[store->writer].value)
               : was && size_in(evidence->layout, header->value ^ was->header.value);
    if (!load || header->writer > span.first || !is_resized)
        return false;
    struct spot caller = caller_of(evidence, spot);
    blame(evidence, CAUSE_STILL_LISTED,
          header->writer < span_of(evidence, caller).first ? spot_of(evidence, header->writer)
                                                           : caller,
          holder.address,
          "changed the size of a free block before taking it off its list, so it stayed there");
    return tell(evidence,
                "Line %u had changed the header of the block at %s before %s ran, and %s "
                "still leads to the block.",
                line_of(evidence, header->writer), AT(payload), function_of(evidence, unlinking),
                name_field(evidence, holder.address).text);
}

/* `holder` is a link, or the start of a list, that leads to `target`, where no free block starts.
 */
static bool blame_stale_entry(struct evidence *evidence, struct heap_word holder, uintptr_t target)
{
    const struct heap_block *block = block_around(&evidence->after, target - 1);
    uint32_t unlinking = find_unlinking(evidence, target, this_call(evidence));
    struct name call = name_call(evidence, evidence->call),
                name = name_field(evidence, holder.address);
    bool is_merged = block && block->payload != target;
    bool was_a_block = block_at(&evidence->before, target) ||
                       target == evidence->before.stop.address + evidence->layout->header_offset;

    if (!block || !is_in_call(evidence, block->header.writer) || (is_merged && !was_a_block)) {
        /* What lies past the last block may be a list's sentinel. */
        if (!is_in_call(evidence, holder.writer) ||
            (!evidence->layout->has_end && target > evidence->after.stop.address))
            return false;
        uint32_t store = store_of_value(evidence, holder.writer);
        blame(evidence, CAUSE_BAD_LINK, spot_of(evidence, store), holder.address,
              "made the free list lead to %s, where no free block starts", AT(target));
        return tell(evidence, "During %s, it stored that in %s.", call.text,
                    name_field(evidence, evidence->events[store].address).text);
    }
    if (unlinking && blame_late_unlinking(evidence, unlinking, target, holder))
        return true;
    struct spot unlinker = spot_of(evidence, unlinking);
    if (unlinking && (holder.writer < span_of(evidence, unlinker).end ||
                      has_failed_to_unlink(evidence, unlinker, block, target)))
        blame(evidence, CAUSE_BAD_UNLINK, unlinker, holder.address,
              "was to take a block off the free list, but the list still leads to it");
    else
        blame(evidence, CAUSE_STILL_LISTED,
              spot_of(evidence, store_of_merge(evidence, block, target)), holder.address,
              "%s, but left it on the free list",
              is_merged ? "merged a free block" : "marked a block as in use");
    if (is_merged)
        return tell(evidence,
                    "%s joined the block at %s to the one at %s, but %s still leads to %s.",
                    call.text, AT(target), AT(block->payload), name.text, AT(target));
    return tell(evidence, "%s, the block at %s is in use, but %s still leads to it.",
                name_moment(evidence).text, AT(target), name.text);
}

static bool has_changed(const struct evidence *evidence, struct heap_word holder, uintptr_t target)
{
    const struct heap_block *block = block_around(&evidence->after, target - 1);
    return is_in_call(evidence, holder.writer) ||
           (block && is_in_call(evidence, block->header.writer));
}

/* A global may well point to a block in use, such as the last one. It must not be taken for free.
 */
static bool is_taken_for_free(const struct evidence *evidence, const struct heap_root *root)
{
    const struct heap_layout *layout = evidence->layout;
    const struct heap_block *block = block_at(&evidence->after, root->target);
    const struct event *bad = &evidence->events[evidence->bad_event];
    if (bad->is_in_payload && block_around(&evidence->after, bad->address) == block &&
        (is_head(&evidence->before, root) || is_in_call(evidence, root->word.writer)))
        return true;
    for (uint32_t i = later_load(evidence, root->word); i && i <= evidence->bad_event; i++) {
        const struct event *event = &evidence->events[i];
        bool is_link = event->address == link_address(layout, root->target, LINK_NEXT) ||
                       event->address == link_address(layout, root->target, layout->link_count - 1);
        if ((is_link &&
             (event->is_in_payload || (evidence->is_midway && root->target == evidence->result))) ||
            (is_link && event->kind == EVENT_STORE &&
             link_target(&layout->links[LINK_NEXT], event->value, root->target) == root->target) ||
            (event->kind == EVENT_RESULT && !event->is_done && event->address == root->target))
            return true;
    }
    return false;
}

/* A block that was made in use, such as an epilogue with a size, was never on a list. */
static bool has_been_listed(const struct evidence *evidence, const struct heap_block *block)
{
    const struct heap_block *was = block_at(&evidence->before, block->payload);
    uintptr_t link = link_address(evidence->layout, block->payload, LINK_NEXT);
    return (was && !was->is_used) ||
           (block->bytes >= room_for_links(evidence->layout) &&
            last_access(evidence, EVENT_STORE, link, this_call(evidence)));
}

/* If the function that unlinked a cursor's block looked at the cursor, moving it was its job. */
static uint32_t find_look_at_cursor(struct evidence *evidence, const struct heap_root *root)
{
    struct span since = {root->word.writer, evidence->end};
    uint32_t unlinking = find_unlinking(evidence, root->target, since);
    struct spot spot = spot_of(evidence, unlinking);
    return unlinking && acts_as(evidence, spot, ROLE_UNLINK)
               ? last_access(evidence, EVENT_LOAD, root->word.address, span_of(evidence, spot))
               : 0;
}

/* A list's own pointer is at fault if there is one, since a cursor only follows the list. */
static bool blame_stale_root(struct evidence *evidence, const struct heap_root *root,
                             const struct heap_block *block, bool starts_list)
{
    bool is_merged = block->payload != root->target;
    /* The driver fills the payload that a call returns, and with it any links that were there. */
    uint32_t end = evidence->end - (evidence->events[evidence->end - 1].kind == EVENT_RESULT);
    uintptr_t list = is_list(evidence->layout) ? find_list(evidence, root->target, end) : 0;
    if (starts_list && !is_cursor(evidence->layout, root->word.address))
        return blame_stale_entry(evidence, root->word, root->target);
    if (list && list != root->word.address && !is_cursor(evidence->layout, list))
        return blame_stale_entry(evidence, stored_word_at(&evidence->image, list), root->target);

    struct name name = name_field(evidence, root->word.address);
    uint32_t look = find_look_at_cursor(evidence, root);
    if (look)
        blame(evidence, CAUSE_STALE_POINTER, spot_of(evidence, look), root->word.address,
              "left %s pointing to a block that it took off the list", name.text);
    else
        blame(evidence, CAUSE_STALE_POINTER,
              spot_of(evidence, store_of_merge(evidence, block, root->target)), root->word.address,
              is_merged ? "merged two blocks, and left %s pointing inside the merged block"
                        : "marked a block as in use, and left %s pointing to it",
              name.text);
    if (!is_merged)
        return tell(evidence, "%s, the block at %s is in use, but %s still points to it.",
                    name_moment(evidence).text, AT(root->target), name.text);
    return tell(evidence,
                "%s joined the block at %s to the one at %s, but %s still points to %s, "
                "where no block starts any more.",
                name_call(evidence, evidence->call).text, AT(root->target), AT(block->payload),
                name.text, AT(root->target));
}

static bool check_root(struct evidence *evidence, const struct heap_root *root)
{
    const struct heap_layout *layout = evidence->layout;
    const struct heap_block *block = block_around(&evidence->after, root->target - 1);
    if (!block || writer_at(&evidence->image, root->word.address) != root->word.writer ||
        !has_changed(evidence, root->word, root->target))
        return false;
    if (block->payload == root->target)
        return block->is_used && layout->link_count > 0 &&
               !is_landmark(layout, root->word.address) && has_been_listed(evidence, block) &&
               is_taken_for_free(evidence, root) && word_matters(evidence, root->word) &&
               (is_in_call(evidence, block->header.writer)
                    ? blame_stale_root(evidence, root, block, true)
                    : blame_stale_entry(evidence, root->word, root->target));

    struct span rest = {later_load(evidence, root->word), evidence->bad_event + 1};
    bool is_followed =
        rest.first &&
        (first_access(evidence, EVENT_LOAD, root->target - layout->header_offset, rest) ||
         first_access(evidence, EVENT_LOAD, link_address(layout, root->target, 0), rest) ||
         first_access(evidence, EVENT_STORE, link_address(layout, root->target, 0), rest) ||
         first_access(evidence, EVENT_STORE, link_address(layout, root->target, 1), rest));
    bool starts_list = layout->link_count > 0 && (is_head(&evidence->before, root) ||
                                                  !block_at(&evidence->before, root->target) ||
                                                  is_in_call(evidence, root->word.writer));
    return is_followed && is_in_call(evidence, block->header.writer) &&
           word_matters(evidence, root->word) &&
           blame_stale_root(evidence, root, block, starts_list);
}

static bool leads_back(const struct decoded_heap *heap, const struct heap_block *block)
{
    const struct heap_block *other = block;
    for (size_t i = 0; other && i < heap->block_count; i++)
        if ((other = block_at(heap, other->targets[LINK_NEXT])) == block)
            return true;
    return false;
}

bool blame_unset_link(struct evidence *evidence, uint32_t listing, uintptr_t payload, unsigned link)
{
    blame(evidence, CAUSE_LINK_UNSET, spot_of(evidence, listing),
          link_address(evidence->layout, payload, link),
          "put a block on the free list, but did not set its %s link",
          link == LINK_NEXT ? "next" : "previous");
    return tell(evidence, "That link of the block at %s still holds whatever was there before.",
                AT(payload));
}

/* A function that links a block to itself both ways, and not by a copied link, means to. */
static bool makes_circles(struct evidence *evidence)
{
    const struct heap_layout *layout = evidence->layout;
    for (uint32_t i = 1; layout->link_count > 1 && i < evidence->end; i++) {
        const struct event *store = &evidence->events[i];
        uintptr_t payload = store->address - (uintptr_t)layout->links[LINK_NEXT].offset;
        if (store->kind != EVENT_STORE ||
            link_target(&layout->links[LINK_NEXT], store->value, payload) != payload)
            continue;
        struct span span = span_of(evidence, spot_of(evidence, i));
        uint32_t back =
            last_access(evidence, EVENT_STORE, link_address(layout, payload, LINK_PREVIOUS), span);
        return back &&
               link_target(&layout->links[LINK_PREVIOUS], evidence->events[back].value, payload) ==
                   payload &&
               !has_come_upon(evidence, (struct span){span.first, i}, payload);
    }
    return false;
}

static bool check_loop(struct evidence *evidence, const struct heap_block *block)
{
    struct heap_word link = block->links[LINK_NEXT];
    const struct heap_block *next = block_at(&evidence->after, block->targets[LINK_NEXT]);
    if (evidence->layout->is_circular || !next || !is_in_call(evidence, link.writer) ||
        !leads_back(&evidence->after, block) || makes_circles(evidence) ||
        !word_matters(evidence, link))
        return false;
    blame(evidence, CAUSE_LIST_LOOP, spot_of(evidence, link.writer), link.address,
          "closed the free list into a loop");
    return tell(evidence, "During %s, it made %s lead back to the block at %s.",
                name_call(evidence, evidence->call).text, name_field(evidence, link.address).text,
                AT(next->payload));
}

static bool check_next(struct evidence *evidence, const struct heap_block *block)
{
    const struct heap_layout *layout = evidence->layout;
    struct heap_word link = block->links[LINK_NEXT];
    uintptr_t target = link_target(&layout->links[LINK_NEXT], link.value, block->payload);
    const struct heap_block *next = block_at(&evidence->after, target);
    struct heap_word other = block->links[LINK_PREVIOUS];
    /* The word that leads to it may be some other pointer that happens to. */
    uint32_t listing = other.is_set && is_in_call(evidence, other.writer)
                           ? other.writer
                           : writer_at(&evidence->image, block->listed_by);
    bool is_new = is_in_call(evidence, link.writer) && is_write(&evidence->events[link.writer]);

    if (!link.is_set && !is_new)
        return is_in_call(evidence, listing) && word_matters(evidence, link) &&
               blame_unset_link(evidence, listing, block->payload, LINK_NEXT);
    if (block->targets[LINK_NEXT] && (!next || next->is_used))
        return has_changed(evidence, link, target) && word_matters(evidence, link) &&
               blame_stale_entry(evidence, link, target);
    bool is_wild =
        !link.is_set ||
        (target && !is_global(target) &&
         (target < HEAP_START - HEAP_CHUNK || target > evidence->after.end + HEAP_CHUNK));
    if (!is_new || !is_wild || !word_matters(evidence, link))
        return false;
    blame(evidence, CAUSE_BAD_LINK, spot_of(evidence, link.writer), link.address,
          "left something in a link that is not the address of a block");
    return tell(evidence, "%s, %s holds 0x%" PRIx64 ".", name_moment(evidence).text,
                name_field(evidence, link.address).text, link.value);
}

/*
 * `from` is the link or root that leads to the block. Whichever of the two was stored last, its
 * function has done only half of the job.
 */
static bool check_previous(struct evidence *evidence, uintptr_t from,
                           const struct heap_block *block)
{
    const struct heap_block *before = block_around(&evidence->after, from);
    struct heap_word link = block->links[LINK_PREVIOUS];
    uint32_t listing = writer_at(&evidence->image, from);
    uint32_t last = link.is_set && link.writer > listing ? link.writer : listing;
    uintptr_t target = block->targets[LINK_PREVIOUS];
    const struct heap_block *named = block_at(&evidence->after, target);
    if (!link.address || !is_in_call(evidence, last) ||
        (link.is_set && target == (before ? before->payload : 0)) ||
        (!before && named && named->listed_by && named->targets[LINK_NEXT] == block->payload) ||
        !word_matters(evidence, link))
        return false;
    if (!link.is_set)
        return blame_unset_link(evidence, listing, block->payload, LINK_PREVIOUS);

    uint32_t unlinking =
        find_unlinking(evidence, block->payload, span_of(evidence, spot_of(evidence, last)));
    if (unlinking && last != listing && !target) {
        blame(evidence, CAUSE_BAD_UNLINK, spot_of(evidence, unlinking), from,
              "was to take a block off the free list, but the list still leads to it");
        return tell(evidence, "During %s, it did not change %s, which leads to the block at %s.",
                    name_call(evidence, evidence->call).text, name_field(evidence, from).text,
                    AT(block->payload));
    }
    blame(evidence, CAUSE_LINKS_DISAGREE, spot_of(evidence, last), link.address, "%s",
          evidence->layout->is_circular ? "changed the free list, but left two links that disagree"
          : last == listing ? "changed the free list, but did not update a previous link to match"
                            : "set a previous link that does not match the free list");
    return tell(
        evidence, "%s, %s leads to the block at %s, whose previous link, from line %u, is %s.",
        name_moment(evidence).text, name_field(evidence, from).text, AT(block->payload),
        line_of(evidence, link.writer),
        AT(link_target(&evidence->layout->links[LINK_PREVIOUS], link.value, block->payload)));
}

/* The function that makes a block free often hands it on to another, which merges and lists it. */
bool blame_never_listed(struct evidence *evidence, uint32_t freed, uintptr_t payload)
{
    uintptr_t header = payload - evidence->layout->header_offset;
    struct spot spot = giver_of_arguments(evidence, spot_of(evidence, freed));
    unsigned depth = spot.depth;
    for (uint32_t i = freed, end = span_of(evidence, spot).end; i < end && i < evidence->end; i++) {
        struct spot helper = spot_of(evidence, i);
        bool looks =
            evidence->events[i].kind == EVENT_LOAD && evidence->events[i].address == header;
        if (helper.depth > depth && !acts_as(evidence, spot, ROLE_LIST) &&
            acts_as(evidence, helper, looks ? ROLE_MERGE | ROLE_LIST : ROLE_LIST) &&
            (looks || !last_event(evidence, EVENT_STORE, span_of(evidence, helper))))
            spot = helper;
    }
    blame(evidence, CAUSE_NOT_LISTED, spot, header,
          "left a free block that is not on any free list");
    return tell(evidence,
                "During %s, the block at %s became free, and no link was made to lead to it.",
                name_call(evidence, call_of(evidence->recording, freed)).text, AT(payload));
}

/* An event of the function that took a block off its list, if only by passing its link on; or 0. */
static uint32_t find_removal(struct evidence *evidence, const struct heap_block *block)
{
    struct heap_word link = block->links[LINK_NEXT];
    uint32_t load = last_access(evidence, EVENT_LOAD, link.address, this_call(evidence));
    if (!load)
        return 0;
    struct span span = span_of(evidence, spot_of(evidence, load));
    uint32_t end = span.end;
    if (link.writer < end && find_unlinked(evidence, span.first) == block->payload)
        return load;
    load = first_access(evidence, EVENT_LOAD, link.address, span);
    if (link.writer > load && (link.value || link.writer >= end))
        return 0;
    for (uint32_t i = load; i < end; i++)
        if (evidence->events[i].kind == EVENT_STORE &&
            evidence->events[i].address != link.address &&
            evidence->events[i].value == evidence->events[load].value)
            return load;
    return 0;
}

/* The store after which the list no longer led to a block. Later ones may have changed that word.
 */
static uint32_t find_cut(struct evidence *evidence, const struct heap_block *was)
{
    uint32_t cut = writer_at(&evidence->image, was->listed_by);
    for (uint32_t last;
         is_in_call(evidence, last = evidence->events[cut].writer) &&
         !find_list(evidence, was->payload, span_of(evidence, spot_of(evidence, last)).end);)
        cut = last;
    return cut;
}

static bool blame_removal(struct evidence *evidence, struct spot spot,
                          const struct heap_block *block)
{
    const struct heap_block *before = block_around(&evidence->after, block->header.address - 1);
    const struct heap_block *after =
        block_at(&evidence->after, block->payload + (uintptr_t)block->bytes);
    if (acts_as(evidence, spot, ROLE_MERGE) &&
        ((before && !before->is_used) || (after && !after->is_used)))
        blame(evidence, CAUSE_NOT_MERGED, spot, block->header.address,
              "took a block off its list to merge it, but then left it out of the merged block");
    else
        blame(evidence, CAUSE_NOT_LISTED, spot, block->header.address,
              "took a block off its list, and left it free without putting it back");
    return tell(evidence, "%s, the block at %s is free, but no search can reach it.",
                name_moment(evidence).text, AT(block->payload));
}

static bool blame_lost(struct evidence *evidence, const struct heap_block *block)
{
    const struct heap_block *was = block_at(&evidence->before, block->payload);
    uint32_t linked = block->links[LINK_NEXT].is_set ? block->links[LINK_NEXT].writer : 0;
    uint32_t freed = store_of_bits(evidence, block->header,
                                   evidence->layout->size_mask | evidence->layout->used_bit);
    if (freed && !is_in_call(evidence, linked)) {
        uint32_t look =
            last_access(evidence, EVENT_LOAD, block->header.address, this_call(evidence));
        bool only_freed = block->payload == evidence->old && was && was->bytes == block->bytes;
        return blame_never_listed(evidence, only_freed && look ? look : freed, block->payload);
    }
    uint32_t removal = find_removal(evidence, block);
    if (removal)
        return blame_removal(evidence, outside_list_code(evidence, spot_of(evidence, removal)),
                             block);
    uint32_t cut = was && was->listed_by ? find_cut(evidence, was) : 0;
    uint32_t event = is_in_call(evidence, cut) && cut > linked ? cut : linked;
    if (!is_in_call(evidence, event))
        return false;
    blame(evidence, CAUSE_NOT_LISTED, spot_of(evidence, event), block->header.address,
          "changed the links, and left a free block that no list leads to");
    return tell(evidence, "%s, the block at %s is free, but no search can reach it.",
                name_moment(evidence).text, AT(block->payload));
}

bool check_lost_blocks(struct evidence *evidence)
{
    const struct heap_layout *layout = evidence->layout;
    const struct decoded_heap *heap = &evidence->after;
    for (size_t i = 0; layout->has_roots && is_list(layout) && i < heap->block_count; i++) {
        const struct heap_block *block = &heap->blocks[i];
        const struct heap_block *was = block_at(&evidence->before, block->payload);
        bool is_news = is_in_call(evidence, block->header.writer) || (was && was->listed_by);
        if (!block->is_used && !block->listed_by && !evidence->is_midway &&
            block->bytes >= room_for_links(layout) && is_news &&
            (word_matters(evidence, block->links[0]) ||
             word_matters(evidence, block->links[layout->link_count - 1])) &&
            blame_lost(evidence, block))
            return true;
    }
    return false;
}

/* The smallest blocks may have a list of their own kind. */
static bool has_usual_links(const struct evidence *evidence, const struct heap_block *block)
{
    return block->listed_by && block->bytes >= room_for_links(evidence->layout);
}

/* A block that has just left its list keeps its old links, and a rover may still lead to it. */
static bool is_left_to_rover(struct evidence *evidence, const struct heap_block *block)
{
    return !block_around(&evidence->after, block->listed_by) &&
           !is_in_call(evidence, writer_at(&evidence->image, block->listed_by)) &&
           find_unlinking(evidence, block->payload, this_call(evidence));
}

/* These hold between list operations, even while tags are half written. */
bool check_link_pairs(struct evidence *evidence)
{
    const struct decoded_heap *heap = &evidence->after;
    for (size_t i = 0; is_list(evidence->layout) && i < heap->block_count; i++) {
        const struct heap_block *block = &heap->blocks[i];
        const struct heap_block *next = block_at(heap, block->targets[LINK_NEXT]);
        if (has_usual_links(evidence, block) && next && has_usual_links(evidence, next) &&
            !is_left_to_rover(evidence, block) &&
            (check_loop(evidence, block) ||
             (evidence->layout->is_doubly_linked &&
              check_previous(evidence, block->links[LINK_NEXT].address, next))))
            return true;
    }
    return false;
}

bool check_lists(struct evidence *evidence)
{
    const struct decoded_heap *heap = &evidence->after;
    const struct decoded_heap *heaps[] = {heap, &evidence->before};
    for (size_t i = 0; i < COUNT_OF(heaps); i++)
        for (size_t j = 0; j < heaps[i]->root_count; j++)
            if (check_root(evidence, &heaps[i]->roots[j]))
                return true;
    if (!is_list(evidence->layout))
        return false;
    for (size_t i = 0; i < heap->block_count; i++)
        if (has_usual_links(evidence, &heap->blocks[i]) && check_next(evidence, &heap->blocks[i]))
            return true;
    if (check_lost_blocks(evidence) || check_link_pairs(evidence))
        return true;
    for (size_t i = 0; evidence->layout->is_doubly_linked && i < heap->block_count; i++) {
        const struct heap_block *block = &heap->blocks[i];
        if (has_usual_links(evidence, block) && !block_around(heap, block->listed_by) &&
            check_previous(evidence, block->listed_by, block))
            return true;
    }
    return false;
}
