/*
 * Times the C library's malloc, by which speed is measured.
 */
#include "worker/worker.h"

#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker/heap.h"

/* glibc keeps a cache of freed blocks for each size up to this. */
enum { LARGEST_CACHED = 1032, SIZE_STEP = 16 };

/* Freeing a block of this size makes glibc merge its small free blocks. */
enum { MERGING_SIZE = 64 * 1024 };

/* Keeps the compiler from removing an allocation that is made for its effect on the heap. */
static void *volatile held;

/* Where the trace's blocks begin. */
static char *fresh_start;

static bool start_nothing(void)
{
    return true;
}

/* Stops at a block from new memory, which means that no hole could serve that size. */
static void fill_holes_of(size_t size, uintptr_t old_break)
{
    do
        held = malloc(size);
    while (held && (uintptr_t)held < old_break);
}

static void fill_holes(void)
{
    uintptr_t old_break = (uintptr_t)sbrk(0);
    for (size_t size = HEAP_CHUNK; size > LARGEST_CACHED; size /= 2)
        fill_holes_of(size, old_break);
    for (int size = LARGEST_CACHED; size > 0; size -= SIZE_STEP)
        fill_holes_of((size_t)size, old_break);
}

/*
 * The worker is a copy of the supervisor, whose heap has a history. Use that up, so that every
 * trace starts on the same ground as mm.c: fresh memory, in huge pages where there are any.
 */
static void start_afresh(uint64_t heap_limit)
{
    fill_holes();
    size_t gap = HEAP_CHUNK - (uintptr_t)held % HEAP_CHUNK;
    fresh_start = (char *)held + gap;
    held = malloc(gap);

    size_t room = heap_limit < INT_MAX / 4 ? 2 * (size_t)heap_limit : INT_MAX / 2;
    free(held = malloc(room));
    /* Advice only. */
    (void)madvise(fresh_start, room, MADV_HUGEPAGE);
}

static void open_reference(struct session *session)
{
    /* Otherwise glibc returns memory between passes, and its time is mostly page faults. */
    (void)mallopt(M_TRIM_THRESHOLD, -1);
    (void)mallopt(M_MMAP_MAX, 0);
    start_afresh(session->job.heap_limit);
    session->allocator = (struct allocator){
        .init = start_nothing,
        .malloc = malloc,
        .free = free,
        .realloc = realloc,
    };
}

void free_survivors(struct session *session)
{
    void **pointers = session->shared.pointers;
    const struct step *steps = session->shared.steps;
    if (session->passes == 0)
        return;
    for (uint32_t i = 0; i < session->job.count; i++)
        pointers[steps[i].origin] = NULL;
    for (uint32_t i = 0; i < session->job.count; i++)
        if (pointers[i])
            session->allocator.free(pointers[i]);
}

static void empty_library_heap(struct session *session)
{
    free_survivors(session);
    free(held = malloc(MERGING_SIZE));
}

/* The end of the highest block that the last pass had from the break. */
static const char *used_end(const struct session *session)
{
    const char *end = fresh_start, *limit = sbrk(0);
    for (uint32_t i = 0; i < session->job.count; i++) {
        const char *block = session->shared.pointers[i];
        if (block && block < limit && block + session->shared.steps[i].size > end)
            end = block + session->shared.steps[i].size;
    }
    return end;
}

/* Clearing the simulated heap brings it into the cache, so this heap must get the same favour. */
static void prepare_library_heap(struct session *session)
{
    const char *end = used_end(session);
    empty_library_heap(session);
    warm(fresh_start, (size_t)(end - fresh_start));
}

static void perform(struct session *session, enum task task, uint64_t argument)
{
    if (task == TASK_PREPARE)
        prepare_library_heap(session);
    else
        time_passes(session, (uint32_t)argument, empty_library_heap, PASSES_TRUSTED);
}

const struct worker_code reference_code = {open_reference, perform};
