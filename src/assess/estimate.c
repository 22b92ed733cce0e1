#include "assess/estimate.h"

#include <stdlib.h>

#include "base/clock.h"

/* With fewer sittings than this, their scatter says little. */
enum { SITTINGS_FOR_SCATTER = 3 };

void add_sample(struct quickest *quickest, double ns)
{
    quickest->second = fmin(quickest->second, fmax(quickest->best, ns));
    quickest->best = fmin(quickest->best, ns);
}

static double log_ratio(const struct timings *sitting)
{
    return log(sitting->libc.best / sitting->allocator.best);
}

static int by_ratio(const void *a, const void *b)
{
    return (log_ratio(a) > log_ratio(b)) - (log_ratio(a) < log_ratio(b));
}

/* When the two quickest samples are far apart, a still quicker one was probably missed. */
static double gap_within(const struct timings *sitting)
{
    double gap = hypot(log(sitting->allocator.second / sitting->allocator.best),
                       log(sitting->libc.second / sitting->libc.best));
    return isfinite(gap) ? gap : NAN;
}

static double scatter_between(const struct timings *sittings, unsigned count)
{
    double mean = 0, squares = 0;
    for (unsigned i = 0; i < count; i++)
        mean += log_ratio(&sittings[i]) / count;
    for (unsigned i = 0; i < count; i++)
        squares += pow(log_ratio(&sittings[i]) - mean, 2);
    return sqrt(squares / (count - 1));
}

void estimate_speed(struct timings *sittings, unsigned count, struct speed *speed)
{
    qsort(sittings, count, sizeof *sittings, by_ratio);
    const struct timings *low = &sittings[(count - 1) / 2], *high = &sittings[count / 2];
    double scatter = count >= SITTINGS_FOR_SCATTER ? scatter_between(sittings, count)
                                                   : (gap_within(low) + gap_within(high)) / 2;

    speed->seconds = sqrt(low->allocator.best * high->allocator.best) / NS_PER_SECOND;
    speed->libc_seconds = sqrt(low->libc.best * high->libc.best) / NS_PER_SECOND;
    speed->uncertainty = scatter / sqrt(count);
}
