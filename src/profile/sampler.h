/*
 * Controls the C library's profiler, in a program linked with -pg. By itself that takes 100 samples
 * a second, most of them while it counts calls, which leaves too few of a quick allocator.
 */
#ifndef PROFILE_SAMPLER_H
#define PROFILE_SAMPLER_H

/* The profiler starts before main. This holds it until start_sampling. */
void hold_profiler(void);

void start_sampling(void);

/* Writes gmon.out in the current folder, and exits. */
_Noreturn void save_profile_and_exit(void);

#endif
