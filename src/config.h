/*
 * Every setting that a course can make, with its default. Don't edit this file: define the setting
 * in your config.h, which is read first. docs/scoring.md explains the ones that make a grade.
 *
 * mm.h includes this file, so every name starts with LAB_, out of the way of a student's own.
 */
#ifndef LAB_DEFAULTS_H
#define LAB_DEFAULTS_H

/* make puts a copy of the course's config.h in the build folder, under this name. */
#if __has_include("course_config.h")
#include "course_config.h"
#else
#include "../config.h"
#endif

/* ---- The lab. */

#ifndef LAB_EDITION
#define LAB_EDITION 2015 /* the name of a header in editions/ */
#endif
#ifndef LAB_ALIGNMENT
#define LAB_ALIGNMENT 0 /* 8 or 16; 0 for the edition's own */
#endif
#ifndef LAB_BITS
#define LAB_BITS 0 /* 32 or 64; 0 for the edition's own */
#endif
#ifndef LAB_CLANG
#define LAB_CLANG 0 /* 1 to compile with clang; 0 for cc */
#endif
#ifndef LAB_HEAP_LIMIT_MIB
#define LAB_HEAP_LIMIT_MIB 256 /* at most 4096 */
#endif
#ifndef LAB_FORMULA
#define LAB_FORMULA 0 /* 2002, 2015 or 2017 for that year's; 0 for the lab's own */
#endif

/* ---- The lab's own index: utilization and speed, each rising from a floor to a target. */

#ifndef LAB_UTIL_POINTS
#define LAB_UTIL_POINTS 60
#endif
#ifndef LAB_SPEED_POINTS
#define LAB_SPEED_POINTS 40
#endif
#ifndef LAB_SPEED_BY_COST
#define LAB_SPEED_BY_COST 0 /* 1 to count speed, as --cost does, and not to time it */
#endif

/*
 * 1: each doubling of speed earns the same points. 0: they rise in a straight line, which is what
 * a course's own LAB_SCALES means unless it says otherwise.
 */
#ifndef LAB_SPEED_LOGARITHMIC
#ifdef LAB_SCALES
#define LAB_SPEED_LOGARITHMIC 0
#else
#define LAB_SPEED_LOGARITHMIC 1
#endif
#endif

/*
 * A scale for each word size and alignment, since both change what any allocator can reach.
 * Utilization is a fraction. Speed is a multiple of the C library's, measured or counted.
 * Below "gate" utilization there are no speed points, or never reusing memory would earn them.
 * These rows are fitted to students' files on the lab's suite; `make calibrate` fits one to yours.
 */
#ifndef LAB_SCALES
/* clang-format off */
#define LAB_SCALES {                                                                \
    /*                     utilization     measured speed  counted speed  */        \
    /* bits  align  gate   floor  target   floor  target   floor  target  */        \
    {  64,    8,    0.41,  {0.46, 0.81},   {0.03, 0.25},   {0.03, 0.25} },          \
    {  64,   16,    0.37,  {0.42, 0.77},   {0.03, 0.25},   {0.03, 0.25} },          \
    {  32,    8,    0.41,  {0.46, 0.81},   {0.03, 0.25},   {0.03, 0.25} },          \
    {  32,   16,    0.37,  {0.42, 0.77},   {0.03, 0.25},   {0.03, 0.25} },          \
}
/* clang-format on */
#endif

/* ---- The lab's own grade. An edition without mm_checkheap gives its points to the index. */

#ifndef LAB_TRACE_POINTS
#define LAB_TRACE_POINTS 20
#endif
#ifndef LAB_CHECKER_POINTS
#define LAB_CHECKER_POINTS 10
#endif
#ifndef LAB_CONTRACT_POINTS
#define LAB_CONTRACT_POINTS 5
#endif
#ifndef LAB_INDEX_POINTS
#define LAB_INDEX_POINTS (100 - LAB_TRACE_POINTS - LAB_CHECKER_POINTS - LAB_CONTRACT_POINTS)
#endif
#ifndef LAB_CHECKER_TARGET
#define LAB_CHECKER_TARGET 0.90 /* the share of planted corruptions that earns full points */
#endif
#ifndef LAB_CHECKER_CRASH_CREDIT
#define LAB_CHECKER_CRASH_CREDIT 0.1 /* for crashing or hanging on one, not reporting it */
#endif
#ifndef LAB_CHECKPOINT_INDEX
#define LAB_CHECKPOINT_INDEX 62 /* more than utilization alone can earn */
#endif

/* ---- The rules. Memory from anywhere but mem_sbrk makes the index 0. */

#ifndef LAB_WARNING_PENALTY
#define LAB_WARNING_PENALTY 2
#endif
#ifndef LAB_STATIC_DATA_BYTES
#define LAB_STATIC_DATA_BYTES 128
#endif
#ifndef LAB_STATIC_DATA_PENALTY
#define LAB_STATIC_DATA_PENALTY 5
#endif

/* ---- The old formulas. The 2002 index is also printed beside any other under that edition. */

#ifndef LAB_CLASSIC_UTIL_POINTS
#define LAB_CLASSIC_UTIL_POINTS 60
#endif
#ifndef LAB_CLASSIC_SPEED_POINTS
#define LAB_CLASSIC_SPEED_POINTS 40
#endif
#ifndef LAB_CLASSIC_OPS_PER_SECOND
#define LAB_CLASSIC_OPS_PER_SECOND 600000
#endif

/* Each of these is the points, the floor and the target. */
#ifndef LAB_2015_UTILIZATION
#define LAB_2015_UTILIZATION 61, 0.60, 0.92
#endif
#ifndef LAB_2015_SPEED
#define LAB_2015_SPEED 39, 0, 13000 /* in thousands of requests a second */
#endif
#ifndef LAB_2017_UTILIZATION
#define LAB_2017_UTILIZATION 60, 0.55, 0.74
#endif
#ifndef LAB_2017_SPEED
#define LAB_2017_SPEED 40, 0.5, 0.9 /* as a multiple of the reference allocator's */
#endif
#ifndef LAB_2017_CHECKPOINT_UTILIZATION
#define LAB_2017_CHECKPOINT_UTILIZATION 20, 0.55, 0.58
#endif
#ifndef LAB_2017_CHECKPOINT_SPEED
#define LAB_2017_CHECKPOINT_SPEED 80, 0.1, 0.8
#endif

/*
 * The speed of the 2017 reference allocator, which is not public. Give its thousands of requests a
 * second on your machine, as the old throughputs.txt does, or a multiple of libc's stands in.
 */
#ifndef LAB_2017_REFERENCE_KOPS
#define LAB_2017_REFERENCE_KOPS 0
#endif

/* ---- Late work, with grade.sh --due. */

#ifndef LAB_GRACE_DAYS
#define LAB_GRACE_DAYS 0
#endif
#ifndef LAB_LATE_PENALTY
#define LAB_LATE_PENALTY 10 /* percent of the grade, for each day or part of one after those */
#endif
#ifndef LAB_LAST_LATE_DAY
#define LAB_LAST_LATE_DAY 0 /* work that is more days late than this earns nothing; 0 for never */
#endif

/* ---- Time limits, in seconds of CPU time. */

#ifndef LAB_HANG_SECONDS
#define LAB_HANG_SECONDS 5.0 /* one call that takes this long has hung */
#endif
#ifndef LAB_REPEAT_HANG_SECONDS
#define LAB_REPEAT_HANG_SECONDS 0.3 /* once one trace has hung, a call gets at most this */
#endif
#ifndef LAB_TIMING_SECONDS
#define LAB_TIMING_SECONDS 2.0 /* a slow allocator's timed passes are cut to fit this */
#endif
#ifndef LAB_GRADING_SECONDS
#define LAB_GRADING_SECONDS 60 /* for one submission on one suite */
#endif
#ifndef LAB_COMPILE_SECONDS
#define LAB_COMPILE_SECONDS 10 /* for building one submission, in grading */
#endif

/*
 * Not a setting. These, and how the lab is built, decide what grading measures. The others only
 * decide what the measurements are worth, so a class is not run again when they change.
 */
#define LAB_MEASURING_SETTINGS                                                                     \
    LAB_HEAP_LIMIT_MIB, LAB_SPEED_BY_COST, LAB_STATIC_DATA_BYTES, LAB_HANG_SECONDS,                \
        LAB_REPEAT_HANG_SECONDS, LAB_TIMING_SECONDS, LAB_GRADING_SECONDS, LAB_COMPILE_SECONDS

#endif
