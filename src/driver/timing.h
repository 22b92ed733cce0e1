/*
 * Measures speed: short samples of the allocator and of the C library, turn about on one core.
 * docs/measurement.md gives the method and its reasons.
 */
#ifndef DRIVER_TIMING_H
#define DRIVER_TIMING_H

#include <math.h>

#include "driver/driver.h"
#include "driver/result.h"
#include "driver/supervise.h"

/* Times each trace that has passed. One that goes wrong when timed is marked as failed. */
void time_traces(struct run *run, struct result *result);

/*
 * What speed is measured against, and on.
 */

/*
 * The C library reads settings for its malloc as a program loads, and they would move every speed.
 * If there are any, this starts the program again without them. Call it first.
 */
void ignore_malloc_settings(char **argv);

/* "glibc 2.36" */
const char *libc_name(void);

/* Whether the processor is QEMU's or Rosetta's, under which a ratio of times means little. */
bool is_emulated(void);

/* Whether the kernel counts CPU time exactly. gVisor's counts it in ticks. */
bool has_fine_cpu_clock(void);

/*
 * One timing run: samples of the allocator and of the C library on one trace. Unless the trace is
 * too short, each sample of the allocator is one pass in a new process, on the kernel's clock.
 */

struct timing_run {
    struct run *run;
    struct trace_result *result;
    struct worker *libc, *allocator; /* the second is NULL until its first sample */
    bool by_cpu_time;
    bool repeats;    /* one process makes all the passes, several to a sample */
    uint32_t batch;  /* passes in a sample */
    uint32_t passes; /* of the allocator's, so far */
    double idle_ns;  /* the least that a task with no passes has taken */
    double delay_ns; /* without CPU time: the most that the C library's task has outlasted its
                        passes */
};

/* `by_cpu_time` needs a fine CPU clock, and this process and its children on one core. */
struct timing_run timing_run_open(struct run *run, struct trace_result *result, bool by_cpu_time);
void timing_run_close(struct timing_run *timing_run);

/* Nanoseconds for one pass. Comes before each sample of the allocator. */
double sample_libc(struct timing_run *timing_run);

/* False if the run's time is up, or if the allocator failed, which is recorded in the result. */
bool sample_allocator(struct timing_run *timing_run, double *ns);

/*
 * From noisy timings to one figure. Noise only adds time, so a timing run's figure is its quickest
 * sample. A busy moment can outlast several timing runs, and slows the two sides unequally, so each
 * side's figure is the lower quartile of its own.
 */

/* The two quickest samples so far, in nanoseconds a pass. Start with NO_SAMPLES. */
struct quickest {
    double best, second;
};

#define NO_SAMPLES ((struct quickest){INFINITY, INFINITY})

void add_sample(struct quickest *quickest, double ns);

enum { MAX_TIMING_RUNS = 12 };

struct timings {
    struct quickest allocator[MAX_TIMING_RUNS], libc[MAX_TIMING_RUNS];
    unsigned count;
};

/* Fills in all of `speed` but its passes. Reorders the timing runs, of which there must be one. */
void estimate_speed(struct timings *timings, struct speed *speed);

#endif
