/*
 * The sites form a tree, whose edges are kept in a hash table.
 */
#include "explain/sites.h"

#include <stdbool.h>

#include "inspect/hooks.h"

enum { SLOT_BITS = 17, SLOTS = 1 << SLOT_BITS };
_Static_assert(SLOTS >= 2 * MOST_SITES, "the table is at most half full");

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
    struct range code = inspected_code();
    uint8_t bytes = 0;
    while (bytes < UINT8_MAX && pc >= code.start && pc + bytes < code.end &&
           !may_be_call((const unsigned char *)pc + bytes))
        bytes++;
    return bytes;
}

static uint16_t add_site(struct evidence *evidence, uint32_t caller, uint32_t pc)
{
    if (evidence->last_site == MOST_SITES - 1)
        return 0;
    evidence->sites[++evidence->last_site] = (struct site){
        .pc = pc,
        .caller = (uint16_t)caller,
        .stretch = measure_stretch(pc),
    };
    return (uint16_t)evidence->last_site;
}

static uint32_t find_site(struct evidence *evidence, uint32_t caller, uint32_t pc)
{
    for (uint32_t hash = (pc + (caller << 16)) * 0x9E3779B1u >> (32 - SLOT_BITS);; hash++) {
        uint16_t *slot = &slots[hash % SLOTS];
        if (*slot == 0)
            *slot = add_site(evidence, caller, pc);
        struct site *site = &evidence->sites[*slot];
        if (*slot == 0 || (site->pc == pc && site->caller == caller)) {
            site->calls += site->last_call != evidence->calls;
            site->last_call = evidence->calls;
            site->last_step = evidence->step_count;
            return *slot;
        }
    }
}

/* A recursive call folds back onto its first instance, or a tree walk would fill the table. */
static uint32_t find_call(struct evidence *evidence, uint32_t caller, uint32_t pc)
{
    for (uint32_t outer = caller; outer != 0; outer = evidence->sites[outer].caller)
        if (evidence->sites[outer].pc == pc)
            return outer;
    return find_site(evidence, caller, pc);
}

static uint32_t current_frame(void)
{
    size_t depth = call_stack()->depth;
    return frames[depth < CALLS_KEPT ? depth : CALLS_KEPT];
}

uint32_t enter_frame(struct evidence *evidence)
{
    const struct call_stack *calls = call_stack();
    size_t depth = calls->depth;
    if (depth > 1 && depth <= CALLS_KEPT)
        frames[depth] = find_call(evidence, frames[depth - 1], (uint32_t)calls->callers[depth - 1]);
    return current_frame();
}

uint32_t site_here(struct evidence *evidence, uintptr_t pc)
{
    return find_site(evidence, current_frame(), (uint32_t)pc);
}
