/*
 * The simulated heap: the only memory that mm.c may use. It only grows, and new memory is zero.
 */
#ifndef LAB_MEMLIB_H
#define LAB_MEMLIB_H

#include <stddef.h>
#include <unistd.h>

#ifndef MM_EDITION
#include "src/config.h"
#define MM_EDITION LAB_EDITION
#endif

#if MM_EDITION == 2017
#include <stdbool.h>
#include <stdint.h>
typedef intptr_t mem_increment_t;
#else
typedef int mem_increment_t;
#endif

/* Adds `increment` bytes, 0 or more, and returns the first; or (void *)-1, with errno ENOMEM. */
void *mem_sbrk(mem_increment_t increment);

void *mem_heap_lo(void); /* the heap's first byte */
void *mem_heap_hi(void); /* its last byte */
size_t mem_heapsize(void);
size_t mem_pagesize(void);

#if MM_EDITION == 2017

/* Load and store the low `length` bytes of a value, at most 8. */
uint64_t mem_read(const void *address, size_t length);
void mem_write(void *address, uint64_t value, size_t length);

void *mem_memcpy(void *to, const void *from, size_t length);
void *mem_memset(void *to, int byte, size_t length);

/* The same functions, as Penn State's variant of this edition names them. */
void *mm_sbrk(intptr_t increment);
void *mm_heap_lo(void);
void *mm_heap_hi(void);
size_t mm_heapsize(void);
size_t mm_pagesize(void);
void *mm_memcpy(void *to, const void *from, size_t length);
void *mm_memset(void *to, int byte, size_t length);

#endif

/* For a driver or a test program of your own. Calling these from mm.c breaks the rules. */
void mem_init(void);
void mem_reset_brk(void);
void mem_deinit(void);

#endif
