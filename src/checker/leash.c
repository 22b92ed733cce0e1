#include "checker/leash.h"

#include <setjmp.h>

#include "heap/memlib_driver.h"
#include "inspect/variables.h"
#include "memlib.h"

/* For the hooks. */
static struct leash *held;
static jmp_buf escape;
static uintptr_t stack_top;

static void count_block(uintptr_t pc)
{
    (void)pc;
    if (++held->blocks > held->most_blocks)
        longjmp(escape, 1);
}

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

const struct observer wild_access_stopper = {.load = stop_wild_load, .store = stop_wild_store};

bool run_on_leash(struct leash *leash, bool (*act)(struct session *), struct session *session)
{
    volatile bool succeeded = false;
    held = leash;
    stack_top = (uintptr_t)__builtin_frame_address(0);
    leash->observer.basic_block = count_block;
    observe(&leash->observer);
    if (setjmp(escape) == 0)
        succeeded = act(session);
    observe(NULL);
    call_stack()->depth = 0;
    return succeeded;
}
