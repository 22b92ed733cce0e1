/*
 * Replays a trace on the unoptimized build, and logs what it does. It judges nothing: that is for
 * the supervisor, which a stray store cannot reach. It is built without the sanitizers.
 */
#include <string.h>
#include <unistd.h>

#include "memlib.h"
#include "util/util.h"
#include "worker/access_log.h"
#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/worker.h"

/*
 * The basic blocks that a call may run before it counts as endless: enough to walk every block
 * many times over, to copy the request's bytes one by one, and to carve new memory into blocks.
 */
enum { STEPS_PER_CALL = 20000, STEPS_PER_BLOCK = 100, STEPS_PER_BYTE = 4, MAX_BYTES = 1 << 20 };

/* Calls this deep have run away. */
enum { MAX_DEPTH = 5000 };

/* When there are this many details, all go but the first and the last few. */
enum { MAX_DETAILS = 1 << 18, DETAILS_KEPT = 1 << 15 };

/* A copy of a small struct is a few stores, and not a payload on the move. */
enum { MAX_STORE_BYTES = 32 };

enum { FRAMES_WATCHED = 16, FRAME_WORDS = 128 };

/* At 32 bits, the bottom of a frame holds the arguments of each hook in turn. */
enum { ARGUMENT_WORDS = sizeof(void *) == 4 ? 4 : 0 };

/* A function's locals, as they were at its last event. */
struct frame {
    uintptr_t *start;
    size_t count;
    uintptr_t words[FRAME_WORDS];
};

/* A hook has no argument to carry this. */
static struct {
    struct session *session;
    struct access_log *log;
    struct watch_options options;
    uintptr_t stack_top;
    bool has_started;
    uint32_t served;
    uint32_t serial;
    uint32_t details;
    uint64_t steps_left;

    uint32_t callers[CALLS_KEPT + 1];  /* for each depth, the site that made the call */
    uintptr_t entries[CALLS_KEPT + 1]; /* and where its function starts */
    size_t depth;                      /* of the last event */
    uint16_t site_table[2 * MAX_SITES];
    struct frame frames[FRAMES_WATCHED + 1];

    /* A hook runs before its store, so the values are filled in by the next one. */
    struct event *stores[MAX_STORE_BYTES / sizeof(uint64_t)];
    uint64_t replaced[MAX_STORE_BYTES / sizeof(uint64_t)];
    size_t store_count;

    struct event changed; /* the load that an experiment has changed, to be put back */
    struct event discarded[MAX_STORE_BYTES / sizeof(uint64_t)];
} watch;

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* A bad address crashes here, just as it was about to in mm.c. */
static uint64_t peek(uintptr_t address, uint64_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < smaller(size, sizeof value); i++)
        value |= (uint64_t)((volatile unsigned char *)address)[i] << 8 * i;
    return value;
}

static void poke(uintptr_t address, uint64_t size, uint64_t value)
{
    memcpy((void *)address, &value, (size_t)smaller(size, sizeof value));
}

static _Noreturn void end_log(enum log_end end)
{
    watch.log->end = end;
    _exit(STATUS_FAILED);
}

/* 0 if there are too many. The sites form a tree, whose edges are kept in a hash table. */
static uint32_t find_site(uint32_t caller, uint32_t pc)
{
    struct access_log *log = watch.log;
    for (uint32_t hash = (pc + (caller << 16)) * 0x9E3779B1u >> 15;; hash++) {
        uint16_t *slot = &watch.site_table[hash % COUNT_OF(watch.site_table)];
        if (*slot == 0 && log->site_count < MAX_SITES) {
            log->sites[log->site_count] = (struct site){pc, caller};
            *slot = (uint16_t)log->site_count++;
        }
        if (*slot == 0 || (log->sites[*slot].pc == pc && log->sites[*slot].caller == caller))
            return *slot;
    }
}

/* A recursive call folds back onto its first instance, or a tree walk would fill the table. */
static uint32_t find_call_site(uint32_t caller, uint32_t pc)
{
    for (uint32_t outer = caller; outer != 0; outer = watch.log->sites[outer].caller)
        if (watch.log->sites[outer].pc == pc)
            return outer;
    return find_site(caller, pc);
}

static void drop_old_details(void)
{
    struct access_log *log = watch.log;
    uint32_t kept = 0, seen = 0;
    for (uint32_t i = 0; i < log->event_count; i++) {
        seen += is_detail(&log->events[i]);
        if (!is_detail(&log->events[i]) || seen <= DETAILS_KEPT ||
            seen > MAX_DETAILS - DETAILS_KEPT)
            log->events[kept++] = log->events[i];
    }
    watch.details -= log->event_count - kept;
    log->event_count = kept;
}

static bool is_wanted(const struct event *event)
{
    if (watch.options.experiment.load)
        return event->serial == watch.options.experiment.observed;
    return !is_detail(event) || !watch.options.omits_details;
}

/* Locals have no serial number of their own, since not every replay looks at them. */
static struct event *add(struct event event, size_t depth, uintptr_t pc)
{
    struct access_log *log = watch.log;
    watch.depth = depth;
    event.serial = event.kind == EVENT_LOCAL ? watch.serial : ++watch.serial;
    if (!is_wanted(&event))
        return memcpy(&watch.discarded[watch.store_count], &event, sizeof event);
    if (log->event_count == MAX_EVENTS)
        end_log(LOG_FULL);
    event.depth = (uint8_t)smaller(depth, UINT8_MAX);
    if (pc)
        event.site = (uint16_t)find_site(watch.callers[smaller(depth, CALLS_KEPT)], (uint32_t)pc);
    watch.details += is_detail(&event);
    log->events[log->event_count] = event;
    return &log->events[log->event_count++];
}

static struct event *add_here(struct event event, uintptr_t pc)
{
    return add(event, call_stack()->depth, pc);
}

static void add_local(uintptr_t address, size_t size, size_t depth, uintptr_t pc)
{
    struct event local = {peek(address, size), size, address, .kind = EVENT_LOCAL};
    if (!is_within(instrumented_code(), (uintptr_t)local.value, 1))
        add(local, depth, pc);
}

/* The compiler calls no hook for a local, but an unoptimized one lives in its stack frame. */
static void note_locals(size_t depth, uintptr_t pc)
{
    if (depth > FRAMES_WATCHED || watch.options.omits_details || watch.options.experiment.load)
        return;
    struct frame *frame = &watch.frames[depth];
    for (size_t i = 0; i < frame->count; i++) {
        uint64_t now = frame->start[i], change = now ^ frame->words[i];
        uintptr_t address = (uintptr_t)&frame->start[i];
        frame->words[i] = frame->start[i];
        if (change == 0)
            continue;
        if (now >> 32 == 0 || now - HEAP_START <= mem_heapsize() || now >> 32 == (uint32_t)now) {
            add_local(address, sizeof(uintptr_t), depth, pc);
            continue;
        }
        /* Two ints share this word. */
        if ((uint32_t)change)
            add_local(address, 4, depth, pc);
        if (change >> 32)
            add_local(address + 4, 4, depth, pc);
    }
}

static void open_frame(size_t depth, uintptr_t *start)
{
    if (depth > FRAMES_WATCHED)
        return;
    struct frame *frame = &watch.frames[depth];
    frame->start = start;
    frame->count = (size_t)smaller((size_t)(frame[-1].start - start), FRAME_WORDS);
    /* Not with memcpy, which a sanitizer checks even in a file that is built without one. */
    for (size_t i = 0; i < frame->count; i++)
        frame->words[i] = ((volatile uintptr_t *)start)[i];
}

/* Catches up with what mm.c has done since the last hook. */
static void catch_up(size_t depth, uintptr_t pc, bool is_load)
{
    for (size_t i = 0; i < watch.store_count; i++) {
        struct event *store = watch.stores[i];
        store->value = peek(store->address, store->size);
        store->is_done = true;
        store->is_no_op = store->value == watch.replaced[i];
    }
    if (watch.changed.size > 0)
        poke(watch.changed.address, watch.changed.size, watch.changed.value);
    watch.changed.size = 0;

    /* In `*a = *b` of a struct, the store's hook and then the load's come before either access. */
    if (!is_load || watch.store_count == COUNT_OF(watch.stores))
        watch.store_count = 0;
    if (watch.store_count == 0 && watch.details >= MAX_DETAILS)
        drop_old_details();
    note_locals(depth, pc);
}

static bool is_local(uintptr_t address)
{
    return is_local_variable(address, 1, watch.stack_top);
}

static void note_load(uintptr_t address, size_t size, uintptr_t pc)
{
    const struct experiment *experiment = &watch.options.experiment;
    if (is_local(address))
        return;
    struct event *load = add_here((struct event){0, size, address, .kind = EVENT_LOAD}, pc);
    load->value = peek(address, size);
    load->is_done = true;
    if (load->serial == experiment->load) {
        poke(address, size, load->value ^ experiment->flipped);
        watch.changed = experiment->is_lasting ? (struct event){0} : *load;
    }
}

static void note_stores(uintptr_t address, size_t size, uintptr_t pc)
{
    for (size_t done = 0; done < size && !is_local(address); done += sizeof(uint64_t)) {
        struct event store = {0, smaller(size - done, sizeof(uint64_t)), address + done,
                              .kind = EVENT_STORE};
        watch.stores[watch.store_count] = add_here(store, pc);
        watch.replaced[watch.store_count++] = peek(store.address, store.size);
    }
}

static void on_load(uintptr_t address, size_t size, uintptr_t pc)
{
    catch_up(call_stack()->depth, pc, true);
    note_load(address, size, pc);
}

static void on_store(uintptr_t address, size_t size, uintptr_t pc)
{
    catch_up(call_stack()->depth, pc, false);
    if (size <= MAX_STORE_BYTES)
        note_stores(address, size, pc);
    else if (!is_local(address))
        add_here((struct event){0, size, address, .kind = EVENT_FILL}, pc);
}

/* A small memcpy to or from a local is how portable code loads and stores a word. */
static void on_bulk(uintptr_t to, uintptr_t from, size_t size, uintptr_t pc)
{
    catch_up(call_stack()->depth, pc, false);
    if (size == 0)
        return;
    if (from && size <= MAX_STORE_BYTES && (is_local(to) || is_local(from))) {
        note_load(from, size, pc);
        note_stores(to, size, pc);
    } else if (!is_local(to)) {
        add_here((struct event){from, size, to, .kind = from ? EVENT_COPY : EVENT_FILL}, pc);
    }
}

/* gcc starts a function's last basic block after it has announced the return. */
static size_t depth_of_step(uintptr_t pc)
{
    size_t depth = call_stack()->depth;
    if (watch.depth <= depth || depth >= CALLS_KEPT)
        return depth;
    uintptr_t callee = watch.entries[depth + 1], caller = watch.entries[depth];
    return depth + (pc >= callee && (caller < callee || pc < caller));
}

static void on_basic_block(uintptr_t pc)
{
    size_t depth = depth_of_step(pc);
    catch_up(depth, pc, false);
    add((struct event){.kind = EVENT_STEP}, depth, pc);
    if (watch.steps_left-- == 0 && watch.options.stops_loops)
        end_log(call_stack()->depth > CALLS_KEPT ? LOG_RECURSED : LOG_LOOPED);
}

static void on_call(uintptr_t pc)
{
    const struct call_stack *calls = call_stack();
    size_t depth = calls->depth;
    uintptr_t call_pc = depth > 1 && depth <= CALLS_KEPT ? calls->callers[depth - 1] : 0;

    catch_up(depth - 1, call_pc, false);
    if (call_pc)
        watch.callers[depth] = find_call_site(watch.callers[depth - 1], (uint32_t)call_pc);
    if (depth <= CALLS_KEPT)
        watch.entries[depth] = pc;
    open_frame(depth, (uintptr_t *)__builtin_dwarf_cfa() + ARGUMENT_WORDS);
    add_here((struct event){.kind = EVENT_ENTER}, pc);
    if (depth > MAX_DEPTH && watch.options.stops_loops)
        end_log(LOG_RECURSED);
}

static void on_grow(intptr_t increment, uintptr_t pc)
{
    catch_up(call_stack()->depth, pc, false);
    if (mem_heapsize() < MAX_BYTES)
        watch.steps_left +=
            STEPS_PER_BYTE * smaller((uint64_t)increment, MAX_BYTES - mem_heapsize());
    add_here(
        (struct event){(uint64_t)increment, 0, HEAP_START + mem_heapsize(), .kind = EVENT_GROW},
        pc);
}

static void on_quit(uintptr_t pc)
{
    catch_up(call_stack()->depth, pc, false);
    add_here((struct event){.kind = EVENT_QUIT}, pc);
}

/* Or a local that gets the same value as in the last call would seem not to change. */
__attribute__((noinline)) static void scrub_stack(void)
{
    uintptr_t words[FRAMES_WATCHED * FRAME_WORDS];
    memset(words, UNSET_BYTE, sizeof words);
    __asm__ volatile("" : : "r"(words) : "memory");
}

static void begin_call(enum stage stage, uint32_t request)
{
    add((struct event){request, stage, .kind = EVENT_CALL}, 0, 0);
    uint64_t bytes = stage == STAGE_REQUEST ? watch.session->shared.steps[request].size : 0;
    watch.steps_left = STEPS_PER_CALL + (uint64_t)STEPS_PER_BLOCK * watch.served +
                       smaller(mem_heapsize(), MAX_BYTES) / 8 +
                       STEPS_PER_BYTE * smaller(bytes, MAX_BYTES);
    scrub_stack();
}

static bool end_call(bool is_accepted, const void *result)
{
    catch_up(0, 0, false);
    add((struct event){.address = (uintptr_t)result, .kind = EVENT_RESULT, .is_done = is_accepted},
        0, 0);
    return is_accepted;
}

static void serve(struct session *session)
{
    bool is_well = true;
    if (!watch.has_started) {
        watch.has_started = true;
        begin_call(STAGE_INIT, NO_BLOCK);
        is_well = end_call(check_until(session, 0), NULL);
    }
    while (is_well && watch.served < watch.log->stop) {
        uint32_t request = watch.served;
        begin_call(STAGE_REQUEST, request);
        is_well = check_until(session, ++watch.served);
        end_call(is_well, session->shared.pointers[request]);
    }
}

static void check(struct session *session)
{
    uint32_t request = watch.served > 0 ? watch.served - 1 : NO_BLOCK;
    begin_call(STAGE_CHECKER, request);
    end_call(call_checker(session, request), NULL);
}

static void start(struct session *session)
{
    watch.session = session;
    watch.log = session->shared.scratch;
    watch.options = watch.log->options;
    watch.log->site_count = 1;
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

void perform_explain_task(struct session *session, uint64_t argument)
{
    if (!watch.session)
        start(session);
    watch.frames[0].start = __builtin_frame_address(0);
    watch.stack_top = (uintptr_t)watch.frames[0].start;

    switch ((enum watch_task)argument) {
    case WATCH_SERVE:
        serve(session);
        break;
    case WATCH_CHECK:
        check(session);
        break;
    case WATCH_RESTART:
        check_restart(session);
        watch.has_started = false;
        watch.served = 0;
        break;
    }
}
