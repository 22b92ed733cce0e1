#include "cost/model.h"

#include <stdlib.h>

#include "cost/machine.h"

/* glibc caches a few freed blocks of each small size, and merges none of the smallest. */
enum { LEAST_SIZE = 24, SIZE_STEP = 16, CACHED_SIZES = 64, CACHED_BLOCKS = 7, UNMERGED_SIZES = 7 };

enum path { PATH_CACHE, PATH_SMALL, PATH_GENERAL, PATH_REALLOC, PATH_COUNT };

/* Fitted to the times of glibc 2.36. They scale every allocator alike, so need not be exact. */
static const double path_costs[PATH_COUNT] = {
    [PATH_CACHE] = 13,
    [PATH_SMALL] = 30,
    [PATH_GENERAL] = 95,
    [PATH_REALLOC] = 76,
};

/*
 * For a path that the processor did not expect. Every allocator pays for disorder in a trace, so
 * without this all would seem slower on a trace's shuffled variants.
 */
enum { SURPRISE_COST = 58 };

static enum path path_of(const struct trace *trace, const struct request *request,
                         uint8_t cached[CACHED_SIZES])
{
    if (request->kind == REQUEST_REALLOC)
        return PATH_REALLOC;
    if (is_free_null(request))
        return PATH_CACHE;

    bool freeing = request->kind == REQUEST_FREE;
    uint64_t size = freeing ? trace->requests[request->origin].size : request->size;
    uint64_t size_class = size > LEAST_SIZE ? (size - LEAST_SIZE - 1) / SIZE_STEP + 1 : 0;
    if (size_class < CACHED_SIZES && cached[size_class] != (freeing ? CACHED_BLOCKS : 0)) {
        cached[size_class] += freeing ? 1 : -1;
        return PATH_CACHE;
    }
    return size_class < UNMERGED_SIZES ? PATH_SMALL : PATH_GENERAL;
}

static double cost_of_pass(const struct trace *trace, struct machine *machine)
{
    uint8_t cached[CACHED_SIZES] = {0};
    double total = 0;
    for (uint32_t i = 0; i < trace->count; i++) {
        const struct request *request = &trace->requests[i];
        enum path path = path_of(trace, request, cached);
        bool expected = predicts(machine, (uint16_t)(1 + request->kind * PATH_COUNT + path));
        total += path_costs[path] + (expected ? 0 : SURPRISE_COST);
    }
    return total;
}

double libc_cost(const struct trace *trace)
{
    struct machine *machine = must_calloc(1, sizeof *machine);
    for (uint32_t rehearsals = rehearsals_for(trace->count); rehearsals > 0; rehearsals--)
        cost_of_pass(trace, machine);
    double total = cost_of_pass(trace, machine);
    free(machine);
    return total / trace->count;
}
