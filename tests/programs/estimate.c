/*
 * Tries the timing estimate on samples whose right answer is known. Prints each one that is wrong.
 */
#include <stdio.h>

#include "driver/timing.h"
#include "util/util.h"

enum { MAX_RUNS = 5, MAX_SAMPLES = 4 };

/* Times are in nanoseconds. A list ends at the first 0. */
static const struct example {
    const char *name;
    struct {
        double allocator[MAX_SAMPLES], libc[MAX_SAMPLES];
    } runs[MAX_RUNS];
    double allocator_ns, libc_ns, uncertainty;
} examples[] = {
    {"a quiet machine", {{{100, 100}, {200, 200}}}, 100, 200, 0},
    {"interruptions drop out", {{{900, 100, 100, 5000}, {200, 7000, 200}}}, 100, 200, 0},
    {"one sample says nothing of its error", {{{100}, {200, 200}}}, 100, 200, NAN},
    {"the gap on one side is the error", {{{110, 300, 100}, {200, 200}}}, 100, 200, 0.09531},
    {"gaps on both sides add as squares", {{{100, 110}, {220, 200}}}, 100, 200, 0.13479},
    {"each side keeps its own quickest run",
     {{{100, 100}, {220, 220}}, {{110, 110}, {200, 200}}},
     100,
     200,
     0.09531},
    {"a busy spell over half of the runs drops out",
     {{{150}, {400}}, {{150}, {400}}, {{100}, {200}}, {{100}, {200}}, {{100}, {200}}},
     100,
     200,
     0},
    {"one run that was charged too little drops out",
     {{{10}, {200}}, {{100}, {200}}, {{100}, {200}}, {{100}, {200}}},
     100,
     200,
     1.15129},
};

static struct quickest quickest_of(const double samples[MAX_SAMPLES])
{
    struct quickest quickest = NO_SAMPLES;
    for (int i = 0; i < MAX_SAMPLES && samples[i] > 0; i++)
        add_sample(&quickest, samples[i]);
    return quickest;
}

static bool is_near(double got, double expected)
{
    return isnan(expected) ? isnan(got) : fabs(got - expected) < 1e-4;
}

static bool holds(const struct example *example)
{
    struct timings timings = {0};
    struct speed speed = {0};
    for (unsigned i = 0; i < MAX_RUNS && example->runs[i].libc[0] > 0; i++) {
        timings.allocator[i] = quickest_of(example->runs[i].allocator);
        timings.libc[timings.count++] = quickest_of(example->runs[i].libc);
    }
    estimate_speed(&timings, &speed);

    double allocator_ns = speed.seconds * NS_PER_SECOND;
    double libc_ns = speed.libc_seconds * NS_PER_SECOND;
    if (is_near(allocator_ns, example->allocator_ns) && is_near(libc_ns, example->libc_ns) &&
        is_near(speed.uncertainty, example->uncertainty))
        return true;
    printf("%s: got %g and %g ns, +/- %.5f\n", example->name, allocator_ns, libc_ns,
           speed.uncertainty);
    return false;
}

int main(void)
{
    bool passed = true;
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        passed &= holds(&examples[i]);
    return passed ? STATUS_PASSED : STATUS_FAILED;
}
