/*
 * Which basic blocks of the instrumented build a replay runs, and in how many of its requests.
 */
#ifndef WORKER_COVERAGE_H
#define WORKER_COVERAGE_H

#include <stdint.h>

/* Blocks share a slot only if they are 64 KiB apart, since each holds a call of the hook. */
enum { COVERAGE_SLOTS = 16384, BYTES_PER_SLOT = 4 };

struct coverage_slot {
    uint32_t requests, last_request;
};

/* Start with zeros, and count each request as it begins. What runs before the first is left out. */
struct coverage {
    uint32_t requests;
    struct coverage_slot slots[COVERAGE_SLOTS];
};

static inline void cover_block(struct coverage *coverage, uintptr_t pc)
{
    struct coverage_slot *slot = &coverage->slots[pc / BYTES_PER_SLOT % COVERAGE_SLOTS];
    slot->requests += slot->last_request != coverage->requests;
    slot->last_request = coverage->requests;
}

/* `requests` is how many were asked for. Nothing is known to run in those that were not reached. */
static inline void add_coverage(struct coverage *sum, const struct coverage *part,
                                uint32_t requests)
{
    sum->requests += requests;
    for (unsigned i = 0; i < COVERAGE_SLOTS; i++)
        sum->slots[i].requests += part->slots[i].requests;
}

/* The share of the requests that ran the slot's block. From 0 to 1, whatever a worker has said. */
static inline double coverage_rate(const struct coverage *coverage, unsigned slot)
{
    uint32_t requests = coverage->requests, ran = coverage->slots[slot].requests;
    return ran < requests ? (double)ran / requests : ran > 0;
}

#endif
