/*
 * Error messages, and memory that never comes back as NULL.
 */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/util.h"

/* On the stack, since this also reports running out of memory. */
PRINTF_LIKE(2, 0) static void complain(const char *cause, const char *format, va_list arguments)
{
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
    fflush(stdout);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    print_lines(stderr, "", message);
    fprintf(stderr, "%s%s\n", cause ? ": " : "", cause ? cause : "");
}

void warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(NULL, format, arguments);
    va_end(arguments);
}

void fatal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(NULL, format, arguments);
    va_end(arguments);
    exit(STATUS_FAULT);
}

void fatal_errno(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(strerror(errno), format, arguments);
    va_end(arguments);
    exit(STATUS_FAULT);
}

static void *must_exist(void *memory)
{
    if (!memory)
        fatal("out of memory");
    return memory;
}

void *must_calloc(size_t count, size_t size)
{
    return must_exist(calloc(count ? count : 1, size));
}

void *must_resize(void *array, size_t count, size_t size)
{
    size_t bytes;
    bool overflows = __builtin_mul_overflow(count ? count : 1, size, &bytes);
    return must_exist(overflows ? NULL : realloc(array, bytes));
}

char *must_copy(const char *text)
{
    return must_exist(strdup(text));
}

char *must_vformat(const char *format, va_list arguments)
{
    char *text;
    return must_exist(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *must_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);
    return text;
}

/* The capacity need not be stored: it doubles whenever the count reaches a power of two. */
void *make_room(void *array, size_t count, size_t size)
{
    if (count & (count - 1))
        return array;
    return must_resize(array, count ? 2 * count : 1, size);
}

static int compare_numbers(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

void sort_numbers(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
}

void finish_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fatal_errno("cannot write the output");
}

void *pages_map(size_t bytes)
{
    void *pages = mmap(NULL, bytes ? bytes : 1, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        fatal_errno("cannot map %zu bytes", bytes);
    return pages;
}

void pages_unmap(void *pages, size_t bytes)
{
    if (pages && munmap(pages, bytes ? bytes : 1) != 0)
        fatal_errno("cannot unmap %zu bytes", bytes);
}

void pages_set_inherited(void *start, size_t bytes, bool inherited)
{
    uintptr_t page = (uintptr_t)getpagesize();
    uintptr_t first = ((uintptr_t)start + page - 1) / page * page;
    uintptr_t end = ((uintptr_t)start + bytes) / page * page;
    /* Advice only: a kernel that refuses the one has refused the other. */
    if (first < end)
        (void)madvise((void *)first, end - first, inherited ? MADV_DOFORK : MADV_DONTFORK);
}
