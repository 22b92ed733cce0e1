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

static double log_ratio(const struct timings *timing_run)
{
    return log(timing_run->libc.best / timing_run->allocator.best);
}

static int by_ratio(const void *a, const void *b)
{
    return (log_ratio(a) > log_ratio(b)) - (log_ratio(a) < log_ratio(b));
}

/* When the two quickest samples are far apart, a still quicker one was probably missed. */
static double gap_within(const struct timings *timing_run)
{
    double gap = hypot(log(timing_run->allocator.second / timing_run->allocator.best),
                       log(timing_run->libc.second / timing_run->libc.best));
    return isfinite(gap) ? gap : NAN;
}

static double scatter_between(const struct timings *timing_runs, unsigned count)
{
    double mean = 0, squares = 0;
    for (unsigned i = 0; i < count; i++)
        mean += log_ratio(&timing_runs[i]) / count;
    for (unsigned i = 0; i < count; i++)
        squares += pow(log_ratio(&timing_runs[i]) - mean, 2);
    return sqrt(squares / (count - 1));
}

void estimate_speed(struct timings *timing_runs, unsigned count, struct speed *speed)
{
    qsort(timing_runs, count, sizeof *timing_runs, by_ratio);
    const struct timings *low = &timing_runs[(count - 1) / 2], *high = &timing_runs[count / 2];
    double scatter = count > 1 ? scatter_between(timing_runs, count) : gap_within(low);

    speed->seconds = sqrt(low->allocator.best * high->allocator.best) / NS_PER_SECOND;
    speed->libc_seconds = sqrt(low->libc.best * high->libc.best) / NS_PER_SECOND;
    speed->uncertainty = scatter / sqrt(count);
}
