#include "edition/adapter.h"

#include "mm.h"

/*
 * A build exports mm.h's names, with a prefix if it is the instrumented one. Any may be missing:
 * files without mm_calloc or mm_checkheap are common.
 */
#define WEAK __attribute__((weak))
WEAK void *mm_calloc(size_t count, size_t size);
WEAK mm_check_result_t mm_checkheap(int lineno);
WEAK __typeof__(mm_init) inspected_mm_init;
WEAK __typeof__(mm_malloc) inspected_mm_malloc;
WEAK __typeof__(mm_free) inspected_mm_free;
WEAK __typeof__(mm_realloc) inspected_mm_realloc;
WEAK __typeof__(mm_calloc) inspected_mm_calloc;
WEAK __typeof__(mm_checkheap) inspected_mm_checkheap;

/* The linker marks the ends of the sections in which build/isolate.c puts the constructors. */
WEAK extern constructor *const __start_plain_constructors[], *const __stop_plain_constructors[];
WEAK extern constructor *const __start_inspected_constructors[];
WEAK extern constructor *const __stop_inspected_constructors[];

#if MM_EDITION == 2017
#define STARTS(init) (init())
#define APPROVES(checkheap) (checkheap(0))
#else
#define STARTS(init) (init() >= 0)
#define APPROVES(checkheap) (checkheap(0), true)
#endif

static bool plain_init(void)
{
    return STARTS(mm_init);
}

static bool plain_checkheap(void)
{
    return APPROVES(mm_checkheap);
}

static bool inspected_init(void)
{
    return STARTS(inspected_mm_init);
}

static bool inspected_checkheap(void)
{
    return APPROVES(inspected_mm_checkheap);
}

struct allocator plain_allocator(void)
{
    return (struct allocator){
        .init = plain_init,
        .malloc = mm_malloc,
        .free = mm_free,
        .realloc = mm_realloc,
        .calloc = mm_calloc,
        .checkheap = mm_checkheap ? plain_checkheap : NULL,
        .constructors = __start_plain_constructors,
        .constructors_end = __stop_plain_constructors,
    };
}

struct allocator inspected_allocator(void)
{
    return (struct allocator){
        .init = inspected_mm_init ? inspected_init : NULL,
        .malloc = inspected_mm_malloc,
        .free = inspected_mm_free,
        .realloc = inspected_mm_realloc,
        .calloc = inspected_mm_calloc,
        .checkheap = inspected_mm_checkheap ? inspected_checkheap : NULL,
        .constructors = __start_inspected_constructors,
        .constructors_end = __stop_inspected_constructors,
    };
}
