/*
 * What mm.c must provide. The handout has the full contract.
 *
 * The editions of the lab differ in a few declarations, which editions/ has. This header and
 * memlib.h give a file the ones it was written for.
 */
#ifndef LAB_MM_H
#define LAB_MM_H

#include <stddef.h>
#include <stdio.h>

/* This defines MM_ALIGNMENT, of which every payload's address is a multiple. */
#define IN_MM_H
#include "editions/include/edition_defaults.h"
#undef IN_MM_H

/* `make FIT=best` defines MM_FIT as MM_FIT_BEST, for allocators that offer a choice. */
#define MM_FIT_FIRST 1
#define MM_FIT_NEXT 2
#define MM_FIT_BEST 3
#define MM_FIT_ADDRESS 4

/* Write the plain types and values, or use these names to build under every edition. */
#ifdef MM_BOOL_INIT
#include <stdbool.h>
typedef bool mm_init_result_t;
#define MM_INIT_OK true
#define MM_INIT_FAILED false
#else
typedef int mm_init_result_t;
#define MM_INIT_OK 0
#define MM_INIT_FAILED (-1)
#endif

#if MM_EDITION == 2017
typedef bool mm_check_result_t;
#define MM_HEAP_SOUND true
#else
typedef void mm_check_result_t;
#define MM_HEAP_SOUND
#endif

/* Starts an empty heap and resets every global. Called many times in one process. */
mm_init_result_t mm_init(void);

/* Returns at least `size` aligned bytes inside the heap, or NULL if mem_sbrk has no more. */
void *mm_malloc(MM_SIZE size);

/* Does nothing if `ptr` is NULL. */
void mm_free(void *ptr);

/* Keeps the old bytes up to the smaller size. A NULL `ptr` allocates; a `size` of 0 frees. */
void *mm_realloc(void *ptr, MM_SIZE size);

#if MM_EDITION != 2002

/* Returns `count` * `size` zeroed bytes. */
void *mm_calloc(size_t count, size_t size);

/*
 * mm_checkheap is silent on a sound heap. Otherwise it prints what is wrong, and then exits or
 * returns failure: false if it returns a bool, and anything but 0 if it returns an int.
 */
#ifdef MM_OWN_CHECKER
MM_OWN_CHECKER; /* as the file itself defines it */
#else
MM_CHECKER;
#endif

#endif

#endif
