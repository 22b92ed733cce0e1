#include "base/common.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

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
    return must_exist(reallocarray(array, count ? count : 1, size));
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

void finish_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fatal_errno("cannot write the output");
}
