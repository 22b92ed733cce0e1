/*
 * A bump allocator with one fault, named by the environment variable FAULT; sound without it.
 * Most strike at the request for TRIGGER bytes, so that a test knows which line must be blamed.
 */
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "memlib.h"
#include "mm.h"

enum { HEADER = 16, TRIGGER = 77 };

static const char *fault = "";
static char *first, *last;
static int inits;

static int is(const char *name)
{
    return strcmp(fault, name) == 0;
}

static void spin(void)
{
    for (volatile int forever = 1; forever;)
        continue;
}

static void burn(double seconds)
{
    for (clock_t start = clock(); clock() - start < seconds * CLOCKS_PER_SEC;)
        continue;
}

static int recurse(volatile int depth)
{
    volatile char frame[64];
    frame[0] = 1;
    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

__attribute__((constructor(200))) static void read_fault(void)
{
    if (getenv("FAULT"))
        fault = getenv("FAULT");
}

__attribute__((constructor)) static void misbehave_early(void)
{
    if (is("constructor-exits")) {
        puts("Perf index = 60 (util) + 40 (thru) = 100/100");
        exit(0);
    }
    if (is("constructor-crashes"))
        raise(SIGSEGV);
}

mm_init_result_t mm_init(void)
{
    inits++;
    first = last = NULL;
    return is("init-fails") ? MM_INIT_FAILED : MM_INIT_OK;
}

static void die(void)
{
    if (is("null-store"))
        *(volatile char *volatile)(uintptr_t)(inits - 1) = 1;
    if (is("abort"))
        abort();
    if (is("sigkill"))
        raise(SIGKILL);
    if (is("sigterm"))
        raise(SIGTERM);
    if (is("recursion"))
        recurse(0);
    if (is("exit"))
        exit(0);
    if (is("_exit"))
        _exit(0);
    if (is("loop"))
        spin();
    while (is("print-forever"))
        puts("{\"valid\": true} \033[31m");
    while (is("sleep"))
        sleep(1);
}

static void scribble(void)
{
    char *end = (char *)mem_heap_hi() + 1;
    if (is("payload"))
        first[3] ^= 1;
    if (is("stashes-when-timed") && inits > 1)
        end[100000] = 1;
    if (is("past-break"))
        end[0] = 0;
    if (is("far-past-break"))
        end[100000] = 0;
    if (is("beyond-writable"))
        end[50 << 20] = 0;
    if (is("below-heap"))
        ((volatile char *)mem_heap_lo())[-1] = 0;
    if (is("read-past-break"))
        (void)((volatile char *)end)[64];
}

static void *misplace(char *block)
{
    static char outside[TRIGGER] __attribute__((aligned(16)));
    return is("misaligned")    ? block + 2
           : is("outside")     ? outside
           : is("too-short")   ? block + 16
           : is("overlap")     ? first
           : is("null")        ? NULL
           : is("cut-pointer") ? (void *)(uintptr_t)(uint32_t)(uintptr_t)block
                               : block;
}

void *mm_malloc(size_t size)
{
    if (is("stops-when-timed") && inits > 1 && last)
        return last;
    if (is("slow"))
        burn(0.2);
    if (is("quick-once-learned") && inits == 1)
        burn(0.002);
    if (is("chatty"))
        printf("malloc(%zu)\n", size);
    size_t slack = is("greedy") || (is("wasteful-when-timed") && inits > 1) ? 1 << 20 : 0;
    if (size > INT32_MAX / 2)
        return NULL;
    char *header = mem_sbrk((int)(HEADER + (size + 15) / 16 * 16 + slack));
    if (header == (void *)-1)
        return NULL;

    *(size_t *)header = size;
    last = header + HEADER;
    first = first ? first : last;
    if (size != TRIGGER)
        return last;
    die();
    scribble();
    return misplace(last);
}

void mm_free(void *block)
{
    if (!block && is("free-null"))
        abort();
}

void *mm_realloc(void *old, size_t size)
{
    if (old && size == 0)
        return is("realloc-zero") ? old : NULL;
    char *block = mm_malloc(size);
    if (!old || !block || (is("no-copy-when-timed") && inits > 1))
        return block;
    size_t kept = *(size_t *)((char *)old - HEADER);
    return memcpy(block, old, (kept < size ? kept : size) - is("short-copy"));
}

#if MM_EDITION != 2002

void *mm_calloc(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? NULL : mm_malloc(bytes);
}

mm_check_result_t mm_checkheap(int lineno)
{
    if (is("checker-prints"))
        printf("checking from line %d\n", lineno);
    if (is("checker-slow"))
        burn(0.06);
    if (is("checker-slow") || is("checker-counts"))
        fputc('.', stdout);
    if (is("checker-exits"))
        exit(1);
    if (is("checker-crashes"))
        raise(SIGSEGV);
    if (is("checker-hangs"))
        spin();
#if MM_EDITION == 2017
    if (is("checker-false"))
        return false;
#endif
    return MM_HEAP_SOUND;
}

#endif
