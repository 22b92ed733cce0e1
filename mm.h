/*
 * What mm.c must provide. The handout has the full contract.
 *
 * The editions of the lab differ in a few declarations. This header and memlib.h give a file the
 * ones it was written for; editions/ holds the remaining differences.
 */
#ifndef LAB_MM_H
#define LAB_MM_H

#include <stddef.h>
#include <stdio.h>

#ifndef MM_EDITION
#include "src/config.h"
#define MM_EDITION LAB_EDITION
#endif

/* Every payload's address is a multiple of MM_ALIGNMENT. */
#ifndef MM_ALIGNMENT
#if defined(LAB_ALIGNMENT) && LAB_ALIGNMENT != 0
#define MM_ALIGNMENT LAB_ALIGNMENT
#elif MM_EDITION == 2017
#define MM_ALIGNMENT 16
#else
#define MM_ALIGNMENT 8
#endif
#endif

/* `make FIT=best` defines MM_FIT as MM_FIT_BEST, for allocators that offer a choice. */
#define MM_FIT_FIRST 1
#define MM_FIT_NEXT 2
#define MM_FIT_BEST 3
#define MM_FIT_ADDRESS 4

/* Write the plain types and values, or use these names to build under every edition. */
#if MM_EDITION == 2017
#include <stdbool.h>
typedef bool mm_init_result_t;
typedef bool mm_check_result_t;
#define MM_INIT_OK true
#define MM_INIT_FAILED false
#define MM_HEAP_SOUND true
#else
typedef int mm_init_result_t;
typedef void mm_check_result_t;
#define MM_INIT_OK 0
#define MM_INIT_FAILED (-1)
#define MM_HEAP_SOUND
#endif

/* Starts an empty heap and resets every global. Called many times in one process. */
mm_init_result_t mm_init(void);

/* Returns at least `size` aligned bytes inside the heap, or NULL if mem_sbrk has no more. */
void *mm_malloc(size_t size);

/* Does nothing if `ptr` is NULL. */
void mm_free(void *ptr);

/* Keeps the old bytes up to the smaller size. A NULL `ptr` allocates; a `size` of 0 frees. */
void *mm_realloc(void *ptr, size_t size);

#if MM_EDITION == 2002

/* Optional, and not read by the driver. */
typedef struct {
    char *teamname;
    char *name1;
    char *id1;
    char *name2;
    char *id2;
} team_t;

extern team_t team;

#else

/* Returns `count` * `size` zeroed bytes. */
void *mm_calloc(size_t count, size_t size);

/* Silent on a sound heap. Otherwise prints what is wrong and exits (2017: or returns false). */
mm_check_result_t mm_checkheap(int lineno);

#endif

#endif
