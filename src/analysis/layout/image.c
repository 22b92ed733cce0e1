/*
 * The heap and the globals at one moment of a recording. No bytes are copied: each word remembers
 * the event that last wrote it, and that event has the value.
 */
#include <stdlib.h>

#include "analysis/layout/recording.h"
#include "util/util.h"

/* A block may span gigabytes, and only its ends can have held anything of interest. */
enum { LONGEST_NOTED = 16 << 20 };

/* Far more than any allocator has. */
enum { MAX_GLOBAL_WORDS = 4096 };

static struct writers new_heap(const struct recording *recording)
{
    return writers_new(HEAP_START, recording->heap_end - HEAP_START + HEAP_CHUNK);
}

struct image image_open(const struct recording *recording)
{
    size_t count = (size_t)recording->trace->count + 1;
    return (struct image){
        .recording = recording,
        .request = NO_BLOCK,
        .end = HEAP_START,
        .heap = new_heap(recording),
        .globals = writers_new(GLOBALS_START, GLOBALS_END - GLOBALS_START),
        .payloads = must_calloc(count, sizeof(uintptr_t)),
        .live = must_calloc(count, sizeof(uint32_t)),
        .live_index = must_calloc(count, sizeof(uint32_t)),
    };
}

void image_close(struct image *image)
{
    writers_free(&image->heap);
    writers_free(&image->globals);
    free(image->payloads);
    free(image->live);
    free(image->live_index);
    free(image->global_words);
}

uint32_t writer_at(const struct image *image, uintptr_t address)
{
    return last_writer(is_global(address) ? &image->globals : &image->heap, address).site;
}

static void note_range(struct image *image, uintptr_t address, uint64_t size)
{
    struct writers *writers = is_global(address) ? &image->globals : &image->heap;
    struct writer writer = {.site = image->next, .request = image->request};
    uint64_t part = size < LONGEST_NOTED ? size : LONGEST_NOTED;
    writers_note(writers, address, part, writer);
    if (part < size)
        writers_note(writers, address + (uintptr_t)(size - part), part, writer);
}

static void note_global(struct image *image, uintptr_t address)
{
    const struct event *last = &image->recording->events[writer_at(image, address)];
    if ((last->kind == EVENT_STORE && last->address == address) ||
        image->global_count == MAX_GLOBAL_WORDS)
        return;
    image->global_words = make_room(image->global_words, image->global_count, sizeof(uintptr_t));
    image->global_words[image->global_count++] = address;
}

static void retire(struct image *image, uint32_t block)
{
    if (block == NO_BLOCK || !image->payloads[block])
        return;
    uint32_t moved = image->live[--image->live_count];
    image->live[image->live_index[block]] = moved;
    image->live_index[moved] = image->live_index[block];
    image->payloads[block] = 0;
}

static void begin_call(struct image *image, const struct event *call)
{
    image->request = call->size == STAGE_REQUEST ? (uint32_t)call->value : NO_BLOCK;
    if (image->request != NO_BLOCK)
        retire(image, image->recording->trace->requests[image->request].origin);
    if (call->size != STAGE_INIT || image->next == 0)
        return;
    while (image->live_count > 0)
        retire(image, image->live[0]);
    writers_free(&image->heap);
    image->heap = new_heap(image->recording);
    image->end = HEAP_START;
}

static void admit(struct image *image, const struct event *result)
{
    uint32_t block = image->request;
    if (block == NO_BLOCK || !result->is_done || !result->address || image->payloads[block] ||
        image->recording->trace->requests[block].size == 0)
        return;
    image->payloads[block] = result->address;
    image->live_index[block] = image->live_count;
    image->live[image->live_count++] = block;
    note_range(image, result->address, image->recording->trace->requests[block].size);
}

void image_advance(struct image *image, uint32_t until)
{
    for (; image->next < until; image->next++) {
        const struct event *event = &image->recording->events[image->next];
        if (event->kind == EVENT_STORE && is_global(event->address))
            note_global(image, event->address);
        if (is_write(event))
            note_range(image, event->address, event->size);
        else if (event->kind == EVENT_CALL)
            begin_call(image, event);
        else if (event->kind == EVENT_RESULT)
            admit(image, event);
        else if (event->kind == EVENT_GROW && event->is_done)
            image->end = event->address + (uintptr_t)event->value;
    }
}

struct heap_word word_at(const struct image *image, uintptr_t address, unsigned width)
{
    struct heap_word word = {.address = address, .is_set = true};
    for (unsigned i = 0; i < width; i++) {
        uint32_t writer = writer_at(image, address + i);
        const struct event *event = &image->recording->events[writer];
        uintptr_t offset = address + i - event->address;
        if (writer > word.writer)
            word.writer = writer;
        /* An allocator that fills its own memory fills it with zeros. */
        if (event->kind != EVENT_STORE && event->kind != EVENT_FILL)
            word.is_set = false;
        else if (event->kind == EVENT_STORE && offset < event->size)
            word.value |= (event->value >> 8 * offset & 0xFF) << 8 * i;
    }
    return word;
}

struct heap_word stored_word_at(const struct image *image, uintptr_t address)
{
    uint32_t writer = writer_at(image, address);
    const struct event *store = &image->recording->events[writer];
    if (store->kind != EVENT_STORE || store->address != address ||
        writer_at(image, address + (uintptr_t)store->size - 1) != writer)
        return (struct heap_word){.address = address};
    return (struct heap_word){address, store->value, writer, true};
}

static bool is_payload_byte(const struct image *image, uintptr_t address)
{
    struct writer writer = last_writer(&image->heap, address);
    uint32_t block = writer.request;
    return writer.site && image->recording->events[writer.site].kind == EVENT_RESULT &&
           image->payloads[block] &&
           address - image->payloads[block] < image->recording->trace->requests[block].size;
}

static bool touches_payload(const struct image *image, const struct event *event)
{
    if (event->size <= sizeof event->value)
        return is_payload_byte(image, event->address) ||
               is_payload_byte(image, event->address + (uintptr_t)event->size - 1);
    for (uint64_t offset = 0;
         offset < event->size && offset < LONGEST_NOTED && event->address + offset < image->end;
         offset += WRITTEN_WORD)
        if (is_payload_byte(image, event->address + (uintptr_t)offset))
            return true;
    return false;
}

void link_events(struct recording *recording)
{
    struct image image = image_open(recording);
    for (uint32_t i = 0; i < recording->event_count; i++) {
        struct event *event = &recording->events[i];
        bool is_access = is_write(event) || event->kind == EVENT_LOAD;
        event->writer = is_access ? writer_at(&image, event->address) : 0;
        event->is_in_payload =
            is_access && event->address >= HEAP_START && touches_payload(&image, event);
        image_advance(&image, i + 1);
    }
    image_close(&image);
}
