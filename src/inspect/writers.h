/*
 * Remembers who last wrote each 4-byte word of a range, such as the heap. Runs in the worker.
 * It watches nothing itself: a task tells it of each store and of each payload.
 */
#ifndef INSPECT_WRITERS_H
#define INSPECT_WRITERS_H

#include <stddef.h>
#include <stdint.h>

enum { WRITTEN_WORD = 4 };

enum writer_kind { WRITER_NOTHING, WRITER_PAYLOAD, WRITER_ALLOCATOR };

struct writer {
    uint32_t site;         /* the store's pc, or any other number by which the task knows it */
    uint32_t request : 30; /* NO_BLOCK for mm_init; for a payload, the request that made it */
    uint32_t kind : 2;
};

struct writers {
    uintptr_t start;
    uint64_t bytes;
    struct writers_chunk *chunks;
};

/* The most address space that a record of so many bytes takes: add it to job.extra_memory. */
static inline uint64_t writers_memory(uint64_t bytes)
{
    return bytes / WRITTEN_WORD * sizeof(struct writer) + bytes / 512 + (1 << 20);
}

/* Nothing has written any of it yet. `start` is a multiple of the word. */
struct writers writers_new(uintptr_t start, uint64_t bytes);
void writers_free(struct writers *writers);

/* For every word that those bytes touch. Whatever lies outside the range is ignored. */
void writers_note(struct writers *writers, uintptr_t address, uint64_t size, struct writer writer);

/* WRITER_NOTHING outside the range. */
struct writer last_writer(const struct writers *writers, uintptr_t address);

#endif
