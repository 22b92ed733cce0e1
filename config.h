/*
 * Course policy, and only that. The driver, the grader, the handout and the platform bundles all
 * take their numbers from here. After a change, run make.
 *
 * mm.h includes this file, so every name starts with LAB_, out of the way of a student's own.
 */
#ifndef LAB_CONFIG_H
#define LAB_CONFIG_H

/* ---- The lab. `make EDITION=... ALIGNMENT=... BITS=... CC=...` overrides these for one build. */

#define LAB_EDITION 2015 /* 2002, 2015 or 2017 */
#define LAB_ALIGNMENT 0  /* 8 or 16; 0 for the edition's own */
#define LAB_BITS 0       /* 32 or 64; 0 for the edition's own */
#define LAB_CLANG 0      /* 1 to compile with clang, as some 2017 files need; 0 for cc */

#define LAB_HEAP_LIMIT_MIB 256 /* at most 4096 */

/* ---- The index: utilization and speed, each linear from its floor to its target. */

#define LAB_UTIL_POINTS 60
#define LAB_SPEED_POINTS 40

/* 0: speed is measured with a clock. 1: it is counted, as by --cost; for shared machines. */
#define LAB_SPEED_BY_COST 0

/*
 * A scale for each word size and alignment, since both change what any allocator can reach.
 * Utilization is a fraction. Speed is a multiple of the C library's, measured or counted.
 * Below "gate" utilization there are no speed points, or never reusing memory would earn them.
 */
/* clang-format off */
#define LAB_SCALES {                                                                \
    /*                     utilization     measured speed  counted speed  */        \
    /* bits  align  gate   floor  target   floor  target   floor  target  */        \
    {  64,    8,    0.55,  {0.30, 0.88},   {0.00, 1.22},   {0.40, 1.08} },          \
    {  64,   16,    0.50,  {0.30, 0.86},   {0.00, 1.26},   {0.40, 1.14} },          \
    {  32,    8,    0.55,  {0.30, 0.88},   {0.00, 1.39},   {0.40, 1.08} },          \
    {  32,   16,    0.50,  {0.30, 0.86},   {0.00, 1.43},   {0.40, 1.14} },          \
}
/* clang-format on */

/* The 2002 handout's own index, printed beside ours under that edition. */
#define LAB_CLASSIC_UTIL_POINTS 60
#define LAB_CLASSIC_SPEED_POINTS 40
#define LAB_CLASSIC_OPS_PER_SECOND 600000

/* ---- The grade. An edition without mm_checkheap gives the checker's points to the index. */

#define LAB_TRACE_POINTS 20
#define LAB_INDEX_POINTS 70
#define LAB_CHECKER_POINTS 10
#define LAB_CONTRACT_POINTS 0 /* above 0, the contract probes count: take the points from above */

#define LAB_CHECKER_TARGET 0.90      /* the share of planted corruptions that earns full points */
#define LAB_CHECKER_CRASH_CREDIT 0.5 /* for crashing or hanging on one, not reporting it */

#define LAB_CHECKPOINT_INDEX 50 /* the index at which the checkpoint score is 100 */

/* ---- The rules. Memory from anywhere but mem_sbrk makes the index 0. */

#define LAB_WARNING_PENALTY 2
#define LAB_STATIC_DATA_BYTES 128
#define LAB_STATIC_DATA_PENALTY 5

/* ---- Time limits, in seconds of CPU time. */

#define LAB_HANG_SECONDS 5.0        /* one call that takes this long has hung */
#define LAB_REPEAT_HANG_SECONDS 0.3 /* the same, once one trace has hung */
#define LAB_TIMING_SECONDS 2.0      /* a slow allocator's timed passes are cut to fit this */
#define LAB_GRADING_SECONDS 60      /* for one submission on one suite */
#define LAB_COMPILE_SECONDS 10      /* for building one submission, in grading */

#endif
