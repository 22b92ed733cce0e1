#include "cost/machine.h"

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
