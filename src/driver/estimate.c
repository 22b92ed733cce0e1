/*
 * Turns a trace's noisy timings into one figure.
 */
#include <stdlib.h>

#include "driver/timing.h"
#include "util/util.h"

void add_sample(struct quickest *quickest, double ns)
{
    quickest->second = fmin(quickest->second, fmax(quickest->best, ns));
    quickest->best = fmin(quickest->best, ns);
}

struct estimate {
    double ns, error; /* the second as a fraction of the first */
};

static int by_best(const void *a, const void *b)
{
    double first = ((const struct quickest *)a)->best, second = ((const struct quickest *)b)->best;
    return (first > second) - (first < second);
}

/*
 * Not the very quickest of many, since a kernel that subtracts stolen time sometimes charges too
 * little. When the next quickest are far behind, a still quicker one was probably missed.
 */
static struct estimate estimate_side(struct quickest *runs, unsigned count)
{
    qsort(runs, count, sizeof *runs, by_best);
    double behind = count > 1 ? runs[count / 2].best : runs[0].second;
    return (struct estimate){
        .ns = runs[count / 4].best,
        .error = isfinite(behind) ? log(behind / runs[0].best) / sqrt(count) : NAN,
    };
}

void estimate_speed(struct timings *timings, struct speed *speed)
{
    struct estimate allocator = estimate_side(timings->allocator, timings->count);
    struct estimate libc = estimate_side(timings->libc, timings->count);

    speed->seconds = allocator.ns / NS_PER_SECOND;
    speed->libc_seconds = libc.ns / NS_PER_SECOND;
    speed->uncertainty = hypot(allocator.error, libc.error);
}
