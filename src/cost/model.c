#include "cost/model.h"

/* glibc caches a few freed blocks of each small size, and merges none of the smallest. */
enum { LEAST_SIZE = 24, SIZE_STEP = 16, CACHED_SIZES = 64, CACHED_BLOCKS = 7, UNMERGED_SIZES = 7 };

enum path { PATH_CACHE, PATH_SMALL, PATH_GENERAL, PATH_REALLOC, PATH_COUNT };

/* Fitted to the times of glibc 2.36. They scale every allocator alike, so need not be exact. */
static const double path_costs[PATH_COUNT] = {
    [PATH_CACHE] = 19,
    [PATH_SMALL] = 38,
    [PATH_GENERAL] = 94,
    [PATH_REALLOC] = 83,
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
    uint64_t size_class = size > LEAST_SIZE ? (size - LEAST_SIZE - 1) / SIZE_STEP + 1 : 0;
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
