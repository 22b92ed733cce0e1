/*
 * The heap and the globals at one moment of a recording. No bytes are copied: each word remembers
 * the event that last wrote it, and that event has the value.
 */
#include <stdlib.h>

#include "analysis/layout/recording.h"
#include "util/util.h"

/*
 * A block may span terabytes, so writers are kept for cells of several sizes, from a word upwards.
 * A write marks the largest cells that fit in it, and a word's writer is the latest of its cells'.
 */
enum { LEVELS = 10, BITS_PER_LEVEL = 4, CELLS_PER_CELL = 1 << BITS_PER_LEVEL };

/* Of a copy or fill: one that reaches a payload at all does so within this many bytes. */
enum { LONGEST_SEARCHED = 1 << 20 };

/* Far more than any allocator has. */
enum { MAX_GLOBAL_WORDS = 4096 };

struct image image_open(const struct recording *recording)
{
    size_t count = (size_t)recording->trace->count + 1;
    return (struct image){
        .recording = recording,
        .request = NO_BLOCK,
        .end = HEAP_START,
        .writers = must_calloc(LEVELS, sizeof(struct id_map)),
        .payloads = must_calloc(count, sizeof(uintptr_t)),
        .live = must_calloc(count, sizeof(uint32_t)),
        .live_index = must_calloc(count, sizeof(uint32_t)),
    };
}

void image_close(struct image *image)
{
    for (int level = 0; level < LEVELS; level++)
        id_map_free(&image->writers[level]);
    free(image->writers);
    free(image->payloads);
    free(image->live);
    free(image->live_index);
    free(image->global_words);
}

/* Counted from the heap's start, since small numbers are the quickest to look up. */
static uint64_t word_number(uintptr_t address)
{
    return (address - HEAP_START) / WORD_BYTES;
}

uint32_t writer_at(const struct image *image, uintptr_t address)
{
    uint32_t writer = 0;
    for (int level = 0; level < image->levels_used; level++) {
        uint64_t cell = word_number(address) >> level * BITS_PER_LEVEL;
        uint32_t event = *id_map_at(&image->writers[level], cell);
        writer = event > writer ? event : writer;
    }
    return writer >= image->heap_emptied || is_global(address) ? writer : 0;
}

/* A copy that runs wild is noted only as far as it could have got. */
static void note_range(struct image *image, uintptr_t address, uint64_t size)
{
    uintptr_t limit = is_global(address) ? GLOBALS_END : image->recording->heap_end + HEAP_CHUNK;
    if (size == 0 || address >= limit || (address < HEAP_START && !is_global(address)))
        return;
    uint64_t from = word_number(address);
    uint64_t to =
        word_number(size < limit - address ? address + (uintptr_t)size - 1 : limit - 1) + 1;
    for (int level = 0; from < to; level++, from /= CELLS_PER_CELL, to /= CELLS_PER_CELL) {
        while (from < to && (from % CELLS_PER_CELL || level == LEVELS - 1))
            *id_map_at(&image->writers[level], from++) = image->next;
        while (from < to && to % CELLS_PER_CELL)
            *id_map_at(&image->writers[level], --to) = image->next;
        image->levels_used = level < image->levels_used ? image->levels_used : level + 1;
    }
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
    image->heap_emptied = image->next;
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

/* A store of a byte or two leaves the rest of its word as it was. */
static uint32_t writer_of_byte(const struct image *image, uintptr_t address)
{
    const struct event *events = image->recording->events;
    uint32_t writer = writer_at(image, address);
    for (int i = 0; i < 64 && events[writer].kind == EVENT_STORE &&
                    address - events[writer].address >= events[writer].size;
         i++)
        writer = events[writer].writer;
    return writer;
}

struct heap_word word_at(const struct image *image, uintptr_t address, unsigned width)
{
    struct heap_word word = stored_word_at(image, address);
    if (word.is_set && image->recording->events[word.writer].size == width)
        return word;
    word = (struct heap_word){.address = address, .is_set = true};
    for (unsigned i = 0; i < width; i++) {
        uint32_t writer = writer_of_byte(image, address + i);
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

uint32_t owner_of(const struct image *image, uintptr_t address)
{
    uint32_t writer = writer_at(image, address);
    if (image->recording->events[writer].kind != EVENT_RESULT)
        return NO_BLOCK;
    uint32_t block = call_of(image->recording, writer)->request;
    return image->payloads[block] &&
                   address - image->payloads[block] < image->recording->trace->requests[block].size
               ? block
               : NO_BLOCK;
}

uintptr_t first_payload_byte(const struct image *image, const struct event *access)
{
    for (uint64_t offset = 0; offset < access->size && offset < LONGEST_SEARCHED &&
                              access->address + offset < image->end;
         offset += WORD_BYTES - (access->address + offset) % WORD_BYTES)
        if (owner_of(image, access->address + (uintptr_t)offset) != NO_BLOCK)
            return access->address + (uintptr_t)offset;
    return 0;
}

/* For a long write it is quicker to ask each live block. */
static bool touches_payload(const struct image *image, const struct event *event)
{
    if (event->size / WORD_BYTES <= image->live_count)
        return first_payload_byte(image, event) != 0;
    for (uint32_t i = 0; i < image->live_count; i++)
        if (blocks_overlap(event->address, event->size, image->payloads[image->live[i]],
                           image->recording->trace->requests[image->live[i]].size))
            return true;
    return false;
}

void widen_store(struct event *store, const struct event *whole)
{
    if (store->kind != EVENT_STORE || whole->kind != EVENT_STORE || store->size >= WORD_BYTES ||
        store->address != whole->address || store->size >= whole->size)
        return;
    store->value |= whole->value >> 8 * store->size << 8 * store->size;
    store->size = whole->size;
}

void link_events(struct recording *recording)
{
    struct image image = image_open(recording);
    for (uint32_t i = 0; i < recording->event_count; i++) {
        struct event *event = &recording->events[i];
        bool is_access = is_write(event) || event->kind == EVENT_LOAD;
        event->writer = is_access ? writer_at(&image, event->address) : 0;
        widen_store(event, &recording->events[event->writer]);
        event->is_in_payload =
            is_access && event->address >= HEAP_START && touches_payload(&image, event);
        image_advance(&image, i + 1);
    }
    image_close(&image);
}
