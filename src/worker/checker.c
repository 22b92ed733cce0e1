/*
 * The worker's side of the checker's test: finds the heap's metadata, tries what corrupting it
 * does, and shows snapshots to mm_checkheap.
 */
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#include "memlib.h"
#include "util/util.h"
#include "worker/checker.h"
#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/worker.h"

/* For the hooks. */
static struct checker_exchange *exchange;
static volatile struct progress *progress;
static uint64_t blocks, max_blocks;
static jmp_buf escape;
static uintptr_t stack_top;

static void count_block(uintptr_t pc)
{
    enum { BLOCKS_PER_REPORT = 1 << 14 };
    (void)pc;
    if (++blocks > max_blocks)
        longjmp(escape, 1);
    /* The supervisor's clock must never stop code whose work is being counted. */
    if (blocks % BLOCKS_PER_REPORT == 0) {
        progress->calls++;
        exchange->blocks = blocks;
    }
}

/* Work is counted and not timed, so a task that hangs is stopped at the same place on every run. */
static void run_counted(bool (*task)(struct session *), struct session *session,
                        struct observer observer)
{
    blocks = 0;
    max_blocks = exchange->max_blocks;
    stack_top = (uintptr_t)__builtin_frame_address(0);
    observer.basic_block = observer.basic_block ? observer.basic_block : count_block;
    observe(&observer);
    if (setjmp(escape) == 0)
        exchange->finished = task(session);
    observe(NULL);
    call_stack()->depth = 0;
    exchange->blocks = blocks;
}

static void ignore_output(uintptr_t pc)
{
    (void)pc;
}

/*
 * Finding the metadata. It follows from what the allocator does, with no guess at its layout.
 */

/* Of each section of globals. The rules allow far less. */
enum { GLOBAL_BYTES_WATCHED = 64 * 1024 };

#define WATCHED_BYTES (WORKLOAD_HEAP_LIMIT + 2 * GLOBAL_BYTES_WATCHED)

/* A longer read is a copy of a payload. A shorter one may be of a struct. */
enum { WIDEST_READ = 64 };

/* A request that stores more often than this changes more than one word. */
enum { STORES_KEPT = 16 };

/* The last ones before the pause. Those before them say little about the heap that it finds. */
enum { COVERED_REQUESTS = 400 };

/* For the hooks. */
static struct {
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
} search;

static bool is_in_heap(uintptr_t address)
{
    return address - HEAP_START < mem_heapsize();
}

/* NULL for a byte that is not watched. */
static uintptr_t *writer_of(uintptr_t address)
{
    if (is_in_heap(address))
        return &search.writers[address - HEAP_START];

    const struct range globals[] = {instrumented_data(), instrumented_zeroed()};
    for (size_t i = 0; i < 2; i++) {
        uintptr_t offset = address - globals[i].start;
        if (offset < globals[i].end - globals[i].start && offset < GLOBAL_BYTES_WATCHED)
            return &search.writers[WORKLOAD_HEAP_LIMIT + i * GLOBAL_BYTES_WATCHED + offset];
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
    if (!search.paused && is_in_heap(address)) {
        bool is_update = size <= sizeof(uint64_t) && is_written(address, size);
        if (is_update && search.store_count < STORES_KEPT)
            search.stores[search.store_count++] = word_at(address, size, pc);
        else
            search.store_count = SIZE_MAX;
    }
    set_writer(address, size, search.paused ? 0 : pc);
}

static void note_word(uintptr_t address, size_t size)
{
    if (!is_written(address, size) || exchange->word_count == MAX_LIVE_WORDS)
        return;

    struct live_word word = word_at(address, size, *writer_of(address));
    for (size_t i = 0; i < search.lone_count; i++) {
        const struct live_word *lone = &search.lone_changes[i];
        if (lone->address == address || lone->writer == word.writer)
            word.lone_bits |= lone->lone_bits;
    }
    exchange->words[exchange->word_count++] = word;
    set_writer(address, size, 0);
}

static void note_load(uintptr_t address, size_t size, uintptr_t pc)
{
    (void)pc;
    if (!search.paused || size > WIDEST_READ)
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
    if (search.store_count > STORES_KEPT || search.lone_count == MAX_LIVE_WORDS)
        return;
    for (size_t i = 0; i < search.store_count; i++) {
        struct live_word store = search.stores[i];
        store.lone_bits = store.value ^ word_at(store.address, store.size, 0).value;
        if (store.lone_bits && lone.address && store.address != lone.address)
            return;
        if (store.lone_bits && !lone.address)
            lone = store;
    }
    if (lone.address)
        search.lone_changes[search.lone_count++] = lone;
}

static void note_block(uintptr_t pc)
{
    if (search.paused)
        exchange->later_blocks++;
    else
        cover_block(&exchange->coverage, pc);
    count_block(pc);
}

static bool play(struct session *session)
{
    if (!check_until(session, 0))
        return false;
    for (uint32_t request = 0; request < session->job.count; request++) {
        search.paused = request >= exchange->pause;
        search.store_count = 0;
        exchange->coverage.requests +=
            !search.paused && request + COVERED_REQUESTS >= exchange->pause;
        if (!check_until(session, request + 1))
            return false;
        note_lone_change();
        set_writer((uintptr_t)session->shared.pointers[request],
                   session->shared.steps[request].size, 0);
    }
    return true;
}

static void find_metadata(struct session *session)
{
    search.writers = pages_map(WATCHED_BYTES * sizeof *search.writers);
    run_counted(play, session,
                (struct observer){.load = note_load,
                                  .store = note_store,
                                  .basic_block = note_block,
                                  .print = ignore_output});
    pages_unmap(search.writers, WATCHED_BYTES * sizeof *search.writers);
}

/*
 * Trying a corruption. Harm is an answer here and not a fault, so that one worker can try many.
 */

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

static void stop(uintptr_t pc)
{
    (void)pc;
    longjmp(escape, 1);
}

/* Serves the requests before the pause only once, however many corruptions are tried. */
static bool return_to_pause(struct session *session)
{
    static struct saved_pass paused;
    if (paused.bytes)
        return check_resume(session, &paused);
    if (!check_until(session, exchange->pause))
        return false;
    paused = check_save(session);
    return true;
}

static bool play_after_change(struct session *session)
{
    static const struct observer guard = {
        .load = stop_wild_load,
        .store = stop_wild_store,
        .basic_block = count_block,
        .quit = stop,
        .print = ignore_output,
    };
    max_blocks = UINT64_MAX; /* it has got this far before */
    if (!return_to_pause(session))
        return false;
    if (exchange->change.size > 0)
        memcpy((void *)exchange->change.address, &exchange->change.value, exchange->change.size);
    blocks = 0;
    max_blocks = exchange->max_blocks;
    observe(&guard);
    return check_until(session, session->job.count);
}

static void try_corruption(struct session *session)
{
    run_counted(play_after_change, session, (struct observer){.print = ignore_output});
    session->shared.box->fault = (struct fault){0};
}

/*
 * Snapshots.
 */

/* The requests are served by a timed pass's own loop, so the allocator cannot tell this from one.
 */
static bool serve_and_save(struct session *session)
{
    if (!session->started && !start_allocator(session))
        return false;
    for (session->started = true; session->done < exchange->pause; session->done++) {
        size_t heap_bytes = mem_heapsize();
        if (!serve_bare(session, session->done, session->done + 1))
            return false;
        if (mem_heapsize() > heap_bytes)
            exchange->last_growth = session->done + 1;
    }
    enter_stage(session, STAGE_DRIVER, NO_BLOCK);
    if (mem_heapsize() > WORKLOAD_HEAP_LIMIT)
        return false;

    for (uint32_t i = 0; i < exchange->variable_count; i++) {
        struct variable_place place = exchange->variables[i];
        memcpy(exchange->snapshot + place.offset, (const void *)place.address, place.size);
    }
    memcpy(exchange->snapshot + exchange->heap_offset, mem_heap_lo(), mem_heapsize());
    return true;
}

static bool load_snapshot(struct session *session)
{
    enter_stage(session, STAGE_DRIVER, NO_BLOCK);
    session->allocator = choose_build(exchange->build);
    memset(mem_heap_lo(), 0, mem_heapsize());
    mem_reset_brk();
    if (!grow_heap_to(exchange->heap_bytes))
        return report_fault(session, FAULT_OUT_OF_MEMORY, NULL, NO_BLOCK);

    for (uint32_t i = 0; i < exchange->variable_count; i++) {
        struct variable_place place = exchange->variables[i];
        memcpy((void *)place.address, exchange->snapshot + place.offset, place.size);
    }
    memcpy(mem_heap_lo(), exchange->snapshot + exchange->heap_offset, mem_heapsize());
    return true;
}

/* A site is a call together with its nearest callers, since one helper may print every message. */
static void note_site(uintptr_t pc)
{
    enum { CALLERS = 2 };
    const struct call_stack *calls = call_stack();
    uint64_t site = pc;
    for (size_t i = 1; i <= CALLERS && i <= calls->depth && calls->depth <= CALLS_KEPT; i++)
        site = scramble(site) ^ calls->callers[calls->depth - i];

    for (uint32_t i = 0; i < exchange->site_count; i++)
        if (exchange->sites[i] == site)
            return;
    if (exchange->site_count < MAX_OUTPUT_SITES)
        exchange->sites[exchange->site_count++] = site;
}

static void note_exit(uintptr_t pc)
{
    note_site(pc);
    exchange->exit_pc = pc;
    exchange->failed = true;
    longjmp(escape, 1);
}

static void survive_crash(int signal)
{
    (void)signal;
    longjmp(escape, 1);
}

static bool call_checkheap(struct session *session)
{
    /* Many checkers crash on most corruptions, and a new process costs more than the call. */
    struct sigaction action = {.sa_handler = survive_crash, .sa_flags = SA_RESETHAND | SA_NODEFER};
    if (sigaction(SIGSEGV, &action, NULL) != 0)
        fatal_errno("cannot catch signals");
    enter_stage(session, STAGE_CHECKER, NO_BLOCK);
    exchange->failed =
        session->allocator.checkheap && !session->allocator.checkheap(exchange->argument);
    return true;
}

static void ask(struct session *session)
{
    struct observer listener = {.print = note_site, .quit = note_exit};
    if (load_snapshot(session))
        run_counted(call_checkheap, session, exchange->prints ? (struct observer){0} : listener);
}

void perform_checker_task(struct session *session, uint64_t argument)
{
    exchange = session->shared.scratch;
    progress = &session->shared.box->progress;
    switch ((enum checker_task)argument) {
    case CHECKER_FIND_METADATA:
        find_metadata(session);
        break;
    case CHECKER_TRY_CORRUPTION:
        try_corruption(session);
        break;
    case CHECKER_SAVE:
        run_counted(serve_and_save, session, (struct observer){.print = ignore_output});
        break;
    case CHECKER_ASK:
        ask(session);
        break;
    }
}
