/*
 * The default course's policy. The driver, the grader, the handout and the platform bundles all
 * follow it. After a change, run make.
 *
 * src/config.h lists every setting with its default. Define here any that you want to differ.
 */
#ifndef LAB_CONFIG_H
#define LAB_CONFIG_H

/*
 * `make EDITION=... ALIGNMENT=... BITS=... CC=... FORMULA=...` overrides these for one build.
 * While no edition is named, make works out the one that each file needs.
 */
/* #define LAB_EDITION 2015 */ /* the name of a header in editions/ */
#define LAB_ALIGNMENT 0        /* 8 or 16; 0 for the edition's own */
#define LAB_BITS 0             /* 32 or 64; 0 for the edition's own */
#define LAB_CLANG 0            /* 1 to compile with clang, as some 2017 files need; 0 for cc */
#define LAB_FORMULA 0 /* 2002, 2015 or 2017 to grade as that year's lab did; 0 for our own */

/* 0: speed is measured with a clock. 1: it is counted, as by --cost; for shared machines. */
#define LAB_SPEED_BY_COST 0

#define LAB_HEAP_LIMIT_MIB 256    /* at most 4096 */
#define LAB_STATIC_DATA_BYTES 128 /* of global variables */
#define LAB_GRADING_SECONDS 60    /* of CPU time, for one submission on one suite */

#endif
