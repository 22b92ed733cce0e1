#include "cost/model.h"

#include <stdlib.h>

/* glibc caches a few freed blocks of each small size, and merges none of the smallest. */
enum { SIZE_STEP = 16, CACHED_SIZES = 64, CACHED_BLOCKS = 7, UNMERGED_SIZES = 7 };

enum path { PATH_CACHE, PATH_SMALL, PATH_GENERAL, PATH_REALLOC, PATH_COUNT };

static const double path_costs[PATH_COUNT] = {
    [PATH_CACHE] = 20,
    [PATH_SMALL] = 40,
    [PATH_GENERAL] = 100,
    [PATH_REALLOC] = 100,
};

static enum path path_of(const struct trace *trace, const struct request *request,
                         uint8_t cached[CACHED_SIZES])
{
    if (request->kind == REQUEST_REALLOC)
        return PATH_REALLOC;
    if (is_free_null(request))
        return PATH_CACHE;

    bool freeing = request->kind == REQUEST_FREE;
    uint64_t size = freeing ? trace->requests[request->origin].size : request->size;
    uint64_t size_class = size > 24 ? (size - 9) / SIZE_STEP : 0;
    if (size_class < CACHED_SIZES && cached[size_class] != (freeing ? CACHED_BLOCKS : 0)) {
        cached[size_class] += freeing ? 1 : -1;
        return PATH_CACHE;
    }
    return size_class < UNMERGED_SIZES ? PATH_SMALL : PATH_GENERAL;
}

double libc_cost(const struct trace *trace)
{
    uint8_t cached[CACHED_SIZES] = {0};
    double total = 0;
    for (uint32_t i = 0; i < trace->count; i++)
        total += path_costs[path_of(trace, &trace->requests[i], cached)];
    return total / trace->count;
}
