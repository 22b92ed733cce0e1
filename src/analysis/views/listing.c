/*
 * Lists a heap in the terminal: a row for each block, with its tags and links decoded. A heap with
 * no known layout gets a row for each payload and for each word that the allocator stored.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/layout/recording.h"
#include "analysis/views/views.h"
#include "util/util.h"

/* Beyond this, a heap is not worth listing whole. */
enum { MAX_ROWS = 64 };

static bool is_shown(const struct listing *listing, uintptr_t start, uint64_t bytes)
{
    return start < listing->to && start + bytes > listing->from;
}

static bool is_new(const struct listing *listing, uint32_t writer)
{
    return listing->since && writer > listing->since;
}

/* "+0x28", from the heap's start. */
static struct short_text offset_text(uintptr_t address)
{
    struct short_text text = address_text(address), offset;
    snprintf(offset.text, sizeof offset.text, "%s",
             text.text + (starts_with(text.text, "heap") ? 4 : 0));
    return offset;
}

/* Frees `text`. */
static void print_row(const struct listing *listing, uintptr_t address, uint64_t bytes,
                      bool is_marked, bool is_changed, char *text)
{
    fprintf(listing->out, "%-2s %9s %7" PRIu64 "  ",
            is_marked    ? "=>"
            : is_changed ? " *"
                         : "",
            offset_text(address).text, bytes);
    print_coloured(listing->out, listing->style,
                   is_marked    ? COLOUR_BAD
                   : is_changed ? COLOUR_STRONG
                                : COLOUR_NONE,
                   text);
    fputc('\n', listing->out);
    free(text);
}

/* Pads the text to its column first. */
static void append_writer(char **text, const struct listing *listing, uint32_t writer)
{
    enum { TEXT_START = 22, COLUMN = 39, SHORTEST_NAME = 8 };
    const struct recording *recording = listing->image->recording;
    int columns = text_columns(*text);
    if (!is_write(&recording->events[writer]))
        return;
    struct place place =
        outside_accessors(listing->source, recording, recording->events[writer].site);
    append(text, "%*s %u", columns < COLUMN ? COLUMN - columns : 0, "", place.line);
    int room = REPORT_COLUMNS - TEXT_START - text_columns(*text) - 1;
    if (text_columns(place.function) <= room)
        append(text, " %s", place.function);
    else if (room >= SHORTEST_NAME)
        append(text, " %.*s...", room - 3, place.function);
}

static void append_link(char **text, const struct listing *listing, const struct heap_block *block,
                        unsigned link)
{
    const struct heap_layout *layout = listing->layout;
    uintptr_t target = link_target(&layout->links[link], block->links[link].value, block->payload);
    const char *name = layout->link_count > 1 && !layout->is_doubly_linked ? "link"
                       : link == LINK_NEXT                                 ? "next"
                                                                           : "prev";
    char *global = is_global(target) ? name_word(listing->source, target) : NULL;
    append(text, " %s->%s", name,
           !block->links[link].is_set ? "?"
           : global                   ? global
                                      : offset_text(target).text);
    free(global);
}

static bool is_block_changed(const struct listing *listing, const struct heap_block *block)
{
    return is_new(listing, block->header.writer) || is_new(listing, block->footer.writer) ||
           is_new(listing, block->links[0].writer) || is_new(listing, block->links[1].writer);
}

static void print_block(const struct listing *listing, const struct decoded_heap *heap,
                        const struct heap_block *block)
{
    const struct heap_layout *layout = listing->layout;
    const struct request *requests = listing->image->recording->trace->requests;
    bool is_marked = listing->marked - block->header.address < block->bytes;
    enum heap_field field = field_at(layout, heap, listing->marked);
    char *text = must_format("%-6s", block->is_used ? "used" : "free");
    if (block->request != NO_BLOCK)
        append(&text, " block %" PRIu64 " (%" PRIu64 " B)", requests[block->request].id,
               requests[block->request].size);
    for (unsigned link = 0; link < layout->link_count; link++)
        if (block->links[link].address)
            append_link(&text, listing, block, link);
    if (layout->previous_used_bit && !block->says_previous_used)
        append(&text, " [after free]");
    append_writer(&text, listing, block->header.writer);
    print_row(listing, block->payload, block->bytes, is_marked, is_block_changed(listing, block),
              text);

    if (block->footer.address && block->bytes >= room_for_links(layout) &&
        (!block->footer.is_set || size_in(layout, block->header.value ^ block->footer.value)))
        fprintf(listing->out,
                block->footer.is_set ? "%22sits footer says %" PRIu64 " bytes\n"
                                     : "%22sit has no footer\n",
                "", size_in(layout, block->footer.value));
    if (is_marked)
        fprintf(listing->out, "%22sthe bad word is at %s%s%s\n", "",
                offset_text(listing->marked).text, field ? ", " : "",
                field ? field_name(field) : "");
}

static void print_end(const struct listing *listing, const struct decoded_heap *heap)
{
    const struct heap_layout *layout = listing->layout;
    uint64_t left = heap->stop.address < heap->end ? heap->end - heap->stop.address : 0;
    bool is_marked = listing->marked - heap->stop.address < layout->tag_bytes;
    char *text = NULL;
    if (!heap->is_whole && heap->stop.is_set)
        append(&text, "the walk stops at the header 0x%" PRIx64, heap->stop.value);
    else if (!heap->is_whole)
        append(&text, "the walk stops: there is no header");
    else if (layout->has_epilogue && heap->stop.is_set)
        append(&text, "epilogue");
    else
        return;
    append_writer(&text, listing, heap->stop.writer);
    print_row(listing, heap->stop.address + layout->header_offset, heap->is_whole ? 0 : left,
              is_marked, is_new(listing, heap->stop.writer), text);
}

static void print_root(const struct listing *listing, const struct decoded_heap *heap,
                       struct heap_root root)
{
    char *name = name_word(listing->source, root.word.address);
    fprintf(listing->out, "%-2s ",
            root.word.address == listing->marked ? "=>"
            : is_new(listing, root.word.writer)  ? " *"
                                                 : "");
    print_text(listing->out, name);
    fprintf(listing->out, " -> %s%s\n", offset_text(root.target).text,
            block_at(heap, root.target) ? "" : ", where no block starts");
    free(name);
}

/* A stale pointer is no root once the header that it led to has been written over. */
static void print_roots(const struct listing *listing, const struct decoded_heap *heap)
{
    const struct image *image = listing->image;
    for (size_t i = 0; i < heap->root_count; i++)
        print_root(listing, heap, heap->roots[i]);
    for (size_t i = 0; i < image->global_count; i++) {
        struct heap_word word = stored_word_at(image, image->global_words[i]);
        if (block_around(heap, (uintptr_t)word.value) &&
            field_at(listing->layout, heap, word.address) != FIELD_ROOT)
            print_root(listing, heap, (struct heap_root){word, (uintptr_t)word.value});
    }
}

/* Of a large heap, a story shows the blocks that changed, and their neighbours. */
static bool is_block_shown(const struct listing *listing, const struct decoded_heap *heap,
                           size_t index)
{
    enum { MAX_SHOWN_WHOLE = 12 };
    const struct heap_block *block = &heap->blocks[index];
    if (!listing->since || heap->block_count <= MAX_SHOWN_WHOLE)
        return is_shown(listing, block->header.address, block->bytes);
    return is_block_changed(listing, block) ||
           (index > 0 && is_block_changed(listing, block - 1)) ||
           (index + 1 < heap->block_count && is_block_changed(listing, block + 1)) ||
           listing->marked - block->header.address < block->bytes;
}

static void print_payload(const struct listing *listing, uint32_t block, uintptr_t address,
                          const char *remark)
{
    const struct request *request = &listing->image->recording->trace->requests[block];
    print_row(listing, address, request->size, *remark, false,
              must_format("payload of block %" PRIu64 ", from trace line %u%s", request->id,
                          request->line, remark));
}

static void print_blocks(const struct listing *listing, const struct decoded_heap *heap)
{
    const struct image *image = listing->image;
    size_t left_out = 0;
    for (size_t i = 0; i <= heap->block_count; i++) {
        if (i < heap->block_count && !is_block_shown(listing, heap, i)) {
            left_out++;
            continue;
        }
        if (left_out > 0)
            fprintf(listing->out, "%12s %zu more block%s\n", "...", left_out, plural(left_out));
        left_out = 0;
        if (i < heap->block_count)
            print_block(listing, heap, &heap->blocks[i]);
    }
    print_end(listing, heap);
    for (uint32_t i = 0, shown = 0; i < image->live_count && shown < MAX_ROWS / 8; i++) {
        if (block_at(heap, image->payloads[image->live[i]]))
            continue;
        print_payload(listing, image->live[i], image->payloads[image->live[i]],
                      ", not on the walk");
        shown++;
    }
    print_roots(listing, heap);
}

/* A payload, or a run of equal words from one line. */
struct item {
    uintptr_t address;
    uint64_t bytes;
    uint32_t event; /* a write; 0 for a payload */
    uint32_t block;
};

static int by_address(const void *a, const void *b)
{
    const struct item *x = a, *y = b;
    return x->address != y->address ? (x->address > y->address) - (x->address < y->address)
                                    : (x->event > y->event) - (x->event < y->event);
}

static bool continues(const struct event *events, struct item run, struct item next)
{
    return run.event && next.event && run.address + run.bytes == next.address &&
           events[run.event].site == events[next.event].site &&
           events[run.event].value == events[next.event].value;
}

/* The caller frees them. */
static struct item *find_items(const struct listing *listing, size_t *count)
{
    const struct image *image = listing->image;
    const struct event *events = image->recording->events;
    struct item *items = make_room(NULL, 0, sizeof *items);
    size_t found = 0;
    for (uint32_t i = 0; i < image->live_count + image->next - listing->since; i++) {
        uint32_t block = i < image->live_count ? image->live[i] : NO_BLOCK;
        uint32_t event = i < image->live_count ? 0 : i - image->live_count + listing->since;
        struct item item = {event ? events[event].address : 0, events[event].size, event, block};
        if (block != NO_BLOCK)
            item = (struct item){image->payloads[block],
                                 image->recording->trace->requests[block].size, 0, block};
        else if ((events[event].kind != EVENT_STORE && events[event].kind != EVENT_FILL) ||
                 writer_at(image, item.address) != event)
            continue;
        if (item.address < HEAP_START || !is_shown(listing, item.address, item.bytes))
            continue;
        items[found++] = item;
        items = make_room(items, found, sizeof *items);
    }
    qsort(items, found, sizeof *items, by_address);
    *count = 0;
    for (size_t i = 0; i < found; i++) {
        if (*count > 0 && continues(events, items[*count - 1], items[i]))
            items[*count - 1].bytes += items[i].bytes;
        else
            items[(*count)++] = items[i];
    }
    return items;
}

static void print_words(const struct listing *listing, struct item item)
{
    const struct event *store = &listing->image->recording->events[item.event];
    bool is_marked = listing->marked + WORD_BYTES - 1 - item.address < item.bytes + WORD_BYTES - 1;
    char *text =
        store->kind == EVENT_FILL ? must_copy("filled") : must_format("0x%" PRIx64, store->value);
    if (item.bytes > store->size)
        append(&text, " x%" PRIu64, item.bytes / store->size);
    if (is_marked)
        append(&text, ", the bad word");
    if (store->is_in_payload || item.address >= listing->image->end)
        append(&text, store->is_in_payload ? ", inside a payload" : ", past the break");
    append_writer(&text, listing, item.event);
    print_row(listing, item.address, item.bytes, is_marked, is_new(listing, item.event), text);
}

/* A block that the driver refused is not live, and may lie anywhere. */
static void print_refused(const struct listing *listing)
{
    const struct recording *recording = listing->image->recording;
    const struct fault *fault = &recording->fault;
    if (fault->kind != FAULT_OVERLAP || fault->block == NO_BLOCK || fault->request == NO_BLOCK ||
        listing->image->next < recording->event_count)
        return;
    char *remark =
        must_format(", overlaps block %" PRIu64, recording->trace->requests[fault->block].id);
    print_payload(listing, fault->request, fault->address, remark);
    free(remark);
}

static void print_heading(const struct listing *listing)
{
    fprintf(listing->out, "%12s %7s  %-39s %s\n", "at", "bytes", "what",
            listing->layout->has_tags ? "header from line" : "from line");
}

bool print_listing(const struct listing *listing, bool with_heading)
{
    struct decoded_heap heap = decode_heap(listing->layout, listing->image);
    size_t count = 0;
    struct item *items = listing->layout->has_tags ? NULL : find_items(listing, &count);
    for (size_t i = 0; i < heap.block_count; i++)
        count += is_block_shown(listing, &heap, i);

    if (count <= MAX_ROWS && with_heading)
        print_heading(listing);
    if (count <= MAX_ROWS && !items)
        print_blocks(listing, &heap);
    for (size_t i = 0; count <= MAX_ROWS && items && i < count; i++) {
        if (items[i].event)
            print_words(listing, items[i]);
        else
            print_payload(listing, items[i].block, items[i].address, "");
    }
    if (count <= MAX_ROWS)
        print_refused(listing);
    free(items);
    decoded_heap_free(&heap);
    return count <= MAX_ROWS;
}
