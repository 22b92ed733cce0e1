/*
 * Replays a trace on the instrumented build, and logs its accesses for a diagnosis.
 */
#include <string.h>
#include <unistd.h>

#include "memlib.h"
#include "mm.h"
#include "util/util.h"
#include "worker/access_log_ring.h"
#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/watch.h"
#include "worker/worker.h"

/*
 * The basic blocks that a call may run before it counts as endless: enough to walk every block
 * many times over, and to clear or copy a heap of some size bytewise.
 */
enum { STEPS_PER_CALL = 30000, STEPS_PER_BLOCK = 100, MAX_STEPS_FOR_BYTES = 1 << 20 };

/* Calls this deep have run away, if they then overflow the stack. */
enum { MAX_CALLS = 10000 };

/* A hook has no argument to carry this. */
static struct {
    struct session *session;
    struct access_log *access_log;
    struct writers heap;
    struct globals globals;
    uintptr_t stack_top;
    uint64_t steps, step_limit;
    uint32_t call; /* the progress's count of calls, at the last basic block */

    uint32_t unfilled; /* the request whose payload is not yet in `heap` */

    /* The bytes that a store into a payload was about to replace. */
    unsigned char replaced[16];
    size_t replaced_count;
} watch;

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static struct progress progress(void)
{
    return watch.session->shared.box->progress;
}

/* A store that left a payload as it was has done no harm. That shows only afterwards. */
static void confirm_payload_store(void)
{
    struct first_bad_event *first_bad_event = &watch.access_log->first_bad_event;
    size_t same = 0;
    while (same < watch.replaced_count &&
           watch.replaced[same] == *(unsigned char *)(first_bad_event->address + same))
        same++;
    if (same < watch.replaced_count)
        first_bad_event->address += same;
    else
        *first_bad_event = (struct first_bad_event){0};
    watch.replaced_count = 0;
}

static bool is_recording(void)
{
    if (watch.replaced_count > 0)
        confirm_payload_store();
    if (watch.access_log->first_bad_event.kind == EVENT_RECURSION &&
        call_stack()->depth <= MAX_CALLS)
        watch.access_log->first_bad_event = (struct first_bad_event){0};
    return watch.access_log->first_bad_event.kind == EVENT_NONE;
}

static bool is_readable_heap(uintptr_t address)
{
    return address - (HEAP_START - HEAP_CHUNK) < watch.heap.bytes + 2 * HEAP_CHUNK - 8;
}

static bool is_local(uintptr_t address)
{
    return address >= (uintptr_t)__builtin_frame_address(0) && address < watch.stack_top;
}

static struct writers *writers_of(uintptr_t address)
{
    struct global_section *section = find_section(&watch.globals, address, 1);
    return section ? &section->writers : &watch.heap;
}

/* By half the limit, whatever led up to an endless loop is over. */
static void note_if_looping(uint32_t site)
{
    watch.access_log->sites[site].is_in_loop |= watch.steps > watch.step_limit / 2;
}

static struct access *record(enum access_kind kind, uintptr_t address, size_t size, uintptr_t pc)
{
    struct access_log *access_log = watch.access_log;

    struct access *access = &access_log->accesses[access_log->access_count++ % ACCESSES_KEPT];
    *access = (struct access){
        .address = address,
        .size = size,
        .writer = last_writer(writers_of(address), address),
        .site = site_here(access_log, pc),
        .request = progress().request,
        .stage = (uint8_t)progress().stage,
        .kind = (uint8_t)kind,
        .is_known = is_readable_heap(address) || find_section(&watch.globals, address, size),
        .is_beside_heap = is_readable_heap(address) && address - HEAP_START >= mem_heapsize(),
    };
    note_if_looping(access->site);
    return access;
}

static bool is_live(uint32_t block)
{
    uint32_t index = watch.session->blocks[block].live_index;
    return index < watch.session->live_count && watch.session->live[index] == block;
}

/* False if `byte` of that store is not in a live payload. */
static bool catch_payload_store(const struct access *store, uintptr_t byte)
{
    struct writer writer = last_writer(&watch.heap, byte);
    if (writer.kind != WRITER_PAYLOAD || !is_live(writer.request))
        return false;
    uintptr_t start = (uintptr_t)watch.session->shared.pointers[writer.request];
    uintptr_t end = start + watch.session->shared.steps[writer.request].size;
    if (byte >= end)
        return false;

    watch.access_log->first_bad_event =
        (struct first_bad_event){EVENT_PAYLOAD_STORE, store->site, byte, writer.request, start};
    if (store->size <= sizeof watch.replaced) {
        watch.replaced_count = smaller(end, store->address + store->size) - byte;
        memcpy(watch.replaced, (void *)byte, watch.replaced_count);
    }
    return true;
}

static void judge_heap_store(const struct access *store)
{
    uintptr_t byte = store->address, heap_end = HEAP_START + mem_heapsize();
    for (; byte - store->address < store->size; byte += WRITTEN_WORD - byte % WRITTEN_WORD) {
        if (byte < HEAP_START || byte >= heap_end) {
            watch.access_log->first_bad_event =
                (struct first_bad_event){EVENT_STRAY_STORE, store->site, byte, NO_BLOCK, 0};
            return;
        }
        if (catch_payload_store(store, byte))
            return;
    }
}

static void note_store(const struct access *store)
{
    if (is_readable_heap(store->address))
        judge_heap_store(store);
    if (watch.access_log->first_bad_event.kind == EVENT_NONE)
        writers_note(writers_of(store->address), store->address, store->size,
                     (struct writer){store->site, store->request, WRITER_ALLOCATOR});
}

static void on_load(uintptr_t address, size_t size, uintptr_t pc)
{
    if (!is_recording() || is_local(address))
        return;
    struct access *load = record(ACCESS_LOAD, address, size, pc);
    if (load->is_known)
        memcpy(&load->value, (void *)address, smaller(size, sizeof load->value));
    const struct global_section *section =
        load->stage == STAGE_INIT ? find_section(&watch.globals, address, size) : NULL;
    if (section)
        check_if_stale(section, address, size, watch.access_log);
}

static void on_store(uintptr_t address, size_t size, uintptr_t pc)
{
    if (is_recording() && !is_local(address))
        note_store(record(ACCESS_STORE, address, size, pc));
}

/* A small memcpy is how portable code loads and stores a word. */
static void on_bulk(uintptr_t to, uintptr_t from, size_t size, uintptr_t pc)
{
    if (size == 0 || !is_recording())
        return;
    if (from && size <= sizeof(uint64_t) && (is_local(to) || is_local(from))) {
        on_load(from, size, pc);
        on_store(to, size, pc);
        return;
    }
    if (from)
        record(ACCESS_COPY_FROM, from, size, pc);
    struct access *store = record(from ? ACCESS_COPY_TO : ACCESS_FILL, to, size, pc);
    store->value = from;
    note_store(store);
}

/* Not left to on_call: a function that touches no memory may be compiled without that hook. */
static void note_if_new_call(void)
{
    if (progress().calls != watch.call)
        watch.access_log->earlier_accesses = watch.access_log->access_count;
    watch.call = progress().calls;
}

static void on_basic_block(uintptr_t pc)
{
    struct access_log *access_log = watch.access_log;
    bool is_endless = ++watch.steps > watch.step_limit;
    if (is_recording()) {
        uint32_t site = site_here(access_log, pc);
        access_log->steps[access_log->step_count++ % STEPS_KEPT] = site;

        note_if_new_call();
        note_if_looping(site);
        if (is_endless && call_stack()->depth > CALLS_KEPT)
            access_log->first_bad_event = (struct first_bad_event){
                .kind = EVENT_RECURSION, .site = access_log->sites[site].caller};
        else if (is_endless)
            access_log->first_bad_event =
                (struct first_bad_event){.kind = EVENT_LOOP, .site = site};
    }
    if (is_endless) {
        access_log->has_looped = true;
        _exit(STATUS_FAILED);
    }
}

static void note_payload(void)
{
    uint32_t block = watch.unfilled;
    watch.unfilled = NO_BLOCK;
    if (block == NO_BLOCK || watch.session->job.level < CHECK_PAYLOADS)
        return;
    uintptr_t start = (uintptr_t)watch.session->shared.pointers[block];
    uintptr_t word = watch.access_log->replay_request.word;
    size_t size = watch.session->shared.steps[block].size;

    struct writer covered = last_writer(&watch.heap, word);
    if (word - start < size && covered.kind == WRITER_ALLOCATOR)
        watch.access_log->covered = covered;
    writers_note(&watch.heap, start, size, (struct writer){0, block, WRITER_PAYLOAD});
}

static void on_call(uintptr_t pc)
{
    (void)pc;
    if (progress().stage == STAGE_CHECKER)
        note_payload();
    if (progress().stage == STAGE_INIT)
        keep_starting_values(&watch.globals);
    if (!is_recording())
        return;
    uint32_t site = enter_frame(watch.access_log);
    if (call_stack()->depth == 1) {
        watch.access_log->step_count = 0;
        watch.access_log->calls++;
    }
    if (call_stack()->depth > MAX_CALLS)
        watch.access_log->first_bad_event =
            (struct first_bad_event){.kind = EVENT_RECURSION, .site = site};
}

static void on_grow(intptr_t increment, uintptr_t pc)
{
    struct access_log *access_log = watch.access_log;
    if (!is_recording())
        return;
    access_log->growth = (struct growth){site_here(access_log, pc), progress().request, increment};
    if (increment % MM_ALIGNMENT != 0 && progress().stage != STAGE_INIT)
        access_log->odd_growth = access_log->growth;
    note_if_looping(access_log->growth.site);
}

static void on_quit(uintptr_t pc)
{
    struct access_log *access_log = watch.access_log;
    if (is_recording())
        access_log->first_bad_event =
            (struct first_bad_event){.kind = EVENT_QUIT, .site = site_here(access_log, pc)};
}

void watch_start(struct session *session)
{
    enum { TASK_FRAME_BYTES = 4096 };
    watch.session = session;
    watch.access_log = session->shared.scratch;
    watch.heap = writers_new(HEAP_START, session->job.heap_limit);
    watch.globals = globals_new();
    watch.stack_top = (uintptr_t)__builtin_frame_address(0) + TASK_FRAME_BYTES;
    observe(&(struct observer){
        .load = on_load,
        .store = on_store,
        .bulk = on_bulk,
        .basic_block = on_basic_block,
        .call = on_call,
        .grow = on_grow,
        .quit = on_quit,
    });
}

static void forget(struct writers *writers)
{
    writers_note(writers, writers->start, writers->bytes, (struct writer){0});
}

void watch_new_pass(void)
{
    forget(&watch.heap);
    for (size_t i = 0; i < COUNT_OF(watch.globals.sections); i++)
        forget(&watch.globals.sections[i].writers);
}

void watch_before(uint32_t request)
{
    uint32_t served = request == NO_BLOCK ? 0 : request;
    watch.unfilled = request;
    watch.steps = 0;
    watch.step_limit = served < watch.access_log->replay_request.loops_from
                           ? UINT64_MAX
                           : STEPS_PER_CALL + (uint64_t)STEPS_PER_BLOCK * served +
                                 smaller(mem_heapsize(), MAX_STEPS_FOR_BYTES);
}

void watch_after(uint32_t request)
{
    if (!is_recording())
        return;
    note_payload();
    if (request == NO_BLOCK)
        compare_globals(&watch.globals, watch.access_log);
}

/* A header is the nearest word below a payload that the allocator has written. */
static struct writer writer_before(uintptr_t payload)
{
    enum { HEADER_REACH = 24 };
    struct writer writer = {0};
    for (size_t back = 1; back < HEADER_REACH && writer.kind != WRITER_ALLOCATOR;
         back += WRITTEN_WORD)
        writer = last_writer(&watch.heap, payload - back);
    return writer;
}

void watch_fault(const struct fault *fault)
{
    struct access_log *access_log = watch.access_log;
    if (!is_recording())
        return;
    access_log->at_fault = last_writer(&watch.heap, fault->address);
    access_log->before_result = writer_before(fault->address);
    access_log->before_block = writer_before(fault->block_address);
}

/* With nothing to be done, the checked pass only calls mm_init. */
static bool take_step(struct session *session, const struct replay_request *replay_request,
                      uint32_t done)
{
    uint32_t request = done == 0 ? NO_BLOCK : done - 1;
    watch_before(request);
    if (!check_until(session, done))
        return false;
    watch_after(request);
    return replay_request->stop - done >= replay_request->checks || call_checker(session, request);
}

static bool take_pass(struct session *session, const struct replay_request *replay_request,
                      uint32_t stop)
{
    for (uint32_t done = 0; done <= stop; done++)
        if (!take_step(session, replay_request, done))
            return false;
    return true;
}

void perform_ring_task(struct session *session, uint64_t argument)
{
    struct access_log *access_log = session->shared.scratch;
    struct replay_request replay_request = access_log->replay_request;
    (void)argument;

    watch_start(session);
    for (uint32_t pass = 1;; pass++) {
        bool is_last = pass >= replay_request.passes;
        access_log->pass = pass;
        if (!take_pass(session, &replay_request,
                       is_last ? replay_request.stop : session->job.count) ||
            is_last)
            break;
        check_restart(session);
        watch_new_pass();
    }
    watch_fault(&session->shared.box->fault);
}
