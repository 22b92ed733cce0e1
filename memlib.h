/*
 * The simulated heap: the only memory that mm.c may use. It only grows, and new memory is zero.
 * A submission can link against the functions that are declared here, and no others of the driver.
 */
#ifndef LAB_MEMLIB_H
#define LAB_MEMLIB_H

#include <stddef.h>
#include <unistd.h>

#define IN_MEMLIB_H
#include "editions/include/edition_defaults.h"
#undef IN_MEMLIB_H

#if MM_EDITION == 2017
#include <stdbool.h>
#include <stdint.h>
#endif

typedef MM_INCREMENT mem_increment_t;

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

#endif

/* For a driver or a test program of your own. From mm.c, these do nothing. */
void mem_init(void);
void mem_reset_brk(void);
void mem_deinit(void);

#endif
