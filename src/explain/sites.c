/*
 * The sites form a tree, kept in a hash table: a site's number is its slot.
 */
#include "explain/sites.h"

#include "inspect/hooks.h"

enum { MOST_PROBES = 32 };

/* For each depth of the call stack, the site that made the call. The driver's is 0. */
static uint32_t frames[CALLS_KEPT + 1];

static uint32_t find_site(struct site *sites, uint32_t caller, uint32_t pc)
{
    uint32_t hash = (pc + (caller << 16)) * 0x9E3779B1u >> 16;
    for (uint32_t probe = 0; probe < MOST_PROBES; probe++) {
        uint32_t slot = (hash + probe) % MOST_SITES;
        if (slot != 0 && sites[slot].pc == 0)
            sites[slot] = (struct site){.pc = pc, .caller = (uint16_t)caller};
        if (sites[slot].pc == pc && sites[slot].caller == caller)
            return slot;
    }
    return 0;
}

/* A recursive call folds back onto its first instance, or a tree walk would fill the table. */
static uint32_t find_call(struct site *sites, uint32_t caller, uint32_t pc)
{
    for (uint32_t outer = caller; outer != 0; outer = sites[outer].caller)
        if (sites[outer].pc == pc)
            return outer;
    return find_site(sites, caller, pc);
}

static uint32_t current_frame(void)
{
    size_t depth = call_stack()->depth;
    return frames[depth < CALLS_KEPT ? depth : CALLS_KEPT];
}

uint32_t enter_frame(struct site *sites)
{
    const struct call_stack *calls = call_stack();
    size_t depth = calls->depth;
    if (depth > 1 && depth <= CALLS_KEPT)
        frames[depth] = find_call(sites, frames[depth - 1], (uint32_t)calls->callers[depth - 1]);
    return current_frame();
}

uint32_t site_here(struct site *sites, uintptr_t pc)
{
    return find_site(sites, current_frame(), (uint32_t)pc);
}
