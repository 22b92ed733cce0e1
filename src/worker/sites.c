/*
 * Tracks the instrumented build's call sites and globals, for a diagnosis.
 */
#include <stdbool.h>
#include <string.h>

#include "util/util.h"
#include "worker/hooks.h"
#include "worker/watch.h"

/*
 * The sites form a tree, whose edges are kept in a hash table.
 */

enum { SLOT_BITS = 17, SLOTS = 1 << SLOT_BITS };
_Static_assert(SLOTS >= 2 * MAX_SITES, "the table is at most half full");

static uint16_t slots[SLOTS];

/* For each depth of the call stack, the site that made the call. The driver's is 0. */
static uint32_t frames[CALLS_KEPT + 1];

/* It may err towards true, which only cuts a stretch short. */
static bool may_be_call(const unsigned char *code)
{
#if defined(__x86_64__) || defined(__i386__)
    return *code == 0xE8;
#elif defined(__aarch64__)
    return (uintptr_t)code % 4 == 0 && code[3] >> 2 == 0x25;
#else
    return code != NULL;
#endif
}

/* Every basic block opens with the call of a hook, so the code up to the next call is of one. */
static uint8_t measure_stretch(uintptr_t pc)
{
    struct range code = instrumented_code();
    uint8_t bytes = 0;
    while (bytes < UINT8_MAX && pc >= code.start && pc + bytes < code.end &&
           !may_be_call((const unsigned char *)pc + bytes))
        bytes++;
    return bytes;
}

static uint16_t add_site(struct access_log *access_log, uint32_t caller, uint32_t pc)
{
    if (access_log->last_site == MAX_SITES - 1)
        return 0;
    access_log->sites[++access_log->last_site] = (struct site){
        .pc = pc,
        .caller = (uint16_t)caller,
        .stretch = measure_stretch(pc),
    };
    return (uint16_t)access_log->last_site;
}

static uint32_t find_site(struct access_log *access_log, uint32_t caller, uint32_t pc)
{
    for (uint32_t hash = (pc + (caller << 16)) * 0x9E3779B1u >> (32 - SLOT_BITS);; hash++) {
        uint16_t *slot = &slots[hash % SLOTS];
        if (*slot == 0)
            *slot = add_site(access_log, caller, pc);
        struct site *site = &access_log->sites[*slot];
        if (*slot == 0 || (site->pc == pc && site->caller == caller)) {
            site->calls += site->last_call != access_log->calls;
            site->last_call = access_log->calls;
            site->last_step = access_log->step_count;
            return *slot;
        }
    }
}

/* A recursive call folds back onto its first instance, or a tree walk would fill the table. */
static uint32_t find_call(struct access_log *access_log, uint32_t caller, uint32_t pc)
{
    for (uint32_t outer = caller; outer != 0; outer = access_log->sites[outer].caller)
        if (access_log->sites[outer].pc == pc)
            return outer;
    return find_site(access_log, caller, pc);
}

static uint32_t current_frame(void)
{
    size_t depth = call_stack()->depth;
    return frames[depth < CALLS_KEPT ? depth : CALLS_KEPT];
}

uint32_t enter_frame(struct access_log *access_log)
{
    const struct call_stack *calls = call_stack();
    size_t depth = calls->depth;
    if (depth > 1 && depth <= CALLS_KEPT)
        frames[depth] =
            find_call(access_log, frames[depth - 1], (uint32_t)calls->callers[depth - 1]);
    return current_frame();
}

uint32_t site_here(struct access_log *access_log, uintptr_t pc)
{
    return find_site(access_log, current_frame(), (uint32_t)pc);
}

static unsigned char *copy_of(const struct writers *range)
{
    unsigned char *copy = pages_map((size_t)range->bytes);
    return range->bytes ? memcpy(copy, (void *)range->start, (size_t)range->bytes) : copy;
}

static struct global_section section_new(struct range range)
{
    return (struct global_section){.writers = writers_new(range.start, range.end - range.start)};
}

struct globals globals_new(void)
{
    return (struct globals){{section_new(instrumented_data()), section_new(instrumented_zeroed())}};
}

struct global_section *find_section(struct globals *globals, uintptr_t address, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(globals->sections); i++) {
        const struct writers *range = &globals->sections[i].writers;
        if (size <= range->bytes && address - range->start <= range->bytes - size)
            return &globals->sections[i];
    }
    return NULL;
}

void keep_starting_values(struct globals *globals)
{
    for (size_t i = 0; i < COUNT_OF(globals->sections); i++)
        if (!globals->sections[i].at_start)
            globals->sections[i].at_start = copy_of(&globals->sections[i].writers);
}

static void add_stale(struct access_log *access_log, uintptr_t address)
{
    for (uint32_t i = 0; i < access_log->stale_count; i++)
        if (access_log->stale[i] / WRITTEN_WORD == address / WRITTEN_WORD)
            return;
    if (access_log->stale_count < MAX_STALE_WORDS)
        access_log->stale[access_log->stale_count++] = address;
}

static void compare(const struct global_section *section, const unsigned char *copy,
                    uintptr_t address, size_t size, struct access_log *access_log)
{
    for (uintptr_t byte = address; byte < address + size; byte++)
        if (*(unsigned char *)byte != copy[byte - section->writers.start])
            add_stale(access_log, byte);
}

void compare_globals(struct globals *globals, struct access_log *access_log)
{
    for (size_t i = 0; i < COUNT_OF(globals->sections); i++) {
        struct global_section *section = &globals->sections[i];
        const struct writers *range = &section->writers;
        if (section->after_init)
            compare(section, section->after_init, range->start, (size_t)range->bytes, access_log);
        else
            section->after_init = copy_of(range);
    }
}

void check_if_stale(const struct global_section *section, uintptr_t address, size_t size,
                    struct access_log *access_log)
{
    struct writer writer = last_writer(&section->writers, address);
    if (section->at_start && writer.kind == WRITER_NOTHING)
        compare(section, section->at_start, address, size, access_log);
}
