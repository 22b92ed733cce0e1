/*
 * A log may begin after the program did, or in a child that inherited its heap. So an address that
 * is unknown is no error: freeing it is dropped, and resizing it is a malloc.
 */
#include "mmtrace/mmtrace.h"

struct transcript transcript_start(const char *path, uint32_t limit)
{
    return (struct transcript){.builder = builder_start(path, WEIGHT_BOTH), .limit = limit};
}

static bool has_room(struct transcript *transcript)
{
    transcript->cut_short = transcript->builder.trace.count == transcript->limit;
    return !transcript->cut_short;
}

static void free_id(struct transcript *transcript, uint32_t id)
{
    if (builder_block(&transcript->builder, id) != NO_BLOCK && has_room(transcript))
        add_free(&transcript->builder, id);
}

/* Forgets the address, and returns the id that it had, plus one. */
static uint32_t vacate(struct transcript *transcript, uint64_t address)
{
    uint32_t *slot = id_map_at(&transcript->ids, address);
    uint32_t held = *slot;
    *slot = 0;
    return held;
}

static void release_address(struct transcript *transcript, uint64_t address)
{
    uint32_t held = vacate(transcript, address);
    if (held)
        free_id(transcript, held - 1);
}

static void release_last_process(struct transcript *transcript)
{
    for (; transcript->first_id < transcript->next_id; transcript->first_id++)
        free_id(transcript, transcript->first_id);
    transcript->process_is_over = false;
}

static void place_block(struct transcript *transcript, const struct program_call *call)
{
    uint64_t size = call->size ? call->size : 1;
    uint32_t held = call->old_address ? vacate(transcript, call->old_address) : 0;

    /* If a block is still there, the log missed its free. */
    release_address(transcript, call->new_address);
    if (!has_room(transcript))
        return;
    if (held) {
        add_realloc(&transcript->builder, held - 1, size);
    } else {
        add_malloc(&transcript->builder, transcript->next_id, size);
        held = ++transcript->next_id;
    }
    *id_map_at(&transcript->ids, call->new_address) = held;
}

void transcribe(struct transcript *transcript, const struct program_call *call)
{
    if (call->new_address) {
        if (transcript->process_is_over)
            release_last_process(transcript);
        place_block(transcript, call);
    } else if (call->size == 0) {
        release_address(transcript, call->old_address);
    }
}

void end_process(struct transcript *transcript)
{
    id_map_free(&transcript->ids);
    transcript->process_is_over = true;
}

struct trace transcript_finish(struct transcript *transcript)
{
    id_map_free(&transcript->ids);
    return builder_finish(&transcript->builder);
}
