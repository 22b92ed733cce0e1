/*
 * The rules of headers and footers: each size leads to the next block, each live payload lies in a
 * block that is in use and large enough, and the tags agree with each other.
 */
#include <inttypes.h>

#include "analysis/diagnosis/diagnosis.h"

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
        tell(evidence, "%s, the last block leads to %s, where there is no header.",
             name_moment(evidence).text, AT(heap->stop.address));
        for (uint32_t i = grow; i < evidence->end; i++)
            if (evidence->events[i].kind == EVENT_STORE &&
                evidence->events[i].value == layout->used_bit)
                return tell(evidence, "Line %u stored what looks like one at %s.",
                            cite(evidence, i), AT(evidence->events[i].address));
        return evidence->cause.kind;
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
    rest.first = chosen && !acts_as(evidence, chooser, ROLE_INTERFACE)
                     ? span_of(evidence, chooser).end
                     : chosen;
    uint32_t look = chosen ? last_access(evidence, EVENT_LOAD, block->header.address, rest) : 0;
    if (!look)
        return spot_of(evidence, last_event(evidence, EVENT_STEP, this_call(evidence)));
    struct spot spot = spot_of(evidence, look);
    while (!acts_as(evidence, spot, ROLE_INTERFACE) &&
           caller_of(evidence, spot).depth < spot.depth &&
           (acts_as(evidence, spot, ROLE_UNLINK) ||
            !acts_as(evidence, caller_of(evidence, spot), ROLE_INTERFACE)))
        spot = caller_of(evidence, spot);
    return spot;
}

static bool check_used_bit(struct evidence *evidence, const struct heap_block *block)
{
    uint32_t store = is_new_write(evidence, block->header) ? block->header.writer : 0;
    if (block->request == NO_BLOCK || block->is_used ||
        (!store && block->payload != evidence->result) ||
        !(later_load(evidence, block->header) || later_load(evidence, block->footer) ||
          evidence->trusts_rules))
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

/* Whether that store is meant as the footer for that header, wherever it lands. */
static bool is_footer_for(const struct evidence *evidence, const struct event *header,
                          const struct event *store)
{
    const struct heap_layout *layout = evidence->layout;
    uint64_t compared = layout->has_tags ? layout->size_mask | layout->used_bit : ~(uint64_t)6;
    /* It may be setting the flags of a neighbour that happens to be as large. */
    const struct heap_block *next =
        block_at(&evidence->before, store->address + layout->header_offset);
    return store->kind == EVENT_STORE && store->size == header->size &&
           !is_global(store->address) && store->address != header->address &&
           !((store->value ^ header->value) & compared) &&
           !(next && !((next->header.value ^ store->value) & compared));
}

/* A setter that goes by the right header has only itself to blame for where the footer lands. */
static bool check_footer_setter(struct evidence *evidence, uint32_t header, uint32_t footer,
                                bool is_missing)
{
    const struct heap_layout *layout = evidence->layout;
    const struct event *tag = &evidence->events[header], *store = &evidence->events[footer];
    uint64_t size = layout->has_tags ? size_in(layout, tag->value) : tag->value & ~(uint64_t)7;
    uint64_t offset = layout->has_tags ? layout->footer_offset : tag->size;
    uintptr_t place = tag->address + (uintptr_t)(size + layout->size_bias - offset);
    uintptr_t miss = store->address > place ? store->address - place : place - store->address;
    /* If no footers were learned, any place but the next header may be the design. */
    bool is_close = layout->footers ? miss <= 2 * offset : store->address == place + offset;
    if (!is_footer_for(evidence, tag, store) || miss == 0 || !(is_close || is_missing))
        return false;
    struct spot setter = {footer, store->site, store->depth, 0};
    struct span span = {span_of(evidence, setter).first, footer};
    /* One with no local was handed the address. */
    if (!last_event(evidence, EVENT_LOCAL, span))
        setter = spot_of(evidence, footer);
    span.first = span_of(evidence, setter).first;
    if (span.first > header && !last_access(evidence, EVENT_LOAD, tag->address, span))
        return false;
    blame(evidence, CAUSE_STRAY_FOOTER, setter, place,
          "wrote a footer at %s, but its block's last word is at %s", AT(store->address),
          AT(place));
    return tell(evidence, "Line %u put the size %" PRIu64 " in the header, at %s.",
                line_of(evidence, header), size, AT(tag->address));
}

bool check_stray_footer(struct evidence *evidence, uint32_t store)
{
    uint32_t header = last_event(evidence, EVENT_STORE, (struct span){evidence->start, store});
    return header && check_footer_setter(evidence, header, store, false);
}

void blame_missing_footer(struct evidence *evidence, uint32_t header, uintptr_t footer)
{
    struct spot spot = spot_of(evidence, header);
    struct span span = span_of(evidence, spot);
    uint32_t next = first_event(evidence, EVENT_STORE, (struct span){header + 1, span.end});
    uint32_t last = last_event(evidence, EVENT_STORE, (struct span){span.first, header});
    struct spot setter = {header, evidence->events[header].site, evidence->events[header].depth, 0};
    /* One with no local is handed each word's address, whatever it is called. */
    bool is_its_job = acts_as(evidence, setter, ROLE_TAGS) &&
                      last_event(evidence, EVENT_LOCAL, span_of(evidence, setter));
    if (!check_footer_setter(evidence, header, next, true) &&
        !check_footer_setter(evidence, header, last, true))
        blame(evidence, CAUSE_STALE_FOOTER, is_its_job ? setter : spot, footer,
              "changed the header of a block, but did not give it a footer to match");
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
        return blame_overwrite(evidence, footer) &&
               tell(evidence, "That block's header, from line %u, says 0x%" PRIx64 ".",
                    line_of(evidence, header.writer), header.value);

    blame_missing_footer(evidence, spot.event, footer.address);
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
    /* The last function to write the block's header is the last that could have seen to it. */
    if (marked && block->header.writer > marked && !(set > marked))
        marked = block->header.writer;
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
        word_at(&evidence->image, first->header.address - evidence->layout->footer_offset,
                evidence->layout->tag_bytes);
    uint64_t bit = evidence->layout->previous_used_bit;
    uint32_t load = later_load(evidence, first->header);
    if (!bit || first->says_previous_used || !store || !later_load(evidence, before) ||
        !(evidence->trusts_rules || (load && mending_helps(evidence, load, bit))))
        return false;
    blame(evidence, CAUSE_PREVIOUS_BIT, spot_of(evidence, store), first->header.address,
          "left the first block's header saying that the block before it is free");
    return tell(evidence, "%s, that header is 0x%" PRIx64 ".", name_moment(evidence).text,
                first->header.value);
}

/* A word before the first block may hold anything, so it takes a footer to prove a merge. */
static bool check_prologue(struct evidence *evidence)
{
    const struct heap_layout *layout = evidence->layout;
    for (uint32_t i = evidence->start; i < evidence->end; i++) {
        const struct event *tag = &evidence->events[i];
        uint64_t size = size_in(layout, tag->value), gap = layout->first_header - tag->address;
        if (tag->kind != EVENT_STORE || tag->size != layout->tag_bytes ||
            gap - 1 >= LARGEST_PROLOGUE || says_used(layout, tag->value) || size <= gap ||
            size > evidence->image.end - tag->address)
            continue;
        struct heap_word footer = stored_word_at(&evidence->image, tag->address + (uintptr_t)size -
                                                                       layout->footer_offset);
        bool has_footer = is_in_call(evidence, footer.writer) && footer.value == tag->value &&
                          size > gap + LARGEST_PROLOGUE;
        bool was_a_tag = says_used(layout, evidence->events[tag->writer].value) || !tag->writer;
        if (!was_a_tag || !(has_footer || acts_as(evidence, spot_of(evidence, i), ROLE_MERGE)))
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
        stored_word_at(&evidence->image, layout->first_header - layout->footer_offset);
    uint32_t tag = word.writer, load = later_load(evidence, word);
    if (!is_new_write(evidence, word) || !block_at(&evidence->after, (uintptr_t)word.value))
        return false;
    while (evidence->events[tag].writer)
        tag = evidence->events[tag].writer;
    if (evidence->events[tag].value != (2 * layout->footer_offset | layout->used_bit) ||
        call_of(evidence->recording, tag)->stage != STAGE_INIT || !load ||
        !acts_as(evidence, spot_of(evidence, load), ROLE_MERGE))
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
    uintptr_t header = evidence->result - evidence->layout->header_offset;
    if (!block || block->payload == evidence->result || evidence->is_midway ||
        !is_new_write(evidence, block->header))
        return false;
    struct spot merge = spot_of(evidence, block->header.writer);
    uint32_t own = last_access(evidence, EVENT_STORE, header, this_call(evidence));
    const struct heap_block *was = block_at(&evidence->before, evidence->result);
    bool was_free = own ? own < block->header.writer &&
                              !says_used(evidence->layout, evidence->events[own].value)
                        : was && !was->is_used;
    if (was_free)
        blame(evidence, CAUSE_USED_BIT, outermost(evidence, merge), header,
              "returned a block that is not marked as in use");
    else if (has_header(evidence->layout, &evidence->image, evidence->result) &&
             block->header.writer < writer_at(&evidence->image, header))
        blame(evidence, CAUSE_STALE_POINTER, merge, block->header.address,
              "merged a block into the one before it, but its old address was still used");
    return tell(evidence, "%s returned %s, which lies inside the merged block at %s.",
                name_call(evidence, evidence->call).text, AT(evidence->result), AT(block->payload));
}

/* If it had been given a header, check_header_stores would say where the size came from. */
static bool check_unchanged_result(struct evidence *evidence)
{
    const struct heap_block *block = block_at(&evidence->after, evidence->result);
    if (!block || evidence->is_midway || evidence->result != evidence->old ||
        is_new_write(evidence, block->header))
        return false;
    uint64_t room = room_in(evidence->layout, size_in(evidence->layout, block->header.value));
    if (room >= evidence->request->size)
        return false;
    blame(evidence, CAUSE_BAD_FIT, outermost(evidence, last_line(evidence)), block->header.address,
          "returned the old block at its old size, which is too small: %s got room for %" PRIu64,
          name_call(evidence, evidence->call).text, room);
    return tell(evidence,
                "The header of the block at %s still says %" PRIu64 " bytes, tags included.",
                AT(block->payload), block->bytes);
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
    return heap->block_count > 0 && check_first_block(evidence, heap->blocks);
}

bool check_tags(struct evidence *evidence)
{
    const struct decoded_heap *heap = &evidence->after;
    if (check_result(evidence))
        return true;
    for (uint32_t i = 0; i < evidence->image.live_count; i++)
        if (check_live_block(evidence, evidence->image.live[i]))
            return true;
    if (check_prologue(evidence) || check_prologue_room(evidence) ||
        check_small_blocks(evidence, false) || check_unchanged_result(evidence) ||
        check_walk(evidence) ||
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
