/*
 * Mistakes that the loads, stores and copies of one call show, whatever the allocator's layout.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/diagnosis/diagnosis.h"

/* Each costs a replay. */
enum { MAX_EXPERIMENTS = 12 };

static uint64_t old_size(const struct evidence *evidence)
{
    return evidence->recording->trace->requests[evidence->request->origin].size;
}

/* In the function that called the one which stored, if that is realloc or its helper. */
static struct spot beside(struct evidence *evidence, uint32_t event, uint32_t copy)
{
    struct spot spot = spot_of(evidence, event);
    while (spot.depth > 1 &&
           (span_of(evidence, spot).first > copy || span_of(evidence, spot).end <= copy) &&
           caller_of(evidence, spot).depth < spot.depth)
        spot = caller_of(evidence, spot);
    return spot;
}

static bool blame_early_store(struct evidence *evidence, uint32_t store, uint32_t copy,
                              uint64_t offset)
{
    blame(evidence, CAUSE_WRITTEN_BEFORE_COPY, beside(evidence, store, copy),
          evidence->old + (uintptr_t)offset,
          "wrote into the old block's payload%s, and so lost the program's data",
          copy ? " before copying it" : "");
    return tell(evidence, "During %s, line %u in %s changed byte %" PRIu64 " of the old block.",
                name_call(evidence, evidence->call).text, line_of(evidence, store),
                function_of(evidence, store), offset);
}

static uint32_t last_load_of_payload(const struct evidence *evidence)
{
    for (uint32_t i = evidence->end; i-- > evidence->call->first;) {
        const struct event *load = &evidence->events[i];
        if (load->kind == EVENT_LOAD && load->address - evidence->old < old_size(evidence) &&
            evidence->events[load->writer].kind == EVENT_RESULT)
            return i;
    }
    return 0;
}

static bool blame_no_copy(struct evidence *evidence, uint32_t copy, uint64_t offset)
{
    const struct event *event = &evidence->events[copy];
    uint64_t kept =
        old_size(evidence) < evidence->request->size ? old_size(evidence) : evidence->request->size;
    uintptr_t lost = evidence->result + (uintptr_t)offset;
    uint32_t last_store = last_event(evidence, EVENT_STORE, this_call(evidence));
    uint32_t by_hand = last_load_of_payload(evidence);
    if (copy && (event->address != evidence->result || event->value != evidence->old))
        blame(evidence, CAUSE_NOT_COPIED, spot_of(evidence, copy), lost,
              "copied from %s to %s, but the payload had to go from %s to %s",
              AT((uintptr_t)event->value), AT(event->address), AT(evidence->old),
              AT(evidence->result));
    else if (copy)
        blame(evidence, CAUSE_NOT_COPIED, origin_of_size(evidence, copy, event->size), lost,
              "copied only %" PRIu64 " bytes of the %" PRIu64 " that realloc must keep",
              event->size, kept);
    else if (by_hand)
        blame(evidence, CAUSE_NOT_COPIED, spot_of(evidence, by_hand), lost,
              "did not copy all of the %" PRIu64 " bytes that realloc must keep", kept);
    else
        blame(evidence, CAUSE_NOT_COPIED,
              outermost(evidence, spot_of(evidence, last_store ? last_store : evidence->end - 1)),
              lost, "returned a different block, but did not copy the old one's data into it");
    return tell(evidence, "After %s, byte %" PRIu64 " of the new block is wrong.",
                name_call(evidence, evidence->call).text, offset);
}

static bool blame_lost_byte(struct evidence *evidence)
{
    uintptr_t lost = evidence->recording->fault.address;
    uint64_t offset = lost - evidence->result;
    struct span call = this_call(evidence);
    uint32_t copy = last_access(evidence, EVENT_COPY, lost, call);
    uint32_t late =
        last_access(evidence, EVENT_STORE, lost, (struct span){copy ? copy : call.end, call.end});
    /* If the blocks lie apart, the order of realloc's steps cannot be the mistake. */
    bool is_apart = !blocks_overlap(evidence->old, old_size(evidence), evidence->result,
                                    evidence->request->size);
    if (late) {
        blame(evidence, is_apart ? CAUSE_PAYLOAD_WRITE : CAUSE_WRITTEN_BEFORE_COPY,
              is_apart ? spot_of(evidence, late) : beside(evidence, late, copy), lost,
              "wrote over the program's data after it had been copied to the new block");
        return tell(evidence, "During %s, line %u in %s changed byte %" PRIu64 " of the new block.",
                    name_call(evidence, evidence->call).text, line_of(evidence, late),
                    function_of(evidence, late), offset);
    }
    uint32_t read =
        copy || !last_load_of_payload(evidence)
            ? copy
            : last_access(evidence, EVENT_LOAD, evidence->old + (uintptr_t)offset, call);
    if (read || evidence->result == evidence->old) {
        uint32_t early = first_access(evidence, EVENT_STORE, evidence->old + (uintptr_t)offset,
                                      (struct span){call.first, read ? read : call.end});
        if (early)
            return blame_early_store(evidence, early, read, offset);
    }
    return blame_no_copy(evidence, last_event(evidence, EVENT_COPY, call), offset);
}

static bool is_too_long(const struct evidence *evidence, uint32_t copy)
{
    const struct event *event = &evidence->events[copy];
    const struct heap_block *block = block_at(&evidence->after, event->address);
    if (event->kind != EVENT_COPY || event->size <= evidence->request->size)
        return false;
    return copy == evidence->bad_event ||
           (block &&
            event->size > block->bytes - evidence->layout->header_offset -
                              (block->footer.writer == copy) * evidence->layout->footer_offset);
}

static bool blame_reversed_copy(struct evidence *evidence, uint32_t copy)
{
    blame(evidence, CAUSE_NOT_COPIED, spot_of(evidence, copy), evidence->old,
          "copied into the old block, and not out of it");
    return tell(evidence, "During %s, it copied from %s to %s.",
                name_call(evidence, evidence->call).text,
                AT((uintptr_t)evidence->events[copy].value), AT(evidence->old));
}

bool check_copies(struct evidence *evidence)
{
    if (!evidence->old || evidence->request->size == 0)
        return false;
    for (uint32_t i = evidence->call->first; i <= evidence->end && i < evidence->call->end; i++) {
        const struct event *copy = &evidence->events[i];
        if (copy->kind == EVENT_COPY && copy->address == evidence->old &&
            copy->value - evidence->old >= old_size(evidence) &&
            i == first_event(evidence, EVENT_COPY, this_call(evidence)))
            return blame_reversed_copy(evidence, i);
        if (!is_too_long(evidence, i))
            continue;
        blame(evidence, CAUSE_COPY_TOO_LONG, origin_of_size(evidence, i, copy->size), 0,
              "copied %" PRIu64 " bytes into a block that was made for %" PRIu64, copy->size,
              evidence->request->size);
        return tell(evidence, "The old block of %s holds %" PRIu64 " bytes. Line %u made the copy.",
                    name_call(evidence, evidence->call).text, old_size(evidence),
                    line_of(evidence, i));
    }
    return is_last_call(evidence) && !evidence->is_midway && !evidence->is_bad_write &&
           evidence->result && evidence->recording->fault.kind == FAULT_REALLOC_LOST &&
           blame_lost_byte(evidence);
}

/* A size can equal the low half of a pointer, so the whole pointer must have been at hand. */
static bool is_half_a_pointer(const struct evidence *evidence, uint32_t store)
{
    const struct event *half = &evidence->events[store];
    if (sizeof(void *) == 4 || half->kind != EVENT_STORE || half->size != 4 || half->value == 0)
        return false;
    for (uint32_t i = store; i-- > call_of(evidence->recording, store)->first;) {
        const struct event *event = &evidence->events[i];
        uint64_t value =
            event->kind == EVENT_GROW || event->kind == EVENT_STORE ? event->address : event->value;
        if (value == HEAP_START + half->value)
            return true;
    }
    return false;
}

static bool blame_cut_pointer(struct evidence *evidence, uint32_t store, uint32_t load)
{
    blame(evidence, CAUSE_POINTER_CUT, spot_of(evidence, store), evidence->events[store].address,
          "stored only 4 bytes of an 8-byte pointer");
    return tell(evidence, "Line %u stored 4 bytes of the pointer to %s, and line %u read %s.",
                line_of(evidence, store), AT(HEAP_START + (uintptr_t)evidence->events[store].value),
                line_of(evidence, load),
                evidence->events[load].size == 8 ? "8" : "them back as the whole pointer");
}

/* Of two pointers that are 4 bytes apart, the second to be stored spoils the first. */
static bool check_overlap(struct evidence *evidence, uint32_t load)
{
    uintptr_t address = evidence->events[load].address;
    struct span before = {0, load};
    uint32_t whole = 0, low = last_access(evidence, EVENT_STORE, address, before);
    uint32_t high = last_access(evidence, EVENT_STORE, address + 4, before);
    if (low && high && low != high && evidence->events[load].size == 8)
        whole = low < high ? low : high;
    if (!whole || evidence->events[whole].address != address || evidence->events[whole].size != 8 ||
        evidence->events[low + high - whole].size != 8)
        return false;
    blame(evidence, CAUSE_POINTER_CUT, spot_of(evidence, low + high - whole), address,
          "stored an 8-byte pointer only 4 bytes from another, and spoiled it");
    return tell(evidence, "Line %u had stored that one at %s, and line %u read it back.",
                cite(evidence, whole), AT(address), line_of(evidence, load));
}

/* A free block's link that dates from before the block was free is only an old tag or link. */
static bool is_left_over(const struct evidence *evidence, const struct event *load)
{
    const struct heap_block *block = block_around(&evidence->before, load->address);
    if (!block || load->address < block->payload ||
        (load->address != block->links[0].address && load->address != block->links[1].address))
        return false;
    uint32_t freed =
        first_store_of_bits(evidence, block->header.writer, evidence->layout->used_bit);
    return load->writer < call_of(evidence->recording, freed)->first;
}

bool check_pointer_widths(struct evidence *evidence)
{
    const struct event *bad = &evidence->events[evidence->bad_event];
    bool is_wild = (bad->kind == EVENT_LOAD || bad->kind == EVENT_STORE) && !bad->is_done;
    uint32_t load = sizeof(void *) == 8 && is_wild ? load_behind(evidence, evidence->bad_event) : 0;
    const struct event *source = &evidence->events[load];
    if (!load || is_left_over(evidence, source))
        return false;
    if (source->address != evidence->events[source->writer].address)
        return check_overlap(evidence, load);
    bool is_used_whole = bad->address - source->value + 64 <= 128;
    if (is_used_whole && is_half_a_pointer(evidence, source->writer))
        return blame_cut_pointer(evidence, source->writer, load);
    const struct event *store = &evidence->events[source->writer];
    if (store->kind != EVENT_STORE || store->size != 4 || source->size != 8 ||
        !(source->value >> 32))
        return check_overlap(evidence, load);
    blame(evidence, CAUSE_STORE_WIDTH, spot_of(evidence, source->writer), store->address,
          "stored only 4 bytes of a word that is read as 8");
    return tell(evidence, "It stored 0x%" PRIx64 " at %s, and line %u read 0x%" PRIx64 " there.",
                store->value, AT(store->address), line_of(evidence, load), source->value);
}

static bool is_unset(const struct evidence *evidence, const struct event *load)
{
    enum event_kind writer = evidence->events[load->writer].kind;
    return load->kind == EVENT_LOAD && load->is_done && load->address >= HEAP_START - HEAP_CHUNK &&
           load->address < evidence->image.end + HEAP_CHUNK && writer != EVENT_FILL &&
           (writer != EVENT_STORE || is_left_over(evidence, load));
}

/* The store by which the same function, on a later line, sets the word that it has read; or 0. */
static uint32_t find_late_store(struct evidence *evidence, uint32_t load)
{
    struct span rest = {load, span_of(evidence, spot_of(evidence, load)).end};
    uint32_t store = first_access(evidence, EVENT_STORE, evidence->events[load].address, rest);
    return store && store < evidence->end && line_of(evidence, store) != line_of(evidence, load)
               ? store
               : 0;
}

/* A global or a link of a pointer's size that is followed as it stands, or to a tag beside it, is
 * one. */
static bool check_stored_pointer(struct evidence *evidence, uint32_t load)
{
    enum { TAG_BYTES = 4 };
    const struct event *read = &evidence->events[load];
    uintptr_t offset = evidence->events[evidence->bad_event].address - (uintptr_t)read->value;
    if (read->size != sizeof(void *) || offset % TAG_BYTES != 0 || !is_near(offset, 0))
        return false;
    if (evidence->events[read->writer].kind != EVENT_STORE || read->value == 0 ||
        read->value - (HEAP_START - HEAP_CHUNK) <=
            evidence->image.end - HEAP_START + 2 * HEAP_CHUNK)
        return false;
    uint32_t store = store_of_value(evidence, read->writer);
    if (last_event(evidence, EVENT_LOAD, (struct span){store - 1, store}) &&
        evidence->events[store - 1].value == read->value &&
        evidence->events[store - 1].size == read->size)
        return false;
    blame(evidence, CAUSE_BAD_VALUE, spot_of(evidence, store), read->address,
          "set %s to 0x%" PRIx64 ", which is not an address in the heap",
          name_field(evidence, evidence->events[store].address).text, read->value);
    return tell(evidence, "Line %u then followed it.", line_of(evidence, load));
}

/* A merge finds the block before by its footer, so that footer must still hold the old size. */
static bool check_early_footer(struct evidence *evidence, uint32_t load)
{
    const struct event *read = &evidence->events[load];
    const struct heap_block *block = block_around(&evidence->after, read->address);
    if (!block || block->footer.address != read->address || block->footer.writer != read->writer ||
        !is_in_call(evidence, read->writer) || read->writer < block->header.writer ||
        !size_in(evidence->layout, block->header.value ^ read->value))
        return false;
    blame(evidence, CAUSE_TAG_OVERWRITTEN, spot_of(evidence, read->writer), read->address,
          "wrote another size over the footer of a block of %" PRIu64 " bytes", block->bytes);
    return tell(evidence,
                "During %s, it stored 0x%" PRIx64
                " in %s, and line %u worked out an address from it.",
                name_call(evidence, evidence->call).text, read->value,
                name_field(evidence, read->address).text, line_of(evidence, load));
}

bool check_stored_value(struct evidence *evidence, uint32_t load)
{
    const struct event *read = &evidence->events[load], *store = &evidence->events[read->writer];
    uint64_t heap_bytes = evidence->image.end - HEAP_START;
    const struct heap_block *block = block_around(&evidence->before, read->address);
    bool is_link =
        block && block->listed_by &&
        (read->address == block->links[0].address || read->address == block->links[1].address);
    if (load && is_global(read->address))
        return check_stored_pointer(evidence, load);
    if (load &&
        (check_early_footer(evidence, load) || (is_link && check_stored_pointer(evidence, load))))
        return true;
    if (!load || !evidence->layout->has_tags || store->kind != EVENT_STORE ||
        store->address != read->address || store->size != read->size ||
        read->value <= heap_bytes + HEAP_CHUNK || is_global((uintptr_t)read->value) ||
        read->value - (HEAP_START - HEAP_CHUNK) <= heap_bytes + 2 * HEAP_CHUNK)
        return false;
    blame(evidence, CAUSE_BAD_VALUE, spot_of(evidence, read->writer), read->address,
          "stored 0x%" PRIx64
          ", which is neither a size that fits in the heap nor an address in it",
          read->value);
    return tell(evidence, "It put that in %s during %s, and line %u worked out an address from it.",
                name_field(evidence, read->address).text,
                name_call(evidence, call_of(evidence->recording, read->writer)).text,
                line_of(evidence, load));
}

static bool tell_reader(struct evidence *evidence, uint32_t load)
{
    return tell(evidence, "During %s, line %u in %s read that word.",
                name_call(evidence, evidence->call).text, cite(evidence, load),
                function_of(evidence, load));
}

/* The growth whose last few words hold what that load reads; or 0. */
static uint32_t find_growth_ending(const struct evidence *evidence, uint32_t load, unsigned words)
{
    const struct event *read = &evidence->events[load];
    struct span span = {evidence->recording->calls[evidence->recording->last_init].first, load};
    while ((span.end = last_event(evidence, EVENT_GROW, span))) {
        const struct event *grow = &evidence->events[span.end];
        if (read->address >= grow->address)
            return grow->address + grow->value - read->address - 1 < words * read->size ? span.end
                                                                                        : 0;
    }
    return 0;
}

/* Whether that growth is mm_init's own small one, for what lies before the first block. */
static bool is_start(const struct evidence *evidence, uint32_t grow)
{
    enum { MAX_START_BYTES = 1024 };
    return grow && call_of(evidence->recording, grow)->stage == STAGE_INIT &&
           evidence->events[grow].depth == 1 && evidence->events[grow].value <= MAX_START_BYTES &&
           last_event(evidence, EVENT_GROW, (struct span){grow + 1, evidence->bad_event});
}

/*
 * The last words of each growth are where the blocks on either side look for their neighbors. With
 * a previous-block bit, a block has no business with any but the epilogue.
 */
static bool check_unset_end(struct evidence *evidence, uint32_t load)
{
    uintptr_t word = evidence->events[load].address;
    uint32_t grow = find_growth_ending(evidence, load, evidence->layout->previous_used_bit ? 1 : 3);
    if (evidence->events[load].writer || !grow)
        return false;
    if (is_start(evidence, grow))
        blame(evidence, CAUSE_START_UNSET, spot_of(evidence, grow), word,
              "does not write the word at %s, just before the first block", AT(word));
    else if (evidence->layout->has_epilogue && find_growth_ending(evidence, load, 1))
        blame(evidence, CAUSE_NO_EPILOGUE, spot_of(evidence, grow), word,
              "grew the heap, but did not write its new last word, at %s", AT(word));
    else
        return false;
    return tell_reader(evidence, load);
}

/* Whoever reads the end of a block takes it to have a footer, whatever was learned. */
static bool check_missing_footer(struct evidence *evidence, uint32_t load)
{
    const struct heap_layout *layout = evidence->layout;
    const struct event *read = &evidence->events[load];
    const struct heap_block *block = block_around(&evidence->after, read->address);
    if (!block || read->size != layout->tag_bytes || block->bytes < room_for_links(layout) ||
        block->header.address + block->bytes - read->address > layout->header_offset ||
        read->address - block->payload < 2 * read->size ||
        (block->is_used && layout->previous_used_bit))
        return false;
    uint32_t sized =
        first_store_of_bits(evidence, block->header.writer,
                            layout->size_mask | (block->is_used ? 0 : layout->used_bit));
    if (block->request != NO_BLOCK &&
        last_access(evidence, EVENT_STORE, read->address, (struct span){sized, load}))
        blame(evidence, CAUSE_BLOCK_TOO_SMALL,
              origin_of_size(evidence, sized, size_in(layout, block->header.value)), read->address,
              "made a block so small that its payload covers its footer");
    else if (!block->is_used || !read->writer)
        blame_missing_footer(evidence, sized, read->address);
    tell(evidence, "The footer of the block at %s belongs at %s.", AT(block->payload),
         AT(read->address));
    return tell_reader(evidence, load);
}

/* Such as the head of a list, in a table before the first block. */
static bool check_unset_start(struct evidence *evidence, uint32_t load)
{
    const struct call *init = &evidence->recording->calls[evidence->recording->last_init];
    const struct event *read = &evidence->events[load];
    struct span span = {init->first, init->end < load ? init->end : load};
    uint32_t beside = last_access(evidence, EVENT_STORE, read->address - 1, span);
    uint32_t grow = first_event(evidence, EVENT_GROW, span);
    bool is_in_table = evidence->layout->has_tags
                           ? read->address + 4 * read->size < evidence->layout->first_header
                           : evidence->call <= init + 1;
    if (read->writer || !grow || !is_in_table ||
        (load < init->end && spot_of(evidence, load).depth == 1) ||
        read->address - HEAP_START >= evidence->events[grow].value)
        return false;
    blame(evidence, CAUSE_START_UNSET, spot_of(evidence, beside ? beside : grow), read->address,
          "set up the start of the heap, but did not write the word at %s", AT(read->address));
    return tell_reader(evidence, load);
}

/* "prologue" or "epilogue", if that load reads such a tag, and it does not say "in use". */
static const char *name_unmarked_end(const struct evidence *evidence, uint32_t load)
{
    enum { LARGEST_PROLOGUE = 32 };
    const struct event *read = &evidence->events[load], *store = &evidence->events[read->writer];
    if (read->value & 1 || read->value > LARGEST_PROLOGUE || store->kind != EVENT_STORE ||
        store->address != read->address)
        return NULL;
    uint32_t top = find_growth_ending(evidence, load, 1);
    if (top && store->writer > top && evidence->events[store->writer].value & 1)
        return NULL;
    if (top && read->value < 8)
        return last_event(evidence, EVENT_GROW, (struct span){top + 1, load}) ? NULL : "epilogue";
    uint32_t start = find_growth_ending(evidence, load, 3);
    bool is_original = read->writer > start &&
                       !last_event(evidence, EVENT_GROW, (struct span){start + 1, read->writer});
    return is_original && is_start(evidence, start) && !top ? "prologue" : NULL;
}

static bool passes_with(const struct evidence *evidence, uint32_t load, uint64_t bits)
{
    uint64_t flipped = ~evidence->events[load].value & bits;
    return run_experiment(evidence->recording, load, flipped, true, 0).fault.kind == FAULT_NONE;
}

static bool blame_unmarked_end(struct evidence *evidence, uint32_t load, const char *name)
{
    const struct event *read = &evidence->events[load];
    blame(evidence, CAUSE_START_UNSET, spot_of(evidence, read->writer), read->address,
          "did not mark the %s as in use", name);
    return tell(evidence, "During %s, line %u in %s read 0x%" PRIx64 " from it, at %s.",
                name_call(evidence, evidence->call).text, line_of(evidence, load),
                function_of(evidence, load), read->value, AT(read->address));
}

/* A growth turns the old epilogue into a header, so no tag should be placed by its size of 0. */
static bool check_old_epilogue(struct evidence *evidence)
{
    uint32_t grow = last_event(evidence, EVENT_GROW, this_call(evidence));
    uintptr_t end = evidence->events[grow].address;
    struct span rest = {grow, evidence->end};
    uint32_t load = grow ? first_access(evidence, EVENT_LOAD, end - 1, rest) : 0;
    const struct event *read = &evidence->events[load];
    uint32_t store = load ? first_event(evidence, EVENT_STORE, (struct span){load, rest.end}) : 0;
    if (!store || read->value > 7 || !(read->value & 1) || read->writer > grow ||
        evidence->events[store].address + read->size != read->address ||
        (evidence->events[store].value & ~(uint64_t)7) != evidence->events[grow].value)
        return false;
    blame(evidence, CAUSE_NO_HEADER, spot_of(evidence, grow), read->address,
          "grew the heap, but worked out the new block's footer before giving it a header");
    return tell(evidence,
                "Line %u read the old epilogue, whose size is 0, and so the footer went to %s.",
                line_of(evidence, load), AT(evidence->events[store].address));
}

/* What mm_init writes past its own growth is lost when another function makes a block there. */
static bool check_short_start(struct evidence *evidence)
{
    uint32_t start = first_event(evidence, EVENT_GROW, this_call(evidence));
    uint32_t next = start;
    do /* mem_sbrk(0) only asks where the heap ends */
        next = first_event(evidence, EVENT_GROW, (struct span){next + 1, evidence->end});
    while (next && evidence->events[next].value == 0);
    if (evidence->call->stage != STAGE_INIT || !start || !next ||
        evidence->events[next].depth == evidence->events[start].depth)
        return false;
    uintptr_t end = evidence->events[next].address;
    if (!first_access(evidence, EVENT_STORE, end - 1, (struct span){next, evidence->end}))
        return false;
    for (uint32_t i = next; i > start; i--) {
        const struct event *store = &evidence->events[i];
        if (store->kind != EVENT_STORE || store->address - end >= evidence->events[next].value ||
            is_inside(evidence, i, function_of(evidence, next)))
            continue;
        blame(evidence, CAUSE_START_TOO_SMALL, spot_of(evidence, start), store->address,
              "asked for only %" PRIu64 " bytes, but wrote past them",
              evidence->events[start].value);
        return tell(evidence, "Line %u wrote at %s, which then became part of the first block.",
                    line_of(evidence, i), AT(store->address));
    }
    return false;
}

/* The proof is that the trace passes when the word is read as a tag that says "in use". */
bool check_heap_ends(struct evidence *evidence)
{
    enum { USED = 1, PREVIOUS_USED = 2, MAX_TRIED = 3 };
    unsigned tried = 0;
    if (check_short_start(evidence))
        return true;
    for (uint32_t i = evidence->call->first;
         !evidence->layout->inverted_bits && i < evidence->end && tried < MAX_TRIED; i++) {
        const struct event *read = &evidence->events[i];
        if (read->kind != EVENT_LOAD || is_global(read->address))
            continue;
        const char *name = name_unmarked_end(evidence, i);
        bool is_missing = !read->writer && is_start(evidence, find_growth_ending(evidence, i, 3));
        tried += is_missing || name;
        if (is_missing && (passes_with(evidence, i, USED | PREVIOUS_USED) ||
                           passes_with(evidence, i, 2 * read->size | USED)))
            return check_unset_end(evidence, i);
        /* Each growth writes the epilogue anew, so mending it once may only put the failure off. */
        if (name && (find_growth_ending(evidence, i, 1) ? mending_helps(evidence, i, USED)
                                                        : passes_with(evidence, i, USED)))
            return blame_unmarked_end(evidence, i, name);
    }
    return check_old_epilogue(evidence);
}

static bool blame_wrong_word(struct evidence *evidence, uint32_t load)
{
    const struct event *event = &evidence->events[load];
    bool is_outside = event->address < HEAP_START || event->address >= evidence->image.end;
    uint32_t store = find_late_store(evidence, load), origin = load_behind(evidence, load);
    if (check_unset_end(evidence, load) || check_unset_start(evidence, load) ||
        (is_outside && check_stored_value(evidence, origin)))
        return true;
    char *deed = must_format("read %s, and took it for a tag or a link",
                             is_outside      ? "a word outside the heap"
                             : event->writer ? "the program's data"
                                             : "a word that nothing has written");
    blame_access(evidence, CAUSE_WRONG_WORD_READ, load, event->address, deed);
    free(deed);
    tell(evidence, "During %s, line %u read 0x%" PRIx64 " from %s.",
         name_call(evidence, evidence->call).text, line_of(evidence, load), event->value,
         AT(event->address));
    if (block_at(&evidence->before, event->address) || block_at(&evidence->after, event->address))
        tell(evidence, "A block's payload starts there, and its header is the word before.");
    else if (store && !is_outside)
        tell(evidence, "Line %u writes that word, but only afterwards.", line_of(evidence, store));
    else if (origin)
        tell_origin(evidence, origin);
    return true;
}

/*
 * Some files work by the zeros that a new heap starts with, and any other value would break them.
 * Such a word explains an event only if a prologue's tag in its place changes the failure, or
 * further on, if it is more than a link that happens to be NULL.
 */
static bool explains_event(struct evidence *evidence, uint32_t load, uint32_t observed)
{
    const struct event *read = &evidence->events[load];
    if (read->writer || read->value)
        return changes_outcome(evidence, load, UINT64_MAX, observed);
    if (evidence->layout->has_tags &&
        read->address - HEAP_START < evidence->layout->first_header - HEAP_START)
        return is_start(evidence, find_growth_ending(evidence, load, 4)) &&
               mending_helps(evidence, load, 2 * read->size + 1);
    struct experiment_result now =
        run_experiment(evidence->recording, load, UINT64_MAX, true, observed);
    return (now.is_reached || now.fault.kind != FAULT_CRASH || !is_near(now.fault.address, 0)) &&
           changes_outcome(evidence, load, UINT64_MAX, observed);
}

/* Many a sound allocator reads a word before it knows whether it needs it. */
bool check_loads(struct evidence *evidence, uint32_t observed)
{
    unsigned tried = 0;
    for (uint32_t i = evidence->start; i < observed && tried < MAX_EXPERIMENTS; i++) {
        const struct event *load = &evidence->events[i];
        if (!is_unset(evidence, load))
            continue;
        /* Keeping some bits of a word while setting the rest is no use of them. */
        const struct event *next = &evidence->events[i + 1 + (load[1].kind == EVENT_LOCAL)];
        if (i + 2 < evidence->recording->event_count && next->kind == EVENT_STORE &&
            next->address == load->address)
            continue;
        tried++;
        if (!explains_event(evidence, i, observed))
            continue;
        uint32_t end = evidence->end;
        const struct rules *rules = evidence->rules;
        evidence->rules = NULL; /* the harm is proven, so nothing is excused */
        rewind_to(evidence, i);
        bool is_known = check_missing_footer(evidence, i) || check_unset_link(evidence, i);
        rewind_to(evidence, end);
        evidence->rules = rules;
        return is_known || blame_wrong_word(evidence, i);
    }
    return false;
}

/* A footer's place is worked out from its header, so the header must be written first. */
bool check_early_header_reads(struct evidence *evidence)
{
    for (uint32_t i = evidence->start; is_within_reach(evidence, i); i++) {
        const struct event *load = &evidence->events[i];
        uintptr_t payload = load->address + evidence->layout->header_offset;
        if (!is_unset(evidence, load) || !block_at(&evidence->after, payload))
            continue;
        uint32_t store = find_late_store(evidence, i);
        uint32_t next = first_event(evidence, EVENT_STORE, (struct span){i, store});
        if (next && load_behind(evidence, next) == i)
            return blame_wrong_word(evidence, i);
    }
    return false;
}

/* What the first pass found in a global, when it first looked. */
static uint64_t starting_value(const struct evidence *evidence, uint32_t load)
{
    uint32_t first =
        first_access(evidence, EVENT_LOAD, evidence->events[load].address, (struct span){0, load});
    return evidence->events[first].writer ? 0 : evidence->events[first].value;
}

bool check_globals_reset(struct evidence *evidence)
{
    const struct recording *recording = evidence->recording;
    uint32_t init = recording->calls[recording->last_init].first, stale = 0;
    for (uint32_t i = init; recording->last_init > 0 && i <= evidence->bad_event; i++) {
        const struct event *load = &evidence->events[i];
        if (load->kind != EVENT_LOAD || !is_global(load->address) || !load->writer ||
            load->writer > init || load->value == starting_value(evidence, i))
            continue;
        bool is_pointer = load->value - HEAP_START <= recording->heap_end - HEAP_START;
        stale = is_pointer || !stale ? i : stale;
        if (is_pointer)
            break;
    }
    if (!stale)
        return false;
    struct name name = name_field(evidence, evidence->events[stale].address);
    blame(evidence, CAUSE_GLOBAL_NOT_RESET, spot_of_init(evidence), 0, "does not reset %s",
          name.text);
    return tell(evidence,
                "The trace passes once, but the driver calls mm_init again and replays it. "
                "Line %u then read 0x%" PRIx64
                " from %s, which line %u had stored in the pass before.",
                line_of(evidence, stale), evidence->events[stale].value, name.text,
                line_of(evidence, evidence->events[stale].writer));
}
