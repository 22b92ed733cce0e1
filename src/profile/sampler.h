/*
 * Runs the C library's profiler. Left to itself it takes 100 samples a second, most of them while
 * it counts calls, which leaves too few of a quick allocator.
 */
#ifndef PROFILE_SAMPLER_H
#define PROFILE_SAMPLER_H

void start_sampling(void);

/* Writes gmon.out in the current folder. */
void save_profile(void);

#endif
