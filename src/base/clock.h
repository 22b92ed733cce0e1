/*
 * Clocks, in nanoseconds.
 */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#include "base/common.h"

#define NS_PER_SECOND 1000000000

static inline int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        fatal_errno("cannot read the clock");
    return (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static inline double seconds_of(int64_t ns)
{
    return (double)ns / NS_PER_SECOND;
}

static inline int64_t ns_of(double seconds)
{
    return (int64_t)(seconds * NS_PER_SECOND);
}

#endif
