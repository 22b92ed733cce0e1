/*
 * What speed is measured against, and on: the C library, its settings, and the processor.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "driver/timing.h"
#include "util/util.h"

/* A preloaded library may replace malloc. valgrind's must stay, or the program would escape it. */
static bool affects_malloc(const char *setting)
{
    return starts_with(setting, "MALLOC_") || starts_with(setting, "GLIBC_TUNABLES=") ||
           (starts_with(setting, "LD_PRELOAD=") && !strstr(setting, "vgpreload"));
}

void ignore_malloc_settings(char **argv)
{
    char **kept = environ, **setting = environ;
    for (; *setting; setting++)
        if (!affects_malloc(*setting))
            *kept++ = *setting;
    if (kept == setting)
        return;

    *kept = NULL;
    execv(program_path(), argv);
    fatal_errno("cannot start again without the environment's settings for malloc");
}

const char *libc_name(void)
{
    static char name[32];
    return confstr(_CS_GNU_LIBC_VERSION, name, sizeof name) > 0 ? name : NULL;
}

/* clock_getres claims a nanosecond either way, but only an exact clock moves at each reading. */
bool has_fine_cpu_clock(void)
{
    int64_t first = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    int64_t second = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    return first < second && second < read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

#if defined(__x86_64__) || defined(__i386__)

/* Whether the text in `count` answers of the cpuid instruction holds `word`. */
static bool processor_says(unsigned first_leaf, unsigned count, const char *word)
{
    unsigned text[3][4] = {{0}};
    for (unsigned i = 0; i < count; i++)
        __cpuid(first_leaf + i, text[i][0], text[i][1], text[i][2], text[i][3]);
    return memmem(text, sizeof text, word, strlen(word)) != NULL;
}

bool is_emulated(void)
{
    const unsigned hypervisor = 0x40000000, brand = 0x80000002;
    return processor_says(hypervisor, 1, "TCGTCGTCGTCG") || processor_says(brand, 3, "QEMU TCG") ||
           processor_says(brand, 3, "VirtualApple");
}

#else

bool is_emulated(void)
{
    return false;
}

#endif
