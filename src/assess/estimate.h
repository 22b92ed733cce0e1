/*
 * From noisy timings to one figure. Noise only ever adds time, so a sitting's figure is its
 * quickest sample. Sittings differ both ways, by where the kernel put their memory, so a trace's
 * figure is its median sitting.
 */
#ifndef ASSESS_ESTIMATE_H
#define ASSESS_ESTIMATE_H

#include <math.h>

#include "score/result.h"

/* The two quickest samples so far, in nanoseconds a pass. Start with NO_SAMPLES. */
struct quickest {
    double best, second;
};

#define NO_SAMPLES ((struct quickest){INFINITY, INFINITY})

void add_sample(struct quickest *quickest, double ns);

struct timings {
    struct quickest allocator, libc;
};

/* Fills in all of `speed` but its passes. Reorders `sittings`, of which there is at least one. */
void estimate_speed(struct timings *sittings, unsigned count, struct speed *speed);

#endif
