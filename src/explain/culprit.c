#include "explain/culprit.h"

#include <signal.h>
#include <string.h>

#include "explain/origin.h"

static struct culprit at_site(struct source *source, const struct evidence *evidence,
                              enum deed deed, uint32_t site)
{
    return (struct culprit){.deed = deed, .chain = chain_of_site(source, evidence, site)};
}

/* A long access that started well has a bad size; any other has a bad address. */
static struct culprit at_access(struct source *source, const struct evidence *evidence,
                                enum deed deed, const struct access *access, uintptr_t bad_byte)
{
    struct culprit culprit = at_site(source, evidence, deed, access->site);
    bool is_bulk = access->kind > ACCESS_STORE;
    culprit.access = access;
    culprit.origin = is_bulk && access->is_known && bad_byte != access->address
                         ? origin_of_size(evidence, access)
                         : origin_of_address(evidence, access->address, NULL);
    return culprit;
}

/* Not every basic block has a line. */
static struct culprit at_last_step(struct source *source, const struct evidence *evidence,
                                   enum deed deed, uint32_t age)
{
    struct culprit culprit = {.deed = deed};
    for (; age < STEPS_KEPT && culprit.chain.count == 0; age++)
        culprit.chain = chain_of_site(source, evidence, recent_step(evidence, age));
    return culprit;
}

static const struct place *from_outside(const struct chain *chain, size_t depth)
{
    return &chain->links[chain->count - 1 - depth];
}

/* Cuts the loop back to the deepest function that also holds `step`, and widens its lines. */
static void widen_loop(struct culprit *loop, const struct chain *step)
{
    struct chain *chain = &loop->chain;
    size_t depth = 0;
    while (depth + 1 < chain->count && depth + 1 < step->count &&
           is_same_place(from_outside(chain, depth), from_outside(step, depth)))
        depth++;
    const struct place *ours = from_outside(chain, depth), *its = from_outside(step, depth);
    if (strcmp(ours->function, its->function) != 0)
        return;
    if (depth + 1 < chain->count)
        loop->last_line = ours->line;
    chain->count = depth + 1;
    memmove(chain->links, ours, chain->count * sizeof *ours);
    if (its->line < chain->links[0].line)
        chain->links[0].line = its->line;
    if (its->line > loop->last_line)
        loop->last_line = its->line;
}

static struct culprit find_loop(struct source *source, const struct evidence *evidence)
{
    struct culprit loop = at_last_step(source, evidence, DEED_LOOP, 0);
    loop.last_line = loop.chain.links[0].line;
    for (uint32_t site = 1; site <= evidence->last_site && loop.chain.count > 0; site++) {
        struct chain step =
            chain_of_site(source, evidence, evidence->sites[site].is_in_loop ? site : 0);
        if (step.count > 0)
            widen_loop(&loop, &step);
    }
    return loop;
}

/* A copy is recorded as two accesses, and either may be the bad one. */
static const struct access *find_wild_access(const struct sighting *sighting)
{
    uintptr_t address = sighting->fault.address;
    for (uint32_t age = 0; age < 2; age++) {
        const struct access *access = in_last_call(&sighting->evidence, age);
        if (!access || access->request != sighting->fault.request ||
            (age > 0 && access->kind != ACCESS_COPY_FROM))
            break;
        if (address == UNKNOWN_ADDRESS ? !access->is_known
                                       : address - access->address < access->size)
            return access;
    }
    return NULL;
}

static struct culprit find_crash(struct source *source, const struct sighting *sighting)
{
    const struct evidence *evidence = &sighting->evidence;
    const struct fault *fault = &sighting->fault;
    bool is_bad_access = fault->detail == SIGSEGV || fault->detail == SIGBUS;
    const struct access *access = is_bad_access ? find_wild_access(sighting) : NULL;
    if (access)
        return at_access(source, evidence, DEED_WILD_ACCESS, access, fault->address);
    if (fault->stage == STAGE_DRIVER)
        return (struct culprit){.deed = DEED_UNKNOWN};

    /* The pc is more exact than the last basic block, unless it is in somebody else's code. */
    struct culprit culprit = at_last_step(source, evidence, DEED_DEATH, 0);
    uint32_t caller = evidence->sites[recent_step(evidence, 0) % MOST_SITES].caller;
    struct chain exact = chain_of_pc(source, evidence, fault->pc + 1, caller);
    if (exact.count > 0 && culprit.chain.count > 0 &&
        strcmp(exact.links[0].file, culprit.chain.links[0].file) == 0)
        culprit.chain = exact;
    return culprit;
}

/* The last basic block of a call is shared by all of its returns, so its line means nothing. */
static struct culprit find_return(struct source *source, const struct evidence *evidence)
{
    struct culprit culprit = at_last_step(source, evidence, DEED_RETURN, 1);
    return culprit.chain.count > 0 ? culprit : at_last_step(source, evidence, DEED_RETURN, 0);
}

/* For a result that no helper has a part in, whatever it was called to do. */
static struct culprit find_outermost_return(struct source *source, const struct evidence *evidence)
{
    struct culprit culprit = find_return(source, evidence);
    if (culprit.chain.count > 1) {
        culprit.chain.links[0] = *from_outside(&culprit.chain, 0);
        culprit.chain.count = 1;
    }
    return culprit;
}

static bool is_by(struct writer writer, uint32_t request)
{
    return writer.kind == WRITER_ALLOCATOR && writer.request == request;
}

static const struct access *find_last_copy(const struct sighting *sighting)
{
    const struct access *access;
    for (uint32_t age = 0; (access = in_last_call(&sighting->evidence, age)); age++)
        if (access->kind == ACCESS_COPY_TO && access->request == sighting->fault.request)
            return access;
    return NULL;
}

static struct culprit find_placement(struct source *source, const struct sighting *sighting)
{
    const struct evidence *evidence = &sighting->evidence;
    struct culprit culprit =
        is_by(evidence->before_result, sighting->fault.request)
            ? at_site(source, evidence, DEED_PLACEMENT, evidence->before_result.site)
            : find_return(source, evidence);
    culprit.origin = origin_of_address(evidence, sighting->fault.address, find_last_copy(sighting));
    return culprit;
}

static struct culprit find_lost_byte(struct source *source, const struct sighting *sighting)
{
    const struct evidence *evidence = &sighting->evidence;
    uintptr_t lost = sighting->fault.address;
    uint32_t age = find_store(evidence, lost, 0);
    const struct access *store = in_last_call(evidence, age), *copy = find_last_copy(sighting);

    if (store && store == copy) {
        uintptr_t from = (uintptr_t)copy->value + (lost - copy->address);
        const struct access *early = in_last_call(evidence, find_store(evidence, from, age + 1));
        if (early) {
            struct culprit culprit = at_site(source, evidence, DEED_EARLY_STORE, early->site);
            culprit.access = copy;
            return culprit;
        }
    } else if (is_by(evidence->at_fault, sighting->fault.request) &&
               (!copy || lost - copy->address < copy->size)) {
        return at_site(source, evidence, DEED_OVERWRITE, evidence->at_fault.site);
    }
    return copy ? at_access(source, evidence, DEED_BAD_COPY, copy, lost)
                : find_return(source, evidence);
}

static struct culprit blame_fault(struct source *source, const struct sighting *sighting)
{
    const struct evidence *evidence = &sighting->evidence;
    switch (sighting->fault.kind) {
    case FAULT_CRASH:
        return find_crash(source, sighting);
    case FAULT_STACK_OVERFLOW:
    case FAULT_HANG:
    case FAULT_EXIT:
        return at_last_step(source, evidence, DEED_DEATH, 0);
    case FAULT_OUT_OF_MEMORY:
        return at_site(source, evidence, DEED_GROWTH, evidence->growth.site);
    case FAULT_MISALIGNED:
    case FAULT_OUTSIDE_HEAP:
    case FAULT_OVERLAP:
        return find_placement(source, sighting);
    case FAULT_REALLOC_LOST:
        return find_lost_byte(source, sighting);
    case FAULT_REALLOC_ZERO:
        return find_outermost_return(source, evidence);
    case FAULT_INIT_FAILED:
    case FAULT_NULL_RETURNED:
    case FAULT_CHECKER_OBJECTED:
        return find_return(source, evidence);
    default:
        return (struct culprit){.deed = DEED_UNKNOWN};
    }
}

struct culprit find_culprit(struct source *source, const struct sighting *sighting)
{
    const struct evidence *evidence = &sighting->evidence;
    const struct act *act = &evidence->act;
    const struct access *last = recent_access(evidence, 0);
    switch (act->kind) {
    case ACT_PAYLOAD_STORE:
        return at_access(source, evidence, DEED_PAYLOAD_STORE, last, act->address);
    case ACT_STRAY_STORE:
        return at_access(source, evidence, DEED_STRAY_STORE, last, act->address);
    case ACT_LOOP:
        return find_loop(source, evidence);
    case ACT_RECURSION:
        return at_site(source, evidence, DEED_RECURSION, act->site);
    case ACT_QUIT:
        return at_site(source, evidence, DEED_QUIT, act->site);
    default:
        return blame_fault(source, sighting);
    }
}
