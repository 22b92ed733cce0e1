/*
 * Counts the work that the instrumented build does, on a simulated processor.
 */
#include <string.h>

#include "worker/cost.h"
#include "worker/heap.h"
#include "worker/hooks.h"
#include "worker/worker.h"

#define MIXER 0x9E3779B97F4A7C15

static uint64_t hash_of(const struct machine *machine, unsigned table)
{
    return (machine->histories[table] ^ machine->histories[table] >> 32) * MIXER;
}

static struct guess *guess_for(struct machine *machine, unsigned table)
{
    return &machine->guesses[table][hash_of(machine, table) >> (64 - GUESS_BITS)];
}

static uint16_t tag_for(const struct machine *machine, unsigned table)
{
    return (uint16_t)(hash_of(machine, table) >> 32);
}

/* A guess that has been right survives one mistake, as at the end of a loop. */
static void correct(struct machine *machine, unsigned table, uint16_t block)
{
    struct guess *guess = guess_for(machine, table);
    if (guess->sure)
        guess->sure = false;
    else
        *guess = (struct guess){.tag = tag_for(machine, table), .block = block};
}

/* A block's bits are shifted out of a history once it is that many blocks old. */
static void remember(struct machine *machine, uint16_t block)
{
    for (unsigned table = 0; table < GUESS_TABLES; table++) {
        unsigned shift = 64 / history_lengths[table];
        machine->histories[table] = (machine->histories[table] << (shift - 1) << 1) ^ block * MIXER;
    }
}

/* The longest history that is known decides. A mistake is also taught to the next longer one. */
bool predicts(struct machine *machine, uint16_t block)
{
    unsigned table = GUESS_TABLES - 1;
    while (table > 0 && guess_for(machine, table)->tag != tag_for(machine, table))
        table--;

    struct guess *guess = guess_for(machine, table);
    bool right = guess->block == block;
    if (right)
        guess->sure = true;
    else
        correct(machine, table, block);
    if (!right && table + 1 < GUESS_TABLES)
        correct(machine, table + 1, block);
    remember(machine, block);
    return right;
}

/* A trace is counted until it has run this many basic blocks. Ordinary requests take 10 to 30. */
enum { BLOCKS_PER_REQUEST = 100, BLOCKS_PER_TRACE = 1000000 };

/* For the hooks. */
static struct {
    struct tally *tally;
    uint64_t work[WORK_COUNT];
    struct machine machine;
    uint16_t block_numbers[SITE_COUNT];
    uint16_t blocks_seen;
    uintptr_t code_start, stack_top;
    uint64_t heap_limit;
} meter;

static inline size_t site_of(uintptr_t pc)
{
    size_t site = (pc - meter.code_start) / SITE_BYTES;
    return site < SITE_COUNT ? site : SITE_COUNT - 1;
}

static inline void charge(enum work work, uint64_t amount, uintptr_t pc)
{
    meter.work[work] += amount;
    meter.tally->site_costs[site_of(pc)] += amount * work_costs[work];
}

static inline bool is_in_heap(uintptr_t address)
{
    return address - HEAP_START < meter.heap_limit;
}

/* Locals are free: many are in memory only because the instrumentation takes their address. */
static inline void count_access(enum work work, uintptr_t address, size_t size, uintptr_t pc)
{
    if (is_in_heap(address) || !is_local_variable(address, size, meter.stack_top))
        charge(work, 1, pc);
}

static void count_load(uintptr_t address, size_t size, uintptr_t pc)
{
    count_access(WORK_LOADS, address, size, pc);
    if (is_in_heap(address) && !fetch(&meter.machine, address - HEAP_START))
        charge(WORK_CACHE_MISSES, 1, pc);
}

/*
 * A store fills the cache, but nothing waits for it to. A wide one is the assignment of a struct,
 * which is a copy by another name.
 */
static void count_store(uintptr_t address, size_t size, uintptr_t pc)
{
    count_access(WORK_STORES, address, size, pc);
    if (is_in_heap(address))
        fetch(&meter.machine, address - HEAP_START);
    if (size > WIDEST_MOVE)
        charge(WORK_BYTES_COPIED, size, pc);
}

static void count_call(uintptr_t pc)
{
    charge(WORK_CALLS, 1, pc);
}

static void count_bulk(uintptr_t to, uintptr_t from, size_t size, uintptr_t pc)
{
    if (size == 0)
        return;
    if (size > WIDEST_MOVE)
        count_call(pc);
    if (from)
        count_load(from, size, pc);
    count_store(to, size, pc);
}

static void count_block(uintptr_t pc)
{
    uint16_t *number = &meter.block_numbers[site_of(pc)];
    if (*number == 0)
        *number = ++meter.blocks_seen;
    charge(WORK_BLOCKS, 1, pc);
    if (!predicts(&meter.machine, *number))
        charge(WORK_MISPREDICTIONS, 1, pc);
}

static const struct observer counter = {
    .load = count_load,
    .store = count_store,
    .bulk = count_bulk,
    .basic_block = count_block,
    .call = count_call,
    .memlib_call = count_call,
};

/* Whether it got through the whole trace. */
static bool count_pass(struct session *session)
{
    struct tally *tally = meter.tally;
    uint64_t allowance = BLOCKS_PER_TRACE + (uint64_t)BLOCKS_PER_REQUEST * session->job.count;

    memset(meter.work, 0, sizeof meter.work);
    memset(tally->site_costs, 0, tally->site_count * sizeof *tally->site_costs);
    restart_as_new(session);
    while (session->done < session->job.count && meter.work[WORK_BLOCKS] < allowance)
        if (!check_until(session, session->done + 1))
            return false;
    return session->done == session->job.count;
}

static void count_last_pass(struct session *session)
{
    uint32_t warm_ups = warm_ups_for(session->job.count);
    while (count_pass(session) && warm_ups > 0)
        warm_ups--;
}

void perform_cost_task(struct session *session, uint64_t argument)
{
    struct tally *tally = meter.tally = session->shared.scratch;
    (void)argument;
    tally->code_start = meter.code_start = instrumented_code().start;
    tally->site_count = (uint32_t)site_of(instrumented_code().end) + 1;
    meter.heap_limit = session->job.heap_limit;
    meter.stack_top = (uintptr_t)__builtin_frame_address(0);

    observe(&counter);
    count_last_pass(session);
    observe(NULL);
    meter.tally->requests = session->done;
    memcpy(meter.tally->work, meter.work, sizeof meter.work);
}
