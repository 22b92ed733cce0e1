/*
 * Knows which memory is the allocator's own, and who last wrote each word.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"
#include "worker/hooks.h"
#include "worker/worker.h"

bool is_own_variable(uintptr_t address, size_t size, uintptr_t stack_top)
{
    struct range error_number = {(uintptr_t)&errno, (uintptr_t)(&errno + 1)};
    return is_within(instrumented_zeroed(), address, size) ||
           is_within(instrumented_data(), address, size) ||
           is_local_variable(address, size, stack_top) || is_within(error_number, address, size);
}

/* The C library's random numbers count as globals, so it is given a place for them that we know. */
static struct {
    uint32_t table[32];
    unsigned short seed48[3];
} random_state;

void adopt_random_state(void)
{
    initstate(1, (char *)random_state.table, sizeof random_state.table);
}

static size_t length_of(struct range range)
{
    return range.end - range.start;
}

size_t globals_size(void)
{
    return length_of(instrumented_data()) + length_of(instrumented_zeroed()) + sizeof random_state;
}

/* setstate writes the position into the table that it leaves, and reads it from the new one. */
void save_globals(void *to)
{
    struct range data = instrumented_data(), zeroed = instrumented_zeroed();
    setstate((char *)random_state.table);
    memcpy(random_state.seed48, seed48(random_state.seed48), sizeof random_state.seed48);
    seed48(random_state.seed48);

    to = mempcpy(to, &random_state, sizeof random_state);
    if (data.start)
        to = mempcpy(to, (const void *)data.start, length_of(data));
    if (zeroed.start)
        memcpy(to, (const void *)zeroed.start, length_of(zeroed));
}

void load_globals(const void *from)
{
    struct range data = instrumented_data(), zeroed = instrumented_zeroed();
    const char *bytes = from;
    uint32_t spare_table[2] = {0};

    setstate((char *)spare_table);
    memcpy(&random_state, bytes, sizeof random_state);
    setstate((char *)random_state.table);
    seed48(random_state.seed48);

    bytes += sizeof random_state;
    if (data.start)
        memcpy((void *)data.start, bytes, length_of(data));
    if (zeroed.start)
        memcpy((void *)zeroed.start, bytes + length_of(data), length_of(zeroed));
}

void reset_globals(struct session *session)
{
    static void *initial;
    if (initial)
        load_globals(initial);
    else
        save_globals(initial = pages_map(globals_size()));
    session->constructed = false;
}

void restart_as_new(struct session *session)
{
    reset_globals(session);
    check_restart(session);
}

/*
 * The range is cut into chunks. One that has a single writer throughout needs no table, so a huge
 * payload costs next to nothing.
 */

enum { CHUNK_WORDS = 4096, TABLE_BYTES = CHUNK_WORDS * sizeof(struct writer) };

struct writers_chunk {
    bool is_mixed;
    struct writer only;   /* unless mixed */
    struct writer *words; /* if mixed; kept for next time if not */
};

static size_t count_chunks(const struct writers *writers)
{
    return (size_t)(writers->bytes / WRITTEN_WORD / CHUNK_WORDS + 1);
}

struct writers writers_new(uintptr_t start, uint64_t bytes)
{
    struct writers writers = {start, bytes, NULL};
    writers.chunks = pages_map(count_chunks(&writers) * sizeof *writers.chunks);
    return writers;
}

void writers_free(struct writers *writers)
{
    for (size_t i = 0; writers->chunks && i < count_chunks(writers); i++)
        pages_unmap(writers->chunks[i].words, TABLE_BYTES);
    pages_unmap(writers->chunks, count_chunks(writers) * sizeof *writers->chunks);
    *writers = (struct writers){0};
}

static void fill(struct writer *words, size_t count, struct writer writer)
{
    for (size_t i = 0; i < count; i++)
        words[i] = writer;
}

static void note_in_chunk(struct writers_chunk *chunk, size_t first, size_t count,
                          struct writer writer)
{
    if (count == CHUNK_WORDS) {
        chunk->is_mixed = false;
        chunk->only = writer;
        return;
    }
    if (!chunk->words)
        chunk->words = pages_map(TABLE_BYTES);
    if (!chunk->is_mixed)
        fill(chunk->words, CHUNK_WORDS, chunk->only);
    chunk->is_mixed = true;
    fill(chunk->words + first, count, writer);
}

void writers_note(struct writers *writers, uintptr_t address, uint64_t size, struct writer writer)
{
    uint64_t offset = address - writers->start;
    if (offset >= writers->bytes || size == 0)
        return;
    uint64_t end = size < writers->bytes - offset ? offset + size : writers->bytes;
    size_t end_word = (size_t)((end + WRITTEN_WORD - 1) / WRITTEN_WORD);

    for (size_t word = (size_t)(offset / WRITTEN_WORD); word < end_word;) {
        size_t first = word % CHUNK_WORDS, room = CHUNK_WORDS - first;
        size_t count = end_word - word < room ? end_word - word : room;
        note_in_chunk(&writers->chunks[word / CHUNK_WORDS], first, count, writer);
        word += count;
    }
}

struct writer last_writer(const struct writers *writers, uintptr_t address)
{
    if (address - writers->start >= writers->bytes)
        return (struct writer){0};
    size_t word = (address - writers->start) / WRITTEN_WORD;
    const struct writers_chunk *chunk = &writers->chunks[word / CHUNK_WORDS];
    return chunk->is_mixed ? chunk->words[word % CHUNK_WORDS] : chunk->only;
}
