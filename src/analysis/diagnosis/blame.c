/*
 * Finds the access that is at fault, and where its values came from.
 */
#include <signal.h>
#include <string.h>

#include "analysis/diagnosis/diagnosis.h"
#include "trace/trace.h"
#include "worker/heap.h"
#include "worker/protocol.h"

/* How far a field may lie from the address that leads to it, and a header from its payload. */
enum { FIELD_REACH = 32, HEADER_REACH = 16 };

/* A value is used soon after it is loaded. The further back, the likelier a match by chance. */
enum { MAX_AGE = 48 };

/* A larger one is unlikely to match by chance, and so need not match as closely. */
enum { RARE_SIZE = 1 << 16 };

#define FLAG_BITS ((uint64_t)7)

const struct access *in_last_call(const struct access_log *access_log, uint32_t age)
{
    uint32_t made = access_log->access_count - access_log->earlier_accesses;
    return age < made ? recent_access(access_log, age) : NULL;
}

bool is_setting(const struct access *load)
{
    bool is_old = load->writer.kind == WRITER_NOTHING || load->writer.request == NO_BLOCK;
    return is_global(load->address) && load->stage != STAGE_INIT && is_old;
}

bool is_global(uintptr_t address)
{
    return address < HEAP_START - HEAP_CHUNK;
}

bool is_word_load(const struct access *access)
{
    return access->kind == ACCESS_LOAD && access->is_known && access->size >= WRITTEN_WORD;
}

static bool is_near(uint64_t a, uint64_t b, uintptr_t reach)
{
    return (uintptr_t)(a - b + reach) <= 2 * reach;
}

/* A size of 4 bytes may have been added with its sign or without. */
static bool spans(const struct access *load, uintptr_t address)
{
    uint64_t size = load->value & ~FLAG_BITS;
    uintptr_t reach = size > RARE_SIZE ? FIELD_REACH : HEADER_REACH;
    uint64_t sizes[] = {size, load->size == 4 ? (uint64_t)(int32_t)size : size};
    for (size_t i = 0; i < 2 && size != 0; i++)
        if (is_near(load->address + sizes[i], address, reach) ||
            is_near(load->address - sizes[i], address, reach))
            return true;
    return false;
}

static bool leads_to(const struct access *load, uintptr_t address)
{
    bool is_offset = load->size < sizeof(void *) && load->value > 2 * FIELD_REACH;
    bool is_pointer = load->size >= sizeof(void *) || load->value == 0 || is_offset;
    return (is_pointer && is_near(load->value, address, FIELD_REACH)) || spans(load, address) ||
           ((is_offset || load->value == 0) &&
            is_near(HEAP_START + load->value, address, FIELD_REACH));
}

static uint32_t age_of(const struct access_log *access_log, const struct access *access)
{
    const struct access *other;
    uint32_t age = 0;
    while ((other = in_last_call(access_log, age)) && other != access)
        age++;
    return age;
}

const struct access *origin_of_address(const struct access_log *access_log, uintptr_t address,
                                       const struct access *use)
{
    const struct access *load;
    uint32_t age = use ? age_of(access_log, use) : 0;
    for (uint32_t end = age + MAX_AGE; age < end && (load = in_last_call(access_log, age)); age++)
        if (is_word_load(load) && !(is_setting(load) && load->value == HEAP_START) &&
            leads_to(load, address))
            return load;
    return NULL;
}

const struct access *twin_of(const struct access_log *access_log, const struct access *origin)
{
    enum { ONE_STATEMENT = 6 };
    const struct access *load;
    for (uint32_t age = 0; age < ONE_STATEMENT && (load = in_last_call(access_log, age)); age++)
        if (is_word_load(load) && load->value == origin->value && load->address != origin->address)
            return load;
    return NULL;
}

/* In 32 bits, since a size that is too small for its header often wraps round there. */
const struct access *origin_of_size(const struct access_log *access_log, const struct access *bulk)
{
    uintptr_t block = bulk->kind == ACCESS_COPY_TO ? (uintptr_t)bulk->value : bulk->address;
    const struct access *load;
    /* What was read after it cannot have sized it. */
    for (uint32_t age = age_of(access_log, bulk); (load = in_last_call(access_log, age)); age++)
        if (is_word_load(load) && is_near(load->address, block, FIELD_REACH) &&
            (uint32_t)((load->value & ~FLAG_BITS) - bulk->size + FIELD_REACH) <= 2 * FIELD_REACH)
            return load;
    return NULL;
}

const struct access *first_payload_load(const struct access_log *access_log)
{
    const struct access *load, *first = NULL;
    for (uint32_t age = 0; (load = in_last_call(access_log, age)); age++)
        if (is_word_load(load) && load->writer.kind == WRITER_PAYLOAD)
            first = load;
    return first;
}

uint32_t find_store(const struct access_log *access_log, uintptr_t address, uint32_t age)
{
    for (const struct access *store; (store = in_last_call(access_log, age)); age++)
        if (is_store(store) && address - store->address < store->size)
            return age;
    return ACCESSES_KEPT;
}

const struct access *origin_of_copy(const struct access_log *access_log, const struct access *load)
{
    const struct access *earlier;
    uint32_t age = find_store(access_log, load->address, 0);
    for (uint32_t end = age + MAX_AGE; age < end && (earlier = in_last_call(access_log, age));
         age++)
        if (is_word_load(earlier) && earlier->value == load->value &&
            earlier->address != load->address)
            return earlier;
    return NULL;
}

static struct blame at_site(struct source *source, const struct access_log *access_log,
                            enum blame_kind kind, uint32_t site)
{
    return (struct blame){.kind = kind, .backtrace = backtrace_of_site(source, access_log, site)};
}

/* A long access that started well has a bad size; any other has a bad address. */
static struct blame at_access(struct source *source, const struct access_log *access_log,
                              enum blame_kind kind, const struct access *access, uintptr_t bad_byte)
{
    struct blame blame = at_site(source, access_log, kind, access->site);
    bool is_bulk = access->kind > ACCESS_STORE;
    blame.access = access;
    blame.origin = is_bulk && access->is_known && bad_byte != access->address
                       ? origin_of_size(access_log, access)
                       : origin_of_address(access_log, access->address, NULL);
    return blame;
}

/* Not every basic block has a line. */
static struct blame at_last_step(struct source *source, const struct access_log *access_log,
                                 enum blame_kind kind, uint32_t age)
{
    struct blame blame = {.kind = kind};
    for (; age < STEPS_KEPT && blame.backtrace.count == 0; age++)
        blame.backtrace = backtrace_of_site(source, access_log, recent_step(access_log, age));
    return blame;
}

static const struct place *from_outside(const struct backtrace *backtrace, size_t depth)
{
    return &backtrace->frames[backtrace->count - 1 - depth];
}

/* Cuts the loop back to the deepest function that also holds `step`, and widens its lines. */
static void widen_loop(struct blame *loop, const struct backtrace *step)
{
    struct backtrace *backtrace = &loop->backtrace;
    size_t depth = 0;
    while (depth + 1 < backtrace->count && depth + 1 < step->count &&
           is_same_place(from_outside(backtrace, depth), from_outside(step, depth)))
        depth++;
    const struct place *ours = from_outside(backtrace, depth), *its = from_outside(step, depth);
    if (strcmp(ours->function, its->function) != 0)
        return;
    if (depth + 1 < backtrace->count)
        loop->last_line = ours->line;
    backtrace->count = depth + 1;
    memmove(backtrace->frames, ours, backtrace->count * sizeof *ours);
    if (its->line < backtrace->frames[0].line)
        backtrace->frames[0].line = its->line;
    if (its->line > loop->last_line)
        loop->last_line = its->line;
}

static struct blame find_loop(struct source *source, const struct access_log *access_log)
{
    struct blame loop = at_last_step(source, access_log, BLAME_LOOP, 0);
    loop.last_line = loop.backtrace.frames[0].line;
    for (uint32_t site = 1; site <= access_log->last_site && loop.backtrace.count > 0; site++) {
        struct backtrace step =
            backtrace_of_site(source, access_log, access_log->sites[site].is_in_loop ? site : 0);
        if (step.count > 0)
            widen_loop(&loop, &step);
    }
    return loop;
}

/* A copy is recorded as two accesses, and either may be the bad one. */
static const struct access *find_wild_access(const struct traced_run *traced_run)
{
    uintptr_t address = traced_run->fault.address;
    for (uint32_t age = 0; age < 2; age++) {
        const struct access *access = in_last_call(&traced_run->access_log, age);
        if (!access || access->request != traced_run->fault.request ||
            (age > 0 && access->kind != ACCESS_COPY_FROM))
            break;
        if (address == UNKNOWN_ADDRESS ? !access->is_known
                                       : address - access->address < access->size)
            return access;
    }
    return NULL;
}

static struct blame find_crash(struct source *source, const struct traced_run *traced_run)
{
    const struct access_log *access_log = &traced_run->access_log;
    const struct fault *fault = &traced_run->fault;
    bool is_bad_access = fault->detail == SIGSEGV || fault->detail == SIGBUS;
    const struct access *access = is_bad_access ? find_wild_access(traced_run) : NULL;
    if (access)
        return at_access(source, access_log, BLAME_WILD_ACCESS, access, fault->address);
    if (fault->stage == STAGE_DRIVER)
        return (struct blame){.kind = BLAME_UNKNOWN};

    /* The pc is more exact than the last basic block, unless it is in somebody else's code. */
    struct blame blame = at_last_step(source, access_log, BLAME_DEATH, 0);
    uint32_t caller = access_log->sites[recent_step(access_log, 0) % MAX_SITES].caller;
    struct backtrace exact = backtrace_of_pc(source, access_log, fault->pc + 1, caller);
    if (exact.count > 0 && blame.backtrace.count > 0 &&
        strcmp(exact.frames[0].file, blame.backtrace.frames[0].file) == 0)
        blame.backtrace = exact;
    return blame;
}

/* The last basic block of a call is shared by all of its returns, so its line means nothing. */
static struct blame find_return(struct source *source, const struct access_log *access_log)
{
    struct blame blame = at_last_step(source, access_log, BLAME_RETURN, 1);
    return blame.backtrace.count > 0 ? blame : at_last_step(source, access_log, BLAME_RETURN, 0);
}

/* For a result that no helper has a part in, whatever it was called to do. */
static struct blame find_outermost_return(struct source *source,
                                          const struct access_log *access_log)
{
    struct blame blame = find_return(source, access_log);
    if (blame.backtrace.count > 1) {
        blame.backtrace.frames[0] = *from_outside(&blame.backtrace, 0);
        blame.backtrace.count = 1;
    }
    return blame;
}

static bool is_by(struct writer writer, uint32_t request)
{
    return writer.kind == WRITER_ALLOCATOR && writer.request == request;
}

static const struct access *find_last_copy(const struct traced_run *traced_run)
{
    const struct access *access;
    for (uint32_t age = 0; (access = in_last_call(&traced_run->access_log, age)); age++)
        if (access->kind == ACCESS_COPY_TO && access->request == traced_run->fault.request)
            return access;
    return NULL;
}

static struct blame find_placement(struct source *source, const struct traced_run *traced_run)
{
    const struct access_log *access_log = &traced_run->access_log;
    struct blame blame =
        is_by(access_log->before_result, traced_run->fault.request)
            ? at_site(source, access_log, BLAME_PLACEMENT, access_log->before_result.site)
            : find_return(source, access_log);
    blame.origin =
        origin_of_address(access_log, traced_run->fault.address, find_last_copy(traced_run));
    return blame;
}

static struct blame find_lost_byte(struct source *source, const struct traced_run *traced_run)
{
    const struct access_log *access_log = &traced_run->access_log;
    uintptr_t lost = traced_run->fault.address;
    uint32_t age = find_store(access_log, lost, 0);
    const struct access *store = in_last_call(access_log, age), *copy = find_last_copy(traced_run);

    if (store && store == copy) {
        uintptr_t from = (uintptr_t)copy->value + (lost - copy->address);
        const struct access *early =
            in_last_call(access_log, find_store(access_log, from, age + 1));
        if (early) {
            struct blame blame = at_site(source, access_log, BLAME_EARLY_STORE, early->site);
            blame.access = copy;
            return blame;
        }
    } else if (is_by(access_log->at_fault, traced_run->fault.request) &&
               (!copy || lost - copy->address < copy->size)) {
        return at_site(source, access_log, BLAME_OVERWRITE, access_log->at_fault.site);
    }
    return copy ? at_access(source, access_log, BLAME_BAD_COPY, copy, lost)
                : find_return(source, access_log);
}

static struct blame blame_fault(struct source *source, const struct traced_run *traced_run)
{
    const struct access_log *access_log = &traced_run->access_log;
    switch (traced_run->fault.kind) {
    case FAULT_CRASH:
        return find_crash(source, traced_run);
    case FAULT_STACK_OVERFLOW:
    case FAULT_HANG:
    case FAULT_EXIT:
        return at_last_step(source, access_log, BLAME_DEATH, 0);
    case FAULT_OUT_OF_MEMORY:
        return at_site(source, access_log, BLAME_GROWTH, access_log->growth.site);
    case FAULT_MISALIGNED:
    case FAULT_OUTSIDE_HEAP:
    case FAULT_OVERLAP:
        return find_placement(source, traced_run);
    case FAULT_REALLOC_LOST:
        return find_lost_byte(source, traced_run);
    case FAULT_REALLOC_ZERO:
        return find_outermost_return(source, access_log);
    case FAULT_INIT_FAILED:
    case FAULT_NULL_RETURNED:
    case FAULT_CHECKER_OBJECTED:
        return find_return(source, access_log);
    default:
        return (struct blame){.kind = BLAME_UNKNOWN};
    }
}

struct blame find_blame(struct source *source, const struct traced_run *traced_run)
{
    const struct access_log *access_log = &traced_run->access_log;
    const struct first_bad_event *first_bad_event = &access_log->first_bad_event;
    const struct access *last = recent_access(access_log, 0);
    switch (first_bad_event->kind) {
    case EVENT_PAYLOAD_STORE:
        return at_access(source, access_log, BLAME_PAYLOAD_STORE, last, first_bad_event->address);
    case EVENT_STRAY_STORE:
        return at_access(source, access_log, BLAME_STRAY_STORE, last, first_bad_event->address);
    case EVENT_LOOP:
        return find_loop(source, access_log);
    case EVENT_RECURSION:
        return at_site(source, access_log, BLAME_RECURSION, first_bad_event->site);
    case EVENT_QUIT:
        return at_site(source, access_log, BLAME_QUIT, first_bad_event->site);
    default:
        return blame_fault(source, traced_run);
    }
}
