/*
 * Knows which memory is the allocator's own, and who last wrote each word.
 */
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "util/util.h"
#include "worker/hooks.h"
#include "worker/worker.h"

/* A program's thread-local variables lie next to the C library's, such as errno. */
enum { NEAR_ERRNO = 4096 };

bool is_own_variable(uintptr_t address, size_t size, uintptr_t stack_top)
{
    struct range thread = {(uintptr_t)&errno - NEAR_ERRNO, (uintptr_t)&errno + NEAR_ERRNO};
    return is_within(instrumented_zeroed(), address, size) ||
           is_within(instrumented_data(), address, size) ||
           is_local_variable(address, size, stack_top) || is_within(thread, address, size);
}

void reset_globals(struct session *session)
{
    const struct range globals[] = {instrumented_data(), instrumented_zeroed()};
    static void *initial[COUNT_OF(globals)];

    for (size_t i = 0; i < COUNT_OF(globals); i++) {
        size_t size = globals[i].end - globals[i].start;
        if (initial[i])
            memcpy((void *)globals[i].start, initial[i], size);
        else if (size > 0)
            initial[i] = memcpy(pages_map(size), (const void *)globals[i].start, size);
    }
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
