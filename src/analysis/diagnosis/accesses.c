/*
 * Mistakes that the loads and stores of one call show: a word that was never set, a pointer that
 * was cut, or a value that cannot be right.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/diagnosis/diagnosis.h"

/* Each costs a replay. */
enum { MAX_EXPERIMENTS = 12 };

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
    /* A tag that lands on a link has the right width, and the wrong place. */
    if (acts_as(evidence, spot_of(evidence, load), ROLE_LIST | ROLE_UNLINK) &&
        evidence->layout->link_count > 0 && evidence->layout->links[0].width == source->size &&
        evidence->layout->tag_bytes == store->size &&
        !acts_as(evidence, spot_of(evidence, source->writer), ROLE_LIST | ROLE_UNLINK))
        return false;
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

/* What a list's own function has stored is a link, even if no layout says so. */
static bool reads_link(struct evidence *evidence, const struct event *read)
{
    const struct heap_block *block = block_around(&evidence->before, read->address);
    if (block && block->listed_by)
        return read->address == block->links[0].address || read->address == block->links[1].address;
    return evidence->events[read->writer].kind == EVENT_STORE &&
           acts_as(evidence, spot_of(evidence, read->writer), ROLE_LIST | ROLE_UNLINK) &&
           !last_header_store(evidence, span_of(evidence, spot_of(evidence, read->writer)));
}

bool check_stored_value(struct evidence *evidence, uint32_t load)
{
    const struct event *read = &evidence->events[load], *store = &evidence->events[read->writer];
    uint64_t heap_bytes = evidence->image.end - HEAP_START;
    if (load && is_global(read->address))
        return check_stored_pointer(evidence, load);
    if (load && (check_early_footer(evidence, load) ||
                 (reads_link(evidence, read) && check_stored_pointer(evidence, load))))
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

static bool blame_wrong_word(struct evidence *evidence, uint32_t load)
{
    const struct event *event = &evidence->events[load];
    bool is_outside = event->address < HEAP_START || event->address >= evidence->image.end;
    uint32_t store = find_late_store(evidence, load), origin = load_behind(evidence, load);
    if (check_unset_edge(evidence, load) || (is_outside && check_stored_value(evidence, origin)))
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
        return is_before_first_block(evidence, load) &&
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
