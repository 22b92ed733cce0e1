/*
 * What mm_init and each growth must set up: the globals, the heads of lists, the prologue and the
 * epilogue. These checks go by the growths, since a layout is seldom learned when they fail.
 */
#include <inttypes.h>

#include "analysis/diagnosis/diagnosis.h"

enum { USED = 1, PREVIOUS_USED = 2 };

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

bool is_before_first_block(const struct evidence *evidence, uint32_t load)
{
    return is_start(evidence, find_growth_ending(evidence, load, 4));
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

bool check_unset_edge(struct evidence *evidence, uint32_t load)
{
    return check_unset_end(evidence, load) || check_unset_start(evidence, load);
}

static bool may_be_unmarked_end(const struct event *read)
{
    return !(read->value & USED) && read->value <= LARGEST_PROLOGUE;
}

/* "prologue" or "epilogue", if that load reads such a tag, and it does not say "in use". */
static const char *name_unmarked_end(const struct evidence *evidence, uint32_t load)
{
    const struct event *read = &evidence->events[load], *store = &evidence->events[read->writer];
    if (!may_be_unmarked_end(read) || store->kind != EVENT_STORE || store->address != read->address)
        return NULL;
    uint32_t top = find_growth_ending(evidence, load, 1);
    if (top && store->writer > top && evidence->events[store->writer].value & 1)
        return NULL;
    if (top && read->value < 8)
        return last_event(evidence, EVENT_GROW, (struct span){top + 1, load}) ? NULL : "epilogue";
    uint32_t start = find_growth_ending(evidence, load, 3);
    bool is_original = read->writer > start &&
                       !last_event(evidence, EVENT_GROW, (struct span){start + 1, read->writer});
    /* Some files start with a small free block, which comes after the prologue. */
    uint32_t before = last_access(evidence, EVENT_STORE, read->address - (uintptr_t)read->value,
                                  (struct span){start, load});
    bool is_block = read->value > 2 * read->size && evidence->events[before].value & USED && before;
    return is_original && is_start(evidence, start) && !top && !is_block ? "prologue" : NULL;
}

/* Whether the trace passes if that load finds another value. */
static bool passes_with(const struct evidence *evidence, uint32_t load, uint64_t value)
{
    uint64_t flipped = evidence->events[load].value ^ value;
    return run_experiment(evidence->recording, load, flipped, true, 0).fault.kind == FAULT_NONE;
}

static bool tell_value_read(struct evidence *evidence, uint32_t load)
{
    const struct event *read = &evidence->events[load];
    return tell(evidence, "During %s, line %u in %s read 0x%" PRIx64 " from it, at %s.",
                name_call(evidence, evidence->call).text, line_of(evidence, load),
                function_of(evidence, load), read->value, AT(read->address));
}

static bool blame_unmarked_end(struct evidence *evidence, uint32_t load, const char *name)
{
    const struct event *read = &evidence->events[load];
    blame(evidence, CAUSE_START_UNSET, spot_of(evidence, read->writer), read->address,
          "did not mark the %s as in use", name);
    return tell_value_read(evidence, load);
}

/* The distance to the epilogue from the nearest word that could be the prologue's header; or 0. */
static uint64_t measure_prologue(const struct evidence *evidence, uintptr_t epilogue,
                                 uint64_t width, struct span init)
{
    for (uint64_t size = 2 * width; size <= LARGEST_PROLOGUE; size += width) {
        uint32_t store = last_access(evidence, EVENT_STORE, epilogue - (uintptr_t)size, init);
        uint64_t tag = evidence->events[store].value;
        if (store && tag & USED && tag < 2 * LARGEST_PROLOGUE)
            return size;
    }
    return 0;
}

/* Whether it is the first to read a word of mm_init's that could be a tag which says "in use". */
static bool is_first_look_at_start(const struct evidence *evidence, uint32_t load)
{
    const struct event *read = &evidence->events[load];
    return read->value & USED && read->writer &&
           call_of(evidence->recording, read->writer)->stage == STAGE_INIT &&
           !first_access(evidence, EVENT_LOAD, read->address, (struct span){read->writer, load});
}

/* A prologue or an epilogue may be marked as in use, and yet have a wrong size or a wrong flag. */
static bool check_start_tag(struct evidence *evidence, uint32_t load)
{
    const struct event *read = &evidence->events[load];
    if (!is_first_look_at_start(evidence, load))
        return false;
    uint32_t start = find_growth_ending(evidence, load, 1 + LARGEST_PROLOGUE / WORD_BYTES);
    struct span init = {
        start, first_event(evidence, EVENT_GROW, (struct span){start + 1, evidence->bad_event})};
    if (!is_start(evidence, start) || read->writer > init.end)
        return false;
    const struct event *grow = &evidence->events[start];
    uintptr_t epilogue = grow->address + (uintptr_t)(grow->value - read->size);
    uint64_t size = measure_prologue(evidence, epilogue, read->size, init),
             gap = epilogue - read->address;
    struct spot spot = spot_of(evidence, read->writer);
    if (gap == 0 && read->value == USED && passes_with(evidence, load, USED | PREVIOUS_USED))
        blame(evidence, CAUSE_PREVIOUS_BIT, spot, read->address,
              "wrote an epilogue which says that the prologue before it is free");
    else if (size && (gap == size || gap == read->size) && (read->value & ~(uint64_t)7) != size &&
             passes_with(evidence, load, size | (read->value & (USED | PREVIOUS_USED))))
        blame(evidence, CAUSE_WRONG_SIZE, spot, read->address,
              "put the wrong size in the %s of the prologue, which takes %" PRIu64 " bytes",
              gap == size ? "header" : "footer", size);
    return tell_value_read(evidence, load);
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
    /* Each word that is examined costs a search of the log, and an endless loop reads many. */
    enum { MAX_EXAMINED = 200, MAX_TRIED = 3 };
    unsigned examined = 0, tried = 0;
    if (check_short_start(evidence))
        return true;
    for (uint32_t i = evidence->call->first;
         !evidence->layout->inverted_bits && i < evidence->end && tried < MAX_TRIED; i++) {
        const struct event *read = &evidence->events[i];
        if (read->kind != EVENT_LOAD || is_global(read->address))
            continue;
        if (check_start_tag(evidence, i))
            return true;
        if ((read->writer && !may_be_unmarked_end(read)) || ++examined > MAX_EXAMINED)
            continue;
        const char *name = name_unmarked_end(evidence, i);
        bool is_missing = !read->writer && is_start(evidence, find_growth_ending(evidence, i, 3));
        tried += is_missing || name;
        if (is_missing && (passes_with(evidence, i, USED | PREVIOUS_USED) ||
                           passes_with(evidence, i, 2 * read->size | USED) ||
                           passes_with(evidence, i, 4 * read->size | USED)))
            return check_unset_end(evidence, i);
        /* Each growth writes the epilogue anew, so mending it once may only put the failure off. */
        if (name &&
            (find_growth_ending(evidence, i, 1) ? mending_helps(evidence, i, USED)
                                                : passes_with(evidence, i, read->value | USED)))
            return blame_unmarked_end(evidence, i, name);
    }
    return check_old_epilogue(evidence);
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
