/*
 * Reads an image of the heap by a layout: walks its blocks, finds its roots and follows its lists.
 * The heap may be broken in any way.
 */
#include <stdlib.h>

#include "analysis/layout/recording.h"
#include "util/util.h"

/* Of the heap below the first block. */
enum { MAX_TABLE_BYTES = 1 << 14 };

uintptr_t link_target(const struct link_format *format, uint64_t value, uintptr_t holder)
{
    if (value == format->none || (value == 0 && format->base < HEAP_START / 2))
        return 0;
    if (format->is_relative && format->width == sizeof(int32_t))
        value = (uint64_t)(int32_t)value;
    return (uintptr_t)((format->is_relative ? holder : 0) + format->base + value * format->scale);
}

uint64_t room_for_links(const struct heap_layout *layout)
{
    int end = 0;
    for (unsigned i = 0; i < layout->link_count; i++)
        if (layout->links[i].offset + (int)layout->links[i].width > end)
            end = layout->links[i].offset + (int)layout->links[i].width;
    return layout->header_offset + (unsigned)end + (layout->footers ? layout->footer_offset : 0);
}

static bool leads_on(const struct heap_layout *layout, const struct image *image,
                     struct heap_word header)
{
    uint64_t size = size_in(layout, header.value);
    return header.is_set && size > 0 && header.address < image->end &&
           size <= image->end - header.address &&
           size + layout->size_bias <= image->end - header.address;
}

bool has_header(const struct heap_layout *layout, const struct image *image, uintptr_t payload)
{
    struct heap_word header = stored_word_at(image, payload - layout->header_offset);
    return header.address >= layout->first_header && leads_on(layout, image, header);
}

static struct heap_block read_block(const struct heap_layout *layout, const struct image *image,
                                    struct heap_word header)
{
    struct heap_block block = {
        .payload = header.address + layout->header_offset,
        .bytes = size_in(layout, header.value) + layout->size_bias,
        .is_used = says_used(layout, header.value),
        .says_previous_used = says_previous_used(layout, header.value),
        .request = NO_BLOCK,
        .header = header,
    };
    if (layout->footers == FOOTERS_ON_ALL || (layout->footers && !block.is_used))
        block.footer =
            word_at(image, header.address + (uintptr_t)block.bytes - layout->footer_offset,
                    layout->tag_bytes);
    for (unsigned i = 0; i < layout->link_count && !block.is_used; i++) {
        const struct link_format *format = &layout->links[i];
        /* Some allocators keep their smallest blocks on a list with fewer links. */
        if ((int64_t)layout->header_offset + format->offset + format->width > (int64_t)block.bytes)
            continue;
        block.links[i] = word_at(image, block.payload + (uintptr_t)format->offset, format->width);
        uintptr_t target = link_target(format, block.links[i].value, block.payload);
        if (block.links[i].is_set && target > layout->first_header &&
            target + layout->end_bytes < image->end + layout->header_offset)
            block.targets[i] = target;
    }
    return block;
}

static void walk(const struct heap_layout *layout, const struct image *image,
                 struct decoded_heap *heap)
{
    heap->stop = word_at(image, layout->first_header, layout->tag_bytes);
    while (leads_on(layout, image, heap->stop) &&
           heap->stop.address + layout->end_bytes != image->end) {
        struct heap_block block = read_block(layout, image, heap->stop);
        heap->blocks = make_room(heap->blocks, heap->block_count, sizeof block);
        heap->blocks[heap->block_count++] = block;
        heap->stop =
            word_at(image, block.header.address + (uintptr_t)block.bytes, layout->tag_bytes);
    }
    /* Until the first block is made, the heap may hold anything. */
    bool is_empty = heap->block_count == 0 && image->end <= heap->stop.address + layout->end_bytes;
    bool is_at_end = heap->stop.address + layout->end_bytes == image->end;
    heap->is_whole =
        !layout->has_end || is_empty || (is_at_end && (heap->stop.is_set || !layout->has_epilogue));
}

static struct heap_block *find_around(const struct decoded_heap *heap, uintptr_t address)
{
    for (size_t low = 0, high = heap->block_count; low < high;) {
        struct heap_block *block = &heap->blocks[low + (high - low) / 2];
        if (address < block->header.address)
            high = (size_t)(block - heap->blocks);
        else if (address - block->header.address >= block->bytes)
            low = (size_t)(block - heap->blocks) + 1;
        else
            return block;
    }
    return NULL;
}

static struct heap_block *find_at(const struct decoded_heap *heap, uintptr_t payload)
{
    struct heap_block *block = find_around(heap, payload - 1);
    return block && block->payload == payload ? block : NULL;
}

const struct heap_block *block_around(const struct decoded_heap *heap, uintptr_t address)
{
    return find_around(heap, address);
}

const struct heap_block *block_at(const struct decoded_heap *heap, uintptr_t payload)
{
    return find_at(heap, payload);
}

/* A root need not be in the links' format: it is often a pointer where they are offsets. */
static void add_root(const struct heap_layout *layout, const struct image *image,
                     struct decoded_heap *heap, uintptr_t address)
{
    struct heap_word word = stored_word_at(image, address);
    const struct link_format *link = &layout->links[LINK_NEXT];
    uint64_t width = image->recording->events[word.writer].size;
    bool is_pointer = word.is_set && width == sizeof(void *);
    bool is_link = word.is_set && layout->link_count > 0 && width == link->width;
    uintptr_t targets[] = {
        is_link ? link_target(link, word.value, address) : 0,
        is_pointer ? (uintptr_t)word.value : 0,
        is_pointer ? (uintptr_t)word.value + layout->header_offset : 0,
    };
    uintptr_t target = 0;
    for (size_t i = 0; i < COUNT_OF(targets) && !target; i++)
        target = block_at(heap, targets[i]) ? targets[i] : 0;
    /* A counter could pass for an offset, unless it leads to a block. */
    for (size_t i = !is_pointer; i < COUNT_OF(targets) && !target; i++)
        target = has_header(layout, image, targets[i]) ? targets[i] : 0;
    if (target) {
        heap->roots = make_room(heap->roots, heap->root_count, sizeof *heap->roots);
        heap->roots[heap->root_count++] = (struct heap_root){word, target};
    }
}

/* A tree is followed down both of its links. The second is left to a later round. */
static bool follow(struct decoded_heap *heap, uintptr_t from, uintptr_t target)
{
    bool has_found = false;
    for (struct heap_block *block;
         (block = find_at(heap, target)) && !block->is_used && !block->listed_by;
         has_found = true) {
        block->listed_by = from;
        from = block->links[LINK_NEXT].address;
        target = block->targets[LINK_NEXT];
    }
    return has_found;
}

static bool is_one_of(const uintptr_t globals[MAX_LANDMARKS], uintptr_t address)
{
    for (size_t i = 0; i < MAX_LANDMARKS; i++)
        if (globals[i] == address)
            return true;
    return false;
}

bool is_landmark(const struct heap_layout *layout, uintptr_t address)
{
    return is_one_of(layout->landmarks, address);
}

bool is_cursor(const struct heap_layout *layout, uintptr_t address)
{
    return is_one_of(layout->cursors, address);
}

static void follow_lists(const struct heap_layout *layout, struct decoded_heap *heap)
{
    /* Heads first, so that a root which is a list's tail or a rover is not taken for one. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < heap->root_count; i++) {
            const struct heap_block *block = block_at(heap, heap->roots[i].target);
            uintptr_t root = heap->roots[i].word.address;
            if (block && !is_landmark(layout, root) &&
                (round > 0 || !(block->targets[LINK_PREVIOUS] || is_cursor(layout, root))))
                follow(heap, root, block->payload);
        }
    }
    for (bool has_found = !layout->is_doubly_linked; has_found;) {
        has_found = false;
        for (const struct heap_block *block = heap->blocks;
             block < heap->blocks + heap->block_count; block++)
            if (block->listed_by)
                has_found |= follow(heap, block->links[1].address, block->targets[1]);
    }
}

struct decoded_heap decode_heap(const struct heap_layout *layout, const struct image *image)
{
    struct decoded_heap heap = {.end = image->end, .is_whole = true};
    if (!layout->has_tags)
        return heap;
    walk(layout, image, &heap);
    for (uint32_t i = 0; i < image->live_count; i++) {
        struct heap_block *block = find_at(&heap, image->payloads[image->live[i]]);
        if (block)
            block->request = image->live[i];
    }
    for (size_t i = 0; i < image->global_count; i++)
        add_root(layout, image, &heap, image->global_words[i]);
    for (uintptr_t word = HEAP_START;
         word < layout->first_header && word < HEAP_START + MAX_TABLE_BYTES; word += WORD_BYTES)
        add_root(layout, image, &heap, word);
    if (layout->link_count > 0)
        follow_lists(layout, &heap);
    return heap;
}

void decoded_heap_free(struct decoded_heap *heap)
{
    free(heap->blocks);
    free(heap->roots);
    *heap = (struct decoded_heap){0};
}

void visit_heaps(struct run *run, const struct heap_layout *layout, const struct trace *trace,
                 uint32_t count, heap_visitor *visit, void *context)
{
    struct replay replay = usual_replay(run, 2);
    struct trace prefix = *trace;
    replay.options.omits_details = true;
    prefix.count = count;

    struct recording recording = record(&replay, &prefix);
    struct image image = image_open(&recording);
    for (uint32_t i = 0; i < recording.call_count && recording.calls[i].has_returned; i++) {
        image_advance(&image, recording.calls[i].end);
        struct decoded_heap heap = decode_heap(layout, &image);
        visit(&heap, i, context);
        decoded_heap_free(&heap);
    }
    image_close(&image);
    recording_free(&recording);
}

static bool holds(struct heap_word word, unsigned width, uintptr_t address)
{
    return word.address && address - word.address < width;
}

enum heap_field field_at(const struct heap_layout *layout, const struct decoded_heap *heap,
                         uintptr_t address)
{
    const struct heap_block *block = block_around(heap, address);
    for (size_t i = 0; i < heap->root_count; i++)
        if (holds(heap->roots[i].word, WORD_BYTES, address))
            return FIELD_ROOT;
    if (!block)
        return layout->has_epilogue && heap->is_whole &&
                       holds(heap->stop, layout->tag_bytes, address)
                   ? FIELD_EPILOGUE
                   : FIELD_UNKNOWN;
    if (holds(block->header, layout->tag_bytes, address))
        return FIELD_HEADER;
    for (unsigned i = 0; i < layout->link_count; i++)
        if (holds(block->links[i], layout->links[i].width, address))
            return layout->link_count > 1 && !layout->is_doubly_linked ? FIELD_OTHER_LINK
                   : i == LINK_NEXT                                    ? FIELD_NEXT_LINK
                                                                       : FIELD_PREVIOUS_LINK;
    return holds(block->footer, layout->tag_bytes, address) ? FIELD_FOOTER : FIELD_UNKNOWN;
}

const char *field_name(enum heap_field field)
{
    static const char *const names[] = {
        [FIELD_UNKNOWN] = "a word",
        [FIELD_HEADER] = "the header",
        [FIELD_FOOTER] = "the footer",
        [FIELD_NEXT_LINK] = "the next link",
        [FIELD_PREVIOUS_LINK] = "the previous link",
        [FIELD_OTHER_LINK] = "a link",
        [FIELD_ROOT] = "the start of a list",
        [FIELD_EPILOGUE] = "the epilogue",
    };
    return names[field];
}

void print_layout(FILE *out, const struct heap_layout *layout)
{
    static const char *const footers[] = {
        [FOOTERS_NONE] = "no footers",
        [FOOTERS_ON_FREE] = "footers on free blocks",
        [FOOTERS_ON_ALL] = "footers on all blocks",
    };
    if (!layout->has_tags) {
        fputs("No headers were recognized, so the heap is not read as blocks.\n", out);
        return;
    }
    fprintf(out, "Layout: %u-byte headers, %s%s, %s.\n", layout->tag_bytes,
            footers[layout->footers], layout->previous_used_bit ? ", a previous-block bit" : "",
            layout->link_count == 0   ? "no links"
            : layout->link_count == 1 ? "one link"
                                      : "two links");
}
