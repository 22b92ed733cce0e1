/*
 * The worker's side of the audit: watches each access of the instrumented build, and moves the
 * plain build's state from one process to the next.
 */
#include "worker/audit.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"
#include "worker/cost.h"
#include "worker/heap.h"
#include "worker/hooks.h"

/* A trace is watched for this many basic blocks. An ordinary request takes 10 to 30. */
enum { BLOCKS_PER_REQUEST = 30, BLOCKS_PER_TRACE = 300000 };

/* For the hooks. */
static struct {
    struct watch_report report;
    struct coverage *coverage;
    uint64_t allowance;
    struct range heap;
    uintptr_t stack_top;

    /* The live payloads. The last unit of one may hold a header too, so it is kept apart. */
    struct placement whole_units;
    uint8_t *last_units; /* for each unit of the heap, how many of its bytes end a payload */
    uint64_t unit_count;

    uintptr_t highest_end, highest_pc; /* of the stores to the heap */
    jmp_buf escape;
} watch;

static _Noreturn void stop(enum bad_access access, uintptr_t pc)
{
    watch.report.bad_access = access;
    watch.report.pc = pc;
    longjmp(watch.escape, 1);
}

static bool is_object(const void *object, size_t object_size, uintptr_t address, size_t size)
{
    return is_within((struct range){(uintptr_t)object, (uintptr_t)object + object_size}, address,
                     size);
}

/* Constants, the streams, what __builtin_cpu_supports reads, and the environment's strings. */
static bool is_public(uintptr_t address, size_t size)
{
    extern char __executable_start[], __data_start[], *__libc_stack_end;
    extern const uint32_t __cpu_model[4] __attribute__((weak));
    extern const uint32_t __cpu_features2[3] __attribute__((weak));
    struct range read_only = {(uintptr_t)__executable_start, (uintptr_t)__data_start};

    return is_within(read_only, address, size) || address >= (uintptr_t)__libc_stack_end ||
           is_object(&stdout, sizeof(FILE *), address, size) ||
           is_object(&stderr, sizeof(FILE *), address, size) ||
           is_object(__cpu_model, sizeof __cpu_model, address, size) ||
           is_object(__cpu_features2, sizeof __cpu_features2, address, size);
}

static void count_access(enum work work, uintptr_t address, size_t size)
{
    if (is_within(watch.heap, address, size) || !is_local_variable(address, size, watch.stack_top))
        watch.report.work[work]++;
}

static void watch_load(uintptr_t address, size_t size, uintptr_t pc)
{
    if (!is_within(watch.heap, address, size) && !is_own_variable(address, size, watch.stack_top) &&
        !is_public(address, size))
        stop(ACCESS_FOREIGN_LOAD, pc);
    count_access(WORK_LOADS, address, size);
}

static bool touches_payload(uintptr_t address, size_t size)
{
    uint64_t offset = address - HEAP_START, unit = offset / MM_ALIGNMENT;
    if (unit < watch.unit_count && watch.last_units[unit] > offset % MM_ALIGNMENT)
        return true;
    return placement_overlaps(&watch.whole_units, address, size);
}

/* A bit-field is stored with the rest of its word, which may reach into a payload, unchanged. */
static bool may_change_payload(uintptr_t address, size_t size)
{
    if (!touches_payload(address, size))
        return false;
    return size > sizeof(uint64_t) ||
           (touches_payload(address, 1) && touches_payload(address + size - 1, 1));
}

static void watch_store(uintptr_t address, size_t size, uintptr_t pc)
{
    if (!is_within(watch.heap, address, size)) {
        if (!is_own_variable(address, size, watch.stack_top))
            stop(ACCESS_FOREIGN_STORE, pc);
    } else if (may_change_payload(address, size)) {
        stop(ACCESS_PAYLOAD_STORE, pc);
    } else if (address + size > watch.highest_end) {
        watch.highest_end = address + size;
        watch.highest_pc = pc;
    }
    count_access(WORK_STORES, address, size);
    if (size > WIDEST_MOVE)
        watch.report.work[WORK_BYTES_COPIED] += size;
}

static void count_block(uintptr_t pc)
{
    cover_block(watch.coverage, pc);
    if (++watch.report.work[WORK_BLOCKS] > watch.allowance)
        stop(ACCESS_OWN, pc);
}

static void count_call(uintptr_t pc)
{
    (void)pc;
    watch.report.work[WORK_CALLS]++;
}

static void forget_payload(uintptr_t address, uint64_t size)
{
    if (size == 0)
        return;
    placement_release(&watch.whole_units, address, size);
    watch.last_units[(address - HEAP_START + size - 1) / MM_ALIGNMENT] = 0;
}

/* False if the block is out of place. */
static bool note_payload(uintptr_t address, uint64_t size)
{
    uint64_t rest = size % MM_ALIGNMENT;
    if (size == 0)
        return true;
    if (placement_claim(&watch.whole_units, address, size, mem_heapsize()) != FAULT_NONE)
        return false;
    placement_release(&watch.whole_units, address + size - rest, rest);
    watch.last_units[(address - HEAP_START + size - 1) / MM_ALIGNMENT] = (uint8_t)rest;
    return true;
}

/* A call may write past the break, if it then grows the heap over the place. */
static void watch_break(void)
{
    uintptr_t end = HEAP_START + mem_heapsize();
    if (watch.highest_end > end && mem_stray_write(watch.highest_end - end))
        stop(ACCESS_FOREIGN_STORE, watch.highest_pc);
    watch.highest_end = 0;
}

/* Stops at a block that is out of place. The supervisor will see that it is not the timed one. */
static void serve_watched(struct session *session)
{
    const struct step *steps = session->shared.steps;
    void **pointers = session->shared.pointers;

    for (uint32_t i = 0; i < session->job.count; i++) {
        void *old = pointers[steps[i].origin];
        forget_payload((uintptr_t)old, steps[steps[i].origin].size);
        watch.coverage->requests++;
        enter_stage(session, STAGE_REQUEST, i);
        pointers[i] = call_allocator(&session->allocator, steps[i], old);
        watch.report.served++;
        watch_break();
        if (!note_payload((uintptr_t)pointers[i], steps[i].size))
            return;
    }
}

static void watch_trace(struct session *session)
{
    static const struct observer watcher = {
        .load = watch_load,
        .store = watch_store,
        .basic_block = count_block,
        .call = count_call,
    };
    struct watch_answer *answer = session->shared.scratch;

    watch.coverage = &answer->coverage;
    watch.report.malloc_pc = (uintptr_t)session->allocator.malloc;
    watch.allowance = BLOCKS_PER_TRACE + (uint64_t)BLOCKS_PER_REQUEST * session->job.count;
    /* memlib lets an ordinary realloc read a little outside the heap. */
    watch.heap = (struct range){HEAP_START - HEAP_CHUNK,
                                HEAP_START + (uintptr_t)session->job.heap_limit + HEAP_CHUNK};
    watch.whole_units = session->placement;
    watch.unit_count = session->job.heap_limit / MM_ALIGNMENT + 1;
    watch.last_units = pages_map((size_t)watch.unit_count);
    watch.stack_top = (uintptr_t)__builtin_frame_address(0);

    observe(&watcher);
    if (setjmp(watch.escape) == 0) {
        if (start_allocator(session))
            serve_watched(session);
    }
    observe(NULL);
    pages_unmap(watch.last_units, (size_t)watch.unit_count);
    answer->report = watch.report;
}

static void hand_over(struct session *session, struct handover *handover)
{
    uint64_t room = session->job.scratch_bytes - sizeof *handover - handover->room_for_globals;
    if (globals_size() > handover->room_for_globals || mem_heapsize() > room) {
        report_fault(session, FAULT_OUTSIDE_HEAP, NULL, NO_BLOCK);
        return;
    }
    save_globals(handover->bytes);
    memcpy(handover->bytes + handover->room_for_globals, mem_heap_lo(), mem_heapsize());
}

static void take_over(struct session *session, const struct handover *handover)
{
    if (!grow_heap_to(handover->heap_bytes)) {
        report_fault(session, FAULT_OUT_OF_MEMORY, NULL, NO_BLOCK);
        return;
    }
    memcpy(mem_heap_lo(), handover->bytes + handover->room_for_globals, mem_heapsize());
    load_globals(handover->bytes);
}

void perform_audit_task(struct session *session, uint64_t argument)
{
    struct handover *handover = session->shared.scratch;
    switch ((enum audit_task)argument) {
    case AUDIT_WATCH:
        watch_trace(session);
        break;
    case AUDIT_START:
        start_allocator(session);
        break;
    case AUDIT_SERVE:
        serve_bare(session, handover->from, handover->to);
        break;
    case AUDIT_HAND_OVER:
        hand_over(session, handover);
        break;
    case AUDIT_TAKE_OVER:
        take_over(session, handover);
        break;
    }
}
