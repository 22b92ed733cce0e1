/*
 * The worker's side of the checker's test: finds the heap's metadata, and corrupts it.
 */
#include <setjmp.h>
#include <string.h>
#include <unistd.h>

#include "memlib.h"
#include "util/util.h"
#include "worker/checker.h"
#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/worker.h"

/* For the hooks. */
static struct step_limit *held;
static jmp_buf escape;
static uintptr_t stack_top;

static void count_block(uintptr_t pc)
{
    (void)pc;
    if (++held->blocks > held->max_blocks)
        longjmp(escape, 1);
}

static void stop_wild_load(uintptr_t address, size_t size, uintptr_t pc)
{
    extern char __executable_start[], end[];
    struct range program = {(uintptr_t)__executable_start, (uintptr_t)end};
    struct range near_heap = {HEAP_START - HEAP_CHUNK, HEAP_START + mem_heapsize() + HEAP_CHUNK};
    (void)pc;
    if (!is_within(near_heap, address, size) && !is_within(program, address, size) &&
        !is_own_variable(address, size, stack_top))
        longjmp(escape, 1);
}

static void stop_wild_store(uintptr_t address, size_t size, uintptr_t pc)
{
    struct range heap = {HEAP_START, HEAP_START + mem_heapsize()};
    (void)pc;
    if (!is_within(heap, address, size) && !is_own_variable(address, size, stack_top))
        longjmp(escape, 1);
}

const struct observer wild_access_stopper = {.load = stop_wild_load, .store = stop_wild_store};

bool run_on_step_limit(struct step_limit *step_limit, bool (*act)(struct session *),
                       struct session *session)
{
    volatile bool succeeded = false;
    held = step_limit;
    stack_top = (uintptr_t)__builtin_frame_address(0);
    step_limit->observer.basic_block = count_block;
    observe(&step_limit->observer);
    if (setjmp(escape) == 0)
        succeeded = act(session);
    observe(NULL);
    call_stack()->depth = 0;
    return succeeded;
}

/* Of each section of globals. The rules allow far less. */
enum { GLOBAL_BYTES_WATCHED = 64 * 1024 };

#define WATCHED_BYTES (WORKLOAD_HEAP_LIMIT + 2 * GLOBAL_BYTES_WATCHED)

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
    struct live_word lone_changes[MAX_LIVE_WORDS];
    size_t lone_count;
} find_metadata;

static bool is_in_heap(uintptr_t address)
{
    return address - HEAP_START < mem_heapsize();
}

/* NULL for a byte that is not watched. */
static uintptr_t *writer_of(uintptr_t address)
{
    if (is_in_heap(address))
        return &find_metadata.writers[address - HEAP_START];

    const struct range globals[] = {instrumented_data(), instrumented_zeroed()};
    for (size_t i = 0; i < 2; i++) {
        uintptr_t offset = address - globals[i].start;
        if (offset < globals[i].end - globals[i].start && offset < GLOBAL_BYTES_WATCHED)
            return &find_metadata.writers[WORKLOAD_HEAP_LIMIT + i * GLOBAL_BYTES_WATCHED + offset];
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
    if (!find_metadata.paused && is_in_heap(address)) {
        bool is_update = size <= sizeof(uint64_t) && is_written(address, size);
        if (is_update && find_metadata.store_count < STORES_KEPT)
            find_metadata.stores[find_metadata.store_count++] = word_at(address, size, pc);
        else
            find_metadata.store_count = SIZE_MAX;
    }
    set_writer(address, size, find_metadata.paused ? 0 : pc);
}

static void note_word(uintptr_t address, size_t size)
{
    struct checker_exchange *exchange = find_metadata.exchange;
    if (!is_written(address, size) || exchange->word_count == MAX_LIVE_WORDS)
        return;

    struct live_word word = word_at(address, size, *writer_of(address));
    for (size_t i = 0; i < find_metadata.lone_count; i++) {
        const struct live_word *lone = &find_metadata.lone_changes[i];
        if (lone->address == address || lone->writer == word.writer)
            word.lone_bits |= lone->lone_bits;
    }
    exchange->words[exchange->word_count++] = word;
    set_writer(address, size, 0);
}

static void note_load(uintptr_t address, size_t size, uintptr_t pc)
{
    (void)pc;
    if (!find_metadata.paused || size > WIDEST_READ)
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
    if (find_metadata.store_count > STORES_KEPT || find_metadata.lone_count == MAX_LIVE_WORDS)
        return;
    for (size_t i = 0; i < find_metadata.store_count; i++) {
        struct live_word store = find_metadata.stores[i];
        store.lone_bits = store.value ^ word_at(store.address, store.size, 0).value;
        if (store.lone_bits && lone.address && store.address != lone.address)
            return;
        if (store.lone_bits && !lone.address)
            lone = store;
    }
    if (lone.address)
        find_metadata.lone_changes[find_metadata.lone_count++] = lone;
}

static bool play(struct session *session)
{
    if (!check_until(session, 0))
        return false;
    for (uint32_t request = 0; request < session->job.count; request++) {
        find_metadata.paused = request >= find_metadata.exchange->pause;
        find_metadata.store_count = 0;
        if (!check_until(session, request + 1))
            return false;
        note_lone_change();
        set_writer((uintptr_t)session->shared.pointers[request],
                   session->shared.steps[request].size, 0);
    }
    return true;
}

void find_metadata_workload(struct session *session, struct checker_exchange *exchange)
{
    struct step_limit step_limit = {
        .max_blocks = exchange->max_blocks,
        .observer = {.load = note_load, .store = note_store},
    };
    find_metadata.exchange = exchange;
    find_metadata.writers = pages_map(WATCHED_BYTES * sizeof *find_metadata.writers);
    exchange->finished = run_on_step_limit(&step_limit, play, session);
    exchange->blocks = step_limit.blocks;
    pages_unmap(find_metadata.writers, WATCHED_BYTES * sizeof *find_metadata.writers);
}

/* Takes the change out of the shared memory, where it would tell mm_checkheap the answer. */
static void make_change(struct checker_exchange *exchange)
{
    struct change *change = &exchange->change;
    for (uint32_t i = 0; i < change->size; i++)
        ((unsigned char *)change->address)[i] ^= (unsigned char)(change->flipped_bits >> 8 * i);
    *change = (struct change){0};
}

static bool play_to_end(struct session *session)
{
    return check_until(session, session->job.count);
}

/* Harm is an answer here and not a fault, so that one worker can try many changes. */
static void try_corruption(struct session *session, struct checker_exchange *exchange)
{
    struct step_limit step_limit = {.max_blocks = exchange->max_blocks,
                                    .observer = wild_access_stopper};

    restart_as_new(session);
    if (!check_until(session, exchange->pause))
        return;
    make_change(exchange);
    exchange->finished = run_on_step_limit(&step_limit, play_to_end, session);
    session->shared.box->fault = (struct fault){0};
}

static bool check_here(struct session *session)
{
    return call_checker(session, session->done - 1);
}

static void ask(struct session *session, struct checker_exchange *exchange)
{
    struct step_limit step_limit = {.max_blocks = exchange->max_blocks};
    if (exchange->quiet) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
    }
    make_change(exchange);
    exchange->finished = run_on_step_limit(&step_limit, check_here, session);
    exchange->blocks = step_limit.blocks;
}

void perform_checker_task(struct session *session, uint64_t argument)
{
    struct checker_exchange *exchange = session->shared.scratch;
    exchange->finished = false;
    switch ((enum checker_task)argument) {
    case CHECKER_FIND_METADATA:
        find_metadata_workload(session, exchange);
        break;
    case CHECKER_TRY_CORRUPTION:
        try_corruption(session, exchange);
        break;
    case CHECKER_ASK:
        ask(session, exchange);
        break;
    }
}
