/*
 * What every program here needs: the exit statuses, a way to give up, and memory that is there.
 */
#ifndef BASE_COMMON_H
#define BASE_COMMON_H

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

enum exit_status {
    STATUS_PASSED = 0,
    STATUS_FAILED = 1, /* the allocator's fault */
    STATUS_FAULT = 2,  /* bad usage, bad input or a fault of ours: never the allocator's */
};

/* Each prints "program: message" on standard error. The fatal ones exit with STATUS_FAULT. */
void warning(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void fatal_errno(const char *format, ...) PRINTF_LIKE(1, 2);

/* These never return NULL: running out of memory is fatal. */
void *must_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_copy(const char *text) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *must_vformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* Returns `array`, which holds `count` items and grew only this way, with room for one more. */
void *make_room(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Fatal if anything written to standard output was lost, as on a full disk. */
void finish_output(void);

#endif
