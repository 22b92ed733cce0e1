#include "assess/timing.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

#include "assess/sample.h"
#include "base/clock.h"
#include "config.h"
#include "score/score.h"

enum { MOST_SITTINGS = 8, MOST_SAMPLES = 64 };

/* How hard to try. Each sitting has fresh processes, and so another layout in memory. */
struct effort {
    unsigned sittings;
    unsigned least_samples; /* in a sitting */
    double settled;         /* the uncertainty at which a sitting ends */
    double seconds;         /* after this, in all, no sitting goes past its least */
};

static const struct effort usual_effort = {1, 5, 0.01, 0.4};
static const struct effort graded_effort = {3, 5, 0.01, 1.0};

struct estimate {
    double allocator_ns, libc_ns, uncertainty;
};

struct record {
    struct trace_result *result;
    struct estimate sittings[MOST_SITTINGS];
    unsigned count;
};

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static struct estimate estimate(const struct sample *samples, unsigned count)
{
    double allocator[MOST_SAMPLES], libc[MOST_SAMPLES];
    for (unsigned i = 0; i < count; i++) {
        allocator[i] = samples[i].allocator_ns;
        libc[i] = samples[i].libc_ns;
    }
    qsort(allocator, count, sizeof *allocator, by_value);
    qsort(libc, count, sizeof *libc, by_value);
    double gap = count > 1 ? hypot(allocator[1] / allocator[0] - 1, libc[1] / libc[0] - 1) : NAN;
    return (struct estimate){allocator[0], libc[0], gap};
}

static void sit(struct run *run, struct record *record, const struct effort *effort,
                bool on_one_core, int64_t soft_ns, int64_t hard_ns)
{
    struct sitting sitting = sitting_open(run, record->result, on_one_core);
    struct sample samples[MOST_SAMPLES];
    int64_t start = now_ns();
    unsigned count = 0;

    while (count < MOST_SAMPLES && take_sample(&sitting, &samples[count])) {
        record->sittings[record->count] = estimate(samples, ++count);
        int64_t spent = now_ns() - start;
        if (spent > hard_ns ||
            (count >= effort->least_samples &&
             (spent > soft_ns || record->sittings[record->count].uncertainty < effort->settled)))
            break;
    }
    record->count += count > 0;
    record->result->speed.passes += sitting.passes;
    sitting_close(&sitting);
}

void time_traces(struct run *run, struct result *result)
{
    const struct effort *effort = run->settings.graded ? &graded_effort : &usual_effort;
    cpu_set_t before, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    bool pinned = sched_getaffinity(0, sizeof before, &before) == 0 &&
                  sched_setaffinity(0, sizeof one, &one) == 0;
    for (size_t i = 0; i < result->trace_count; i++) {
        struct record record = {.result = &result->traces[i]};
        report_progress(run, "timing", (double)i / (double)result->trace_count);
        if (!counts_as_passed(record.result) || !record.result->trace->count)
            continue;
        sit(run, &record, effort, pinned, ns_of(effort->seconds / 25),
            ns_of(LAB_TIMING_SECONDS / 25));
        if (record.count) {
            record.result->speed.seconds = record.sittings[0].allocator_ns / NS_PER_SECOND;
            record.result->speed.libc_seconds = record.sittings[0].libc_ns / NS_PER_SECOND;
            record.result->speed.uncertainty = record.sittings[0].uncertainty;
        }
    }
    if (pinned && sched_setaffinity(0, sizeof before, &before) != 0)
        fatal_errno("cannot use every core again");
}
