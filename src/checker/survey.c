#include "checker/survey.h"

#include <string.h>

#include "base/pages.h"
#include "checker/leash.h"
#include "heap/memlib_driver.h"
#include "memlib.h"
#include "replay/checked.h"

/* Of each section of globals. The rules allow far less. */
enum { GLOBAL_BYTES_WATCHED = 64 * 1024 };

#define WATCHED_BYTES (SCENE_HEAP_LIMIT + 2 * GLOBAL_BYTES_WATCHED)

/* A longer read is a copy of a payload. A shorter one may be an accessor that calls memcpy. */
enum { WIDEST_READ = 16 };

/* A request that stores more often than this changes more than one word. */
enum { STORES_KEPT = 16 };

/* For the hooks. */
static struct {
    struct checker_exchange *exchange;
    bool paused;
    /*
     * For each watched byte, the pc of the allocator's store that it holds, or 0. After the pause a
     * byte's first access clears this, so a load that finds it set reads what the pause left.
     */
    uintptr_t *writers;
    struct live_word stores[STORES_KEPT]; /* the request's, to the heap, with the old values */
    size_t store_count;
    struct live_word lone_changes[MOST_LIVE_WORDS];
    size_t lone_count;
} survey;

static bool is_in_heap(uintptr_t address)
{
    return address - HEAP_START < mem_heapsize();
}

/* NULL for a byte that is not watched. */
static uintptr_t *writer_of(uintptr_t address)
{
    if (is_in_heap(address))
        return &survey.writers[address - HEAP_START];

    const struct range globals[] = {inspected_data(), inspected_zeroed()};
    for (size_t i = 0; i < 2; i++) {
        uintptr_t offset = address - globals[i].start;
        if (offset < globals[i].end - globals[i].start && offset < GLOBAL_BYTES_WATCHED)
            return &survey.writers[SCENE_HEAP_LIMIT + i * GLOBAL_BYTES_WATCHED + offset];
    }
    return NULL;
}

static void set_writer(uintptr_t address, size_t size, uintptr_t pc)
{
    for (uintptr_t *writer; size > 0 && (writer = writer_of(address)); address++, size--)
        *writer = pc;
}

static bool is_written(uintptr_t address, size_t size)
{
    for (; size > 0; address++, size--)
        if (!writer_of(address) || !*writer_of(address))
            return false;
    return true;
}

static struct live_word word_at(uintptr_t address, size_t size, uintptr_t writer)
{
    struct live_word word = {.address = address, .size = (uint32_t)size, .writer = writer};
    memcpy(&word.value, (const void *)address, size);
    return word;
}

static void note_store(uintptr_t address, size_t size, uintptr_t pc)
{
    if (!survey.paused && is_in_heap(address)) {
        bool is_update = size <= sizeof(uint64_t) && is_written(address, size);
        if (is_update && survey.store_count < STORES_KEPT)
            survey.stores[survey.store_count++] = word_at(address, size, pc);
        else
            survey.store_count = SIZE_MAX;
    }
    set_writer(address, size, survey.paused ? 0 : pc);
}

static void note_word(uintptr_t address, size_t size)
{
    struct checker_exchange *exchange = survey.exchange;
    if (!is_written(address, size) || exchange->word_count == MOST_LIVE_WORDS)
        return;

    struct live_word word = word_at(address, size, *writer_of(address));
    for (size_t i = 0; i < survey.lone_count; i++) {
        const struct live_word *lone = &survey.lone_changes[i];
        if (lone->address == address || lone->writer == word.writer)
            word.lone_bits |= lone->lone_bits;
    }
    exchange->words[exchange->word_count++] = word;
    set_writer(address, size, 0);
}

static void note_load(uintptr_t address, size_t size, uintptr_t pc)
{
    (void)pc;
    if (!survey.paused || size > WIDEST_READ)
        return;
    for (size_t done = 0; done < size; done += sizeof(uint64_t))
        note_word(address + done, size - done < sizeof(uint64_t) ? size - done : sizeof(uint64_t));
}

/*
 * If the request changed just one word of the heap, as with a bit in a bitmap, then the heap is
 * sound with either value, and no checker could object to the wrong one.
 */
static void note_lone_change(void)
{
    struct live_word lone = {0};
    if (survey.store_count > STORES_KEPT || survey.lone_count == MOST_LIVE_WORDS)
        return;
    for (size_t i = 0; i < survey.store_count; i++) {
        struct live_word store = survey.stores[i];
        store.lone_bits = store.value ^ word_at(store.address, store.size, 0).value;
        if (store.lone_bits && lone.address && store.address != lone.address)
            return;
        if (store.lone_bits && !lone.address)
            lone = store;
    }
    if (lone.address)
        survey.lone_changes[survey.lone_count++] = lone;
}

static bool play(struct session *session)
{
    if (!check_until(session, 0))
        return false;
    for (uint32_t request = 0; request < session->job.count; request++) {
        survey.paused = request >= survey.exchange->pause;
        survey.store_count = 0;
        if (!check_until(session, request + 1))
            return false;
        note_lone_change();
        set_writer((uintptr_t)session->shared.pointers[request],
                   session->shared.steps[request].size, 0);
    }
    return true;
}

void survey_scene(struct session *session, struct checker_exchange *exchange)
{
    struct leash leash = {
        .most_blocks = exchange->most_blocks,
        .observer = {.load = note_load, .store = note_store},
    };
    survey.exchange = exchange;
    survey.writers = pages_map(WATCHED_BYTES * sizeof *survey.writers);
    exchange->finished = run_on_leash(&leash, play, session);
    exchange->blocks = leash.blocks;
    pages_unmap(survey.writers, WATCHED_BYTES * sizeof *survey.writers);
}
