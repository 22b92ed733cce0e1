/*
 * An implicit list as students write it: macros, 4-byte tags, next fit, and no checker.
 */
#include <string.h>

#include "memlib.h"
#include "mm.h"

#define TAG 4
#define TAGS 8
#define SMALLEST 16
#define STEP 4096

#define WORD(at) (*(unsigned *)(at))
#define BYTES(at) (WORD(at) & ~7u)
#define TAKEN(at) (WORD(at) & 1)
#define HEAD(block) ((char *)(block)-TAG)
#define FOOT(block) ((char *)(block) + BYTES(HEAD(block)) - TAGS)
#define NEXT(block) ((char *)(block) + BYTES(HEAD(block)))
#define PREV(block) ((char *)(block)-BYTES((char *)(block)-TAGS))

static char *first;
static char *rover;

static char *merge(char *block)
{
    unsigned before = TAKEN(FOOT(PREV(block)));
    unsigned after = TAKEN(HEAD(NEXT(block)));
    unsigned bytes = BYTES(HEAD(block));
    if (before && !after) {
        bytes += BYTES(HEAD(NEXT(block)));
        WORD(HEAD(block)) = bytes;
        WORD(FOOT(block)) = bytes;
    } else if (!before && after) {
        bytes += BYTES(HEAD(PREV(block)));
        WORD(FOOT(block)) = bytes;
        block = PREV(block);
        WORD(HEAD(block)) = bytes;
    } else if (!before && !after) {
        bytes += BYTES(HEAD(PREV(block))) + BYTES(HEAD(NEXT(block)));
        WORD(FOOT(NEXT(block))) = bytes;
        block = PREV(block);
        WORD(HEAD(block)) = bytes;
    }
    if (rover > block && rover < NEXT(block))
        rover = block;
    return block;
}

static char *grow(unsigned bytes)
{
    char *block = mem_sbrk((int)bytes);
    if (block == (void *)-1)
        return NULL;
    WORD(HEAD(block)) = bytes;
    WORD(FOOT(block)) = bytes;
    WORD(HEAD(NEXT(block))) = 1;
    return merge(block);
}

static char *search(unsigned bytes)
{
    char *start = rover;
    for (; BYTES(HEAD(rover)) > 0; rover = NEXT(rover))
        if (!TAKEN(HEAD(rover)) && bytes <= BYTES(HEAD(rover)))
            return rover;
    for (rover = first; rover < start; rover = NEXT(rover))
        if (!TAKEN(HEAD(rover)) && bytes <= BYTES(HEAD(rover)))
            return rover;
    return NULL;
}

static void carve(char *block, unsigned bytes)
{
    unsigned whole = BYTES(HEAD(block));
    if (whole - bytes >= SMALLEST) {
        WORD(HEAD(block)) = bytes | 1;
        WORD(FOOT(block)) = bytes | 1;
        block = NEXT(block);
        WORD(HEAD(block)) = whole - bytes;
        WORD(FOOT(block)) = whole - bytes;
    } else {
        WORD(HEAD(block)) = whole | 1;
        WORD(FOOT(block)) = whole | 1;
    }
}

mm_init_result_t mm_init(void)
{
    char *start = mem_sbrk(4 * TAG);
    if (start == (void *)-1)
        return MM_INIT_FAILED;
    WORD(start + TAG) = TAGS | 1;
    WORD(start + 2 * TAG) = TAGS | 1;
    WORD(start + 3 * TAG) = 1;
    first = start + TAGS;
    rover = first;
    return grow(STEP) ? MM_INIT_OK : MM_INIT_FAILED;
}

void *mm_malloc(size_t size)
{
    if (size == 0)
        return NULL;
    unsigned bytes = (unsigned)(size + TAGS + 7) / 8 * 8;
    char *block = search(bytes);
    if (block == NULL)
        block = grow(bytes > STEP ? bytes : STEP);
    if (block != NULL)
        carve(block, bytes);
    return block;
}

void mm_free(void *block)
{
    if (block == NULL)
        return;
    unsigned bytes = BYTES(HEAD(block));
    WORD(HEAD(block)) = bytes;
    WORD(FOOT(block)) = bytes;
    merge(block);
}

void *mm_realloc(void *old, size_t size)
{
    char *block = mm_malloc(size);
    if (block != NULL && old != NULL) {
        size_t kept = BYTES(HEAD(old)) - TAGS;
        if (kept > size)
            kept = size;
        memcpy(block, old, kept);
    }
    if (block != NULL || size == 0)
        mm_free(old);
    return block;
}
