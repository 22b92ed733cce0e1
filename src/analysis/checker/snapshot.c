/*
 * Takes the allocator's heap and variables out of the plain build, and shows them to the
 * mm_checkheap of another build, in a process where the allocator has never run.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/checker/checker.h"
#include "worker/heap.h"

/* Far more than the rules allow. A variable that does not fit keeps its initial value. */
enum { MAX_VARIABLE_BYTES = 1 << 20 };

/*
 * Neither clock ever stops code whose work is counted, and no partial grade comes of either. They
 * are for a call that sleeps, or spins where it cannot be watched.
 */
#define STALL_SECONDS 0.25
#define MAX_TEST_SECONDS 10

/* What a stall counts as, in basic blocks. */
enum { STALL_WORK = 10000000 };

static bool is_in_section(const struct symbol *symbol, enum build_kind build, const char *kind)
{
#define NAME_OF(constant, name, ...) #name "_",
    static const char *const prefixes[] = {FOR_EACH_BUILD(NAME_OF)};
    return starts_with(symbol->section, prefixes[build]) &&
           strcmp(symbol->section + strlen(prefixes[build]), kind) == 0;
}

static void add_symbol(struct subject *subject, enum build_kind build, const struct symbol *symbol,
                       uint64_t size)
{
    for (size_t i = 0; i < subject->symbol_count; i++) {
        struct shared_symbol *known = &subject->symbols[i];
        if (!known->addresses[build] && known->size == size &&
            strcmp(known->name, symbol->name) == 0) {
            known->addresses[build] = (uintptr_t)symbol->address;
            return;
        }
    }
    if (subject->symbol_count == MAX_VARIABLES || size > MAX_VARIABLE_BYTES - subject->heap_offset)
        return;
    struct shared_symbol *added = &subject->symbols[subject->symbol_count++];
    *added = (struct shared_symbol){symbol->name, {0}, (uint32_t)size, subject->heap_offset};
    added->addresses[build] = (uintptr_t)symbol->address;
    subject->heap_offset += (added->size + 7) & ~7U;
}

static void add_symbols(struct subject *subject, enum build_kind build)
{
    for (size_t i = 0; i < subject->table.symbol_count; i++) {
        const struct symbol *symbol = &subject->table.symbols[i];
        if (symbol->size == 0)
            continue;
        if (is_in_section(symbol, build, "data") || is_in_section(symbol, build, "zeroed"))
            add_symbol(subject, build, symbol, symbol->size);
        else if (is_in_section(symbol, build, "code"))
            add_symbol(subject, build, symbol, 0);
    }
}

struct subject subject_open(struct run *run, const struct coverage *coverage)
{
    struct subject subject = {
        .run = run,
        .coverage = coverage,
        .limits = limits_within(&run->supervisor, ns_of(MAX_TEST_SECONDS)),
        .symbols = must_calloc(MAX_VARIABLES, sizeof *subject.symbols),
    };
    struct command objdump = binary_command(&run->binary);
    command_add(&objdump, "objdump");
    if (!read_symbols(&objdump, run->binary.path, &subject.table))
        fatal("cannot list the program's variables: %s", subject.table.listing);
    add_symbols(&subject, BUILD_PLAIN);
    add_symbols(&subject, BUILD_INSTRUMENTED);
    add_symbols(&subject, BUILD_DEBUG);
    return subject;
}

void subject_close(struct subject *subject)
{
    free_symbols(&subject->table);
    free(subject->symbols);
}

struct worker *start_worker(const struct subject *subject, const struct trace *trace,
                            struct job job)
{
    /* No canary and no payloads, as in a timed pass, or the allocator could tell the two apart. */
    job.unguarded = true;
    job.level = CHECK_PLACEMENT;
    job.scratch_bytes += sizeof(struct checker_exchange) + subject->heap_offset;
    struct worker *worker =
        worker_start_within(&subject->run->supervisor, subject->limits, trace, job);
    worker->hang_ns = ns_of(STALL_SECONDS);
    return worker;
}

bool perform(struct subject *subject, struct worker *worker, enum checker_task task,
             uint64_t max_blocks)
{
    volatile struct checker_exchange *exchange = worker->shared.scratch;
    exchange->max_blocks = max_blocks;
    exchange->blocks = exchange->exit_pc = exchange->site_count = 0;
    exchange->finished = exchange->failed = false;
    bool done = worker_do(worker, TASK_CHECKER, task);
    subject->has_timed_out |= worker->fault.kind == FAULT_TIMEOUT;
    return done && exchange->finished;
}

/*
 * Pointers to variables and functions, which each build has at addresses of its own.
 */

/* A list's sentinel may be known by an address a little outside the variable that holds it. */
enum { NEAR_VARIABLE = 32 };

static uintptr_t distance(const struct shared_symbol *symbol, enum build_kind build,
                          uintptr_t address)
{
    uintptr_t start = symbol->addresses[build];
    if (!start || symbol->size == 0)
        return start && address == start ? 0 : UINTPTR_MAX;
    return address < start                  ? start - address
           : address < start + symbol->size ? 0
                                            : address - (start + symbol->size) + 1;
}

static const struct shared_symbol *nearest_symbol(const struct subject *subject,
                                                  enum build_kind build, uintptr_t address,
                                                  uintptr_t within)
{
    const struct shared_symbol *nearest = NULL;
    for (size_t i = 0; i < subject->symbol_count; i++) {
        uintptr_t gap = distance(&subject->symbols[i], build, address);
        if (gap <= within) {
            nearest = &subject->symbols[i];
            within = gap;
        }
    }
    return nearest;
}

const struct shared_symbol *variable_at(const struct subject *subject, uintptr_t address)
{
    const struct shared_symbol *symbol = nearest_symbol(subject, BUILD_INSTRUMENTED, address, 0);
    return symbol && symbol->size > 0 ? symbol : NULL;
}

static void relocate(const struct subject *subject, unsigned char *bytes, uint64_t length,
                     enum build_kind from, enum build_kind to)
{
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    if (from == to)
        return;
    for (size_t i = 0; i < subject->symbol_count; i++) {
        uintptr_t start = subject->symbols[i].addresses[from];
        uintptr_t end = start + subject->symbols[i].size + NEAR_VARIABLE;
        lowest = start && start - NEAR_VARIABLE < lowest ? start - NEAR_VARIABLE : lowest;
        highest = end > highest ? end : highest;
    }
    /* A link that follows a 4-byte header need not be aligned. */
    for (uint64_t at = 0; at + sizeof(uintptr_t) <= length; at += 4) {
        uintptr_t word;
        memcpy(&word, bytes + at, sizeof word);
        if (word - lowest > highest - lowest)
            continue;
        const struct shared_symbol *symbol = nearest_symbol(subject, from, word, NEAR_VARIABLE);
        if (symbol && symbol->addresses[to]) {
            word += symbol->addresses[to] - symbol->addresses[from];
            memcpy(bytes + at, &word, sizeof word);
        }
    }
}

/*
 * Taking snapshots.
 */

/* The plain build's variables, or those of another that the plain one lacks. */
static bool is_saved_from(const struct shared_symbol *symbol, enum build_kind build)
{
    return symbol->size > 0 && symbol->addresses[build] &&
           (build == BUILD_PLAIN || !symbol->addresses[BUILD_PLAIN]);
}

static void list_variables(const struct subject *subject, struct checker_exchange *exchange,
                           enum build_kind build)
{
    uint32_t count = 0;
    for (size_t i = 0; i < subject->symbol_count; i++) {
        const struct shared_symbol *symbol = &subject->symbols[i];
        if (symbol->size > 0 && symbol->addresses[build])
            exchange->variables[count++] =
                (struct variable_place){symbol->addresses[build], symbol->offset, symbol->size};
    }
    exchange->variable_count = count;
    exchange->heap_offset = subject->heap_offset;
}

static struct worker *start_saving(const struct test_heap *heap, enum build_kind build)
{
    struct job job = {.build = build, .scratch_bytes = WORKLOAD_HEAP_LIMIT};
    return start_worker(heap->subject, &heap->workload.trace, job);
}

static bool save(const struct test_heap *heap, struct worker *worker, uint32_t requests)
{
    struct checker_exchange *exchange = worker->shared.scratch;
    list_variables(heap->subject, exchange, worker->job.build);
    exchange->pause = requests;
    return perform(heap->subject, worker, CHECKER_SAVE, hang_limit(MAX_SOUND_BLOCKS)) &&
           worker->answer.heap_bytes <= WORKLOAD_HEAP_LIMIT;
}

static void copy_variables(const struct subject *subject, const struct worker *worker,
                           struct heap_snapshot snapshot)
{
    const struct checker_exchange *exchange = worker->shared.scratch;
    for (size_t i = 0; i < subject->symbol_count; i++) {
        const struct shared_symbol *symbol = &subject->symbols[i];
        if (!is_saved_from(symbol, worker->job.build))
            continue;
        unsigned char *bytes = snapshot.bytes + symbol->offset;
        memcpy(bytes, exchange->snapshot + symbol->offset, symbol->size);
        relocate(subject, bytes, symbol->size, worker->job.build, BUILD_INSTRUMENTED);
    }
}

/* Old headers inside a payload would make a wrong size look right. */
static void fill_payloads(const struct test_heap *heap, struct heap_snapshot snapshot,
                          uint32_t served)
{
    const struct request *requests = heap->workload.trace.requests;
    bool *is_freed = must_calloc(served, sizeof *is_freed);
    for (uint32_t i = served; i-- > 0;) {
        size_t size = (size_t)requests[i].size;
        unsigned char *payload = find_in_snapshot(heap->subject, snapshot, heap->layout[i], size);
        if (requests[i].origin != NO_BLOCK)
            is_freed[requests[i].origin] = true;
        if (!is_freed[i] && payload)
            payload_fill(payload, payload_phase(i), 0, size);
    }
    free(is_freed);
}

static struct heap_snapshot copy_snapshot(const struct test_heap *heap, const struct worker *worker,
                                          uint32_t served)
{
    const struct subject *subject = heap->subject;
    const struct checker_exchange *exchange = worker->shared.scratch;
    size_t heap_bytes = (size_t)worker->answer.heap_bytes;
    struct heap_snapshot snapshot = {must_calloc(subject->heap_offset + heap_bytes + 1, 1),
                                     heap_bytes};
    unsigned char *bytes = snapshot.bytes + subject->heap_offset;

    copy_variables(subject, worker, snapshot);
    memcpy(bytes, exchange->snapshot + subject->heap_offset, heap_bytes);
    relocate(subject, bytes, heap_bytes, BUILD_PLAIN, BUILD_INSTRUMENTED);
    fill_payloads(heap, snapshot, served);
    return snapshot;
}

/* `bare` is the snapshot at the pause before its payloads were filled, and is used up. */
static void list_unread_words(struct test_heap *heap, struct heap_snapshot bare)
{
    const struct subject *subject = heap->subject;
    const uint32_t *before = (const void *)(bare.bytes + subject->heap_offset);
    const uint32_t *after = (const void *)(heap->snapshots[AT_PAUSE].bytes + subject->heap_offset);

    for (uint32_t i = 0; i < heap->word_count; i++) {
        unsigned char *live =
            find_in_snapshot(subject, bare, heap->words[i].address, heap->words[i].size);
        if (live)
            memset(live, 0, heap->words[i].size);
    }
    for (size_t i = 0; i < bare.heap_bytes / sizeof *after; i++)
        if (after[i] != 0 && after[i] == before[i] && heap->unread_count < MAX_LIVE_WORDS)
            heap->unread[heap->unread_count++] =
                (struct live_word){.address = HEAP_START + i * sizeof *after,
                                   .value = after[i],
                                   .size = sizeof *after};
}

static bool has_own_variables(const struct subject *subject, enum build_kind build)
{
    for (size_t i = 0; i < subject->symbol_count; i++)
        if (is_saved_from(&subject->symbols[i], build))
            return true;
    return false;
}

/*
 * A variable that only a checker under DEBUG reads is missing from the plain build. It gets the
 * value that it had some requests ago: right for a pointer to either end of the heap, and of no use
 * as a checksum.
 */
static bool add_own_variables(struct test_heap *heap, enum build_kind build, uint32_t requests)
{
    struct worker *worker = start_saving(heap, build);
    bool saved = save(heap, worker, requests);
    for (unsigned i = 0; saved && i < SNAPSHOTS; i++)
        copy_variables(heap->subject, worker, heap->snapshots[i]);
    worker_stop(worker);
    return saved;
}

static bool saves_the_same(const struct test_heap *heap, struct worker *worker, uint32_t requests)
{
    return save(heap, worker, requests) &&
           memcmp(worker->shared.pointers, heap->layout, requests * sizeof(uintptr_t)) == 0;
}

bool take_snapshots(struct test_heap *heap)
{
    static const enum build_kind others[] = {BUILD_DEBUG, BUILD_INSTRUMENTED};
    uint32_t first = heap->workload.pause - AT_PAUSE, last_growth = 0;
    struct worker *worker = start_saving(heap, BUILD_PLAIN);
    struct checker_exchange *exchange = worker->shared.scratch;
    bool same = true;

    for (uint32_t i = 0; i < SNAPSHOTS && same; i++) {
        same = saves_the_same(heap, worker, first + i);
        /* A heap never shrinks, so every snapshot has all the words of the first. */
        same = same && (i == 0 || worker->answer.heap_bytes >= heap->snapshots[0].heap_bytes);
        if (same)
            heap->snapshots[i] = copy_snapshot(heap, worker, first + i);
        if (i == 0)
            last_growth = exchange->last_growth % (first + 1);
    }
    if (same)
        list_unread_words(
            heap, (struct heap_snapshot){exchange->snapshot, heap->snapshots[AT_PAUSE].heap_bytes});
    same = same && saves_the_same(heap, worker, heap->workload.trace.count);
    worker_stop(worker);

    for (size_t i = 0; i < COUNT_OF(others) && same; i++)
        if (has_own_variables(heap->subject, others[i]) &&
            !add_own_variables(heap, others[i], last_growth))
            add_own_variables(heap, others[i], 0);
    return same;
}

unsigned char *find_in_snapshot(const struct subject *subject, struct heap_snapshot snapshot,
                                uintptr_t address, size_t size)
{
    uint64_t offset = address - HEAP_START;
    if (offset < snapshot.heap_bytes)
        return size <= snapshot.heap_bytes - offset ? snapshot.bytes + subject->heap_offset + offset
                                                    : NULL;
    const struct shared_symbol *variable = variable_at(subject, address);
    if (!variable)
        return NULL;
    offset = address - variable->addresses[BUILD_INSTRUMENTED];
    return size <= variable->size - offset ? snapshot.bytes + variable->offset + offset : NULL;
}

/*
 * Asking the checker.
 */

static struct worker *start_asking(struct question question)
{
    static const struct trace no_requests;
    struct job job = {.build = BUILD_INSTRUMENTED, .scratch_bytes = WORKLOAD_HEAP_LIMIT};
    return start_worker(question.heap->subject, &no_requests, job);
}

/* The change is made here, so the worker never holds the sound word or its address. */
static bool put_question(struct worker *worker, struct question question, struct mode mode,
                         uint64_t max_blocks)
{
    struct subject *subject = question.heap->subject;
    struct checker_exchange *exchange = worker->shared.scratch;
    struct heap_snapshot sound = question.heap->snapshots[question.snapshot];
    struct heap_snapshot shown = {exchange->snapshot, sound.heap_bytes};
    struct change change = question.change;
    size_t length = subject->heap_offset + (size_t)sound.heap_bytes;

    memcpy(shown.bytes, sound.bytes, length);
    if (change.size > 0)
        memcpy(find_in_snapshot(subject, shown, change.address, change.size), &change.value,
               change.size);
    relocate(subject, shown.bytes, length, BUILD_INSTRUMENTED, mode.build);
    list_variables(subject, exchange, mode.build);
    exchange->heap_bytes = shown.heap_bytes;
    exchange->build = mode.build;
    exchange->argument = mode.argument;
    return perform(subject, worker, CHECKER_ASK, max_blocks);
}

bool has_quit(struct fault fault)
{
    return fault.kind == FAULT_EXIT || (fault.kind == FAULT_CRASH && fault.detail == SIGABRT);
}

struct response ask(struct worker **worker, struct question question, struct mode mode,
                    uint64_t max_blocks)
{
    enum { BYTES_COPIED_PER_BLOCK = 16 };
    if (!*worker)
        *worker = start_asking(question);
    bool returned = put_question(*worker, question, mode, max_blocks);
    const volatile struct checker_exchange *exchange = (*worker)->shared.scratch;
    struct fault fault = (*worker)->fault;
    uint64_t copied = question.heap->subject->heap_offset +
                      question.heap->snapshots[question.snapshot].heap_bytes;

    struct response response = {
        .ending = exchange->failed || has_quit(fault) ? ENDING_FAILED
                  : returned                          ? ENDING_RETURNED
                                                      : ENDING_CRASHED,
        .exit_pc = exchange->exit_pc,
        .blocks = exchange->blocks,
        .site_count = exchange->site_count,
    };
    response.blocks = response.blocks < max_blocks ? response.blocks : max_blocks;
    response.work = response.blocks + copied / BYTES_COPIED_PER_BLOCK +
                    (fault.kind == FAULT_HANG ? STALL_WORK : 0);
    response.site_count =
        response.site_count < MAX_OUTPUT_SITES ? response.site_count : MAX_OUTPUT_SITES;
    response.sites = must_calloc(response.site_count + 1, sizeof *response.sites);
    for (uint32_t i = 0; i < response.site_count; i++)
        response.sites[i] = exchange->sites[i];

    if (fault.kind != FAULT_NONE) {
        worker_stop(*worker);
        *worker = NULL;
    }
    return response;
}

char *listen_to(struct question question, struct mode mode, uint64_t max_blocks)
{
    struct worker *worker = start_asking(question);
    ((struct checker_exchange *)worker->shared.scratch)->prints = true;
    put_question(worker, question, mode, max_blocks);
    char *output = output_text(&worker->output);
    worker_stop(worker);
    return output;
}
