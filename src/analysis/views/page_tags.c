/*
 * The decoded tags and links of a small heap after each request, as JSON for page/tags.js.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/views/views.h"
#include "util/util.h"

/* A reader can follow this many blocks, and each request costs a walk of the heap. */
enum { MAX_DECODED_BLOCKS = 40, MAX_DECODED_REQUESTS = 1000 };

struct tag_writer {
    struct json json;
    const struct timeline_input *input;
    struct source *source;
    size_t max_bytes;
    struct heap_block previous[MAX_DECODED_BLOCKS]; /* of the heap that was written last */
    size_t previous_count;
};

static void write_word(struct json *json, const char *key, struct heap_word word)
{
    char value[sizeof "0x" + 2 * sizeof word.value];
    snprintf(value, sizeof value, "%#" PRIx64, word.value);
    json_open_object(json, key);
    json_count(json, "offset", word.address - HEAP_START);
    json_string(json, "value", word.is_set ? value : NULL);
    json_close_object(json);
}

/* A link may lead to a sentinel, or to where a block once was, as well as to a block. */
static void write_links(struct json *json, const struct timeline_input *input,
                        const struct heap_block *block)
{
    json_open_array(json, "links");
    for (size_t i = 0; i < MAX_LINKS && block->links[i].address; i++) {
        json_open_object(json, NULL);
        write_word(json, "word", block->links[i]);
        uintptr_t target =
            link_target(&input->layout->links[i], block->links[i].value, block->payload);
        if (block->links[i].is_set && target - HEAP_START < input->layout_log.heap_bytes)
            json_count(json, "target", target - HEAP_START);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_block(struct json *json, const struct timeline_input *input,
                        const struct heap_block *block)
{
    json_open_object(json, NULL);
    json_count(json, "offset", block->payload - HEAP_START);
    json_count(json, "bytes", block->bytes);
    json_bool(json, "used", block->is_used);
    json_bool(json, "previousUsed", block->says_previous_used);
    if (block->request != NO_BLOCK) {
        /* As text, since an id may be too large for a number in JavaScript. */
        char *id = must_format("%" PRIu64, input->layout_log.trace->requests[block->request].id);
        json_string(json, "id", id);
        free(id);
    }
    write_word(json, "header", block->header);
    if (block->footer.address)
        write_word(json, "footer", block->footer);
    write_links(json, input, block);
    json_close_object(json);
}

static bool is_same_word(struct heap_word a, struct heap_word b)
{
    return a.address == b.address && a.value == b.value && a.is_set == b.is_set;
}

static bool is_same_block(const struct heap_block *a, const struct heap_block *b)
{
    bool is_same = a->request == b->request && is_same_word(a->header, b->header) &&
                   is_same_word(a->footer, b->footer);
    for (size_t i = 0; i < MAX_LINKS; i++)
        is_same = is_same && is_same_word(a->links[i], b->links[i]);
    return is_same;
}

/* A block that has not changed is written as its index in the heap before. */
static void write_blocks(struct tag_writer *writer, const struct decoded_heap *heap)
{
    json_open_array(&writer->json, "blocks");
    for (size_t i = 0; i < heap->block_count; i++) {
        size_t same = 0;
        while (same < writer->previous_count &&
               !is_same_block(&writer->previous[same], &heap->blocks[i]))
            same++;
        if (same < writer->previous_count)
            json_count(&writer->json, NULL, same);
        else
            write_block(&writer->json, writer->input, &heap->blocks[i]);
    }
    json_close_array(&writer->json);
    for (size_t i = 0; i < heap->block_count; i++)
        writer->previous[i] = heap->blocks[i];
    writer->previous_count = heap->block_count;
}

static void write_roots(struct tag_writer *writer, const struct decoded_heap *heap)
{
    json_open_array(&writer->json, "roots");
    for (size_t i = 0; i < heap->root_count; i++) {
        char *name = name_word(writer->source, heap->roots[i].word.address);
        json_open_object(&writer->json, NULL);
        json_string(&writer->json, "name", name);
        json_count(&writer->json, "target", heap->roots[i].target - HEAP_START);
        json_close_object(&writer->json);
        free(name);
    }
    json_close_array(&writer->json);
}

/* The heaps come from another build, which an allocator with a bug may not repeat exactly. */
static bool matches_log(const struct layout_log *layout_log, const struct decoded_heap *heap,
                        uint32_t served)
{
    bool matches = heap->end - HEAP_START == layout_log->growth[served];
    for (size_t i = 0; i < heap->block_count; i++) {
        const struct heap_block *block = &heap->blocks[i];
        if (block->request != NO_BLOCK)
            matches = matches && layout_log->layout[block->request] == block->payload;
    }
    return matches;
}

static void add_heap(const struct decoded_heap *heap, uint32_t served, void *context)
{
    struct tag_writer *writer = context;
    struct json *json = &writer->json;
    if (!matches_log(&writer->input->layout_log, heap, served))
        return;
    for (size_t i = 0; i < heap->block_count; i++)
        if (served > 0 && heap->blocks[i].request == served - 1)
            writer->input->block_bytes[served - 1] = heap->blocks[i].bytes;
    if (heap->block_count > MAX_DECODED_BLOCKS || (size_t)ftell(json->out) > writer->max_bytes)
        return;

    json_open_object(json, NULL);
    json_count(json, "served", served);
    write_blocks(writer, heap);
    write_roots(writer, heap);
    json_bool(json, "whole", heap->is_whole);
    if (!heap->is_whole || (writer->input->layout->has_epilogue && heap->stop.is_set))
        write_word(json, "stop", heap->stop);
    json_close_object(json);
}

char *decode_tags(struct run *run, struct source *source, struct timeline_input *input,
                  size_t max_bytes)
{
    const struct heap_layout *layout = input->layout;
    const struct layout_log *layout_log = &input->layout_log;
    if (!layout->has_tags || layout_log->served > MAX_DECODED_REQUESTS)
        return NULL;
    input->block_bytes = must_calloc(layout_log->served, sizeof *input->block_bytes);

    struct text_stream text;
    struct tag_writer writer = {
        .json.out = text_open(&text), .input = input, .source = source, .max_bytes = max_bytes};
    json_open_object(&writer.json, NULL);
    json_count(&writer.json, "tagBytes", layout->tag_bytes);
    json_count(&writer.json, "linkBytes", layout->links[LINK_NEXT].width);
    json_bool(&writer.json, "hasPreviousBit", layout->previous_used_bit != 0);
    json_bool(&writer.json, "isList", layout->link_count == 1 || layout->is_doubly_linked);
    json_open_array(&writer.json, "heaps");
    visit_heaps(run, layout, layout_log->trace, layout_log->served, add_heap, &writer);
    json_close_array(&writer.json);
    json_close_object(&writer.json);
    return text_close(&text);
}
