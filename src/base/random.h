/*
 * Seeded random numbers, the same on every platform. Not for secrets.
 */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdint.h>

/* Any seed will do: struct random random = {seed}; */
struct random {
    uint64_t state;
};

/* Maps nearby numbers to unrelated ones, one to one. The constants are SplitMix64's. */
static inline uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

static inline uint64_t random_next(struct random *random)
{
    random->state += 0x9E3779B97F4A7C15;
    return scramble(random->state);
}

/* From 0 to `bound` - 1. The bias is negligible for bounds far below 2^64. */
static inline uint64_t random_below(struct random *random, uint64_t bound)
{
    return random_next(random) % bound;
}

#endif
