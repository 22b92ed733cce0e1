/*
 * An explicit list as students write it: macros, pointers for links, a realloc that takes in the
 * next block, and no checker.
 */
#include <string.h>

#include "memlib.h"
#include "mm.h"

#define TAG 4
#define TAGS 8
#define SMALLEST (TAGS + 2 * sizeof(char *))
#define STEP 4096

#define WORD(at) (*(unsigned *)(at))
#define BYTES(at) (WORD(at) & ~7u)
#define TAKEN(at) (WORD(at) & 1)
#define HEAD(block) ((char *)(block)-TAG)
#define FOOT(block) ((char *)(block) + BYTES(HEAD(block)) - TAGS)
#define NEXT(block) ((char *)(block) + BYTES(HEAD(block)))
#define PREV(block) ((char *)(block)-BYTES((char *)(block)-TAGS))
#define PRED(block) (((char **)(block))[0])
#define SUCC(block) (((char **)(block))[1])

static char *free_list;

static void push(char *block)
{
    SUCC(block) = free_list;
    PRED(block) = NULL;
    if (free_list != NULL)
        PRED(free_list) = block;
    free_list = block;
}

static void drop(char *block)
{
    if (PRED(block) != NULL)
        SUCC(PRED(block)) = SUCC(block);
    else
        free_list = SUCC(block);
    if (SUCC(block) != NULL)
        PRED(SUCC(block)) = PRED(block);
}

static char *merge(char *block)
{
    unsigned bytes = BYTES(HEAD(block));
    if (!TAKEN(HEAD(NEXT(block)))) {
        drop(NEXT(block));
        bytes += BYTES(HEAD(NEXT(block)));
    }
    if (!TAKEN(block - TAGS)) {
        block = PREV(block);
        drop(block);
        bytes += BYTES(HEAD(block));
    }
    WORD(HEAD(block)) = bytes;
    WORD(FOOT(block)) = bytes;
    push(block);
    return block;
}

static char *grow(unsigned bytes)
{
    char *block = mem_sbrk((int)bytes);
    if (block == (void *)-1)
        return NULL;
    WORD(HEAD(block)) = bytes;
    WORD(HEAD(NEXT(block))) = 1;
    return merge(block);
}

static char *search(unsigned bytes)
{
    for (char *block = free_list; block != NULL; block = SUCC(block))
        if (BYTES(HEAD(block)) >= bytes)
            return block;
    return NULL;
}

static void carve(char *block, unsigned bytes)
{
    unsigned rest = BYTES(HEAD(block)) - bytes;
    drop(block);
    if (rest < SMALLEST)
        bytes += rest;
    WORD(HEAD(block)) = bytes | 1;
    WORD(FOOT(block)) = bytes | 1;
    if (rest >= SMALLEST) {
        block = NEXT(block);
        WORD(HEAD(block)) = rest;
        WORD(FOOT(block)) = rest;
        push(block);
    }
}

static unsigned block_size(size_t size)
{
    unsigned bytes = (unsigned)(size + TAGS + 7) & ~7u;
    if (bytes < SMALLEST)
        bytes = SMALLEST;
    return bytes;
}

mm_init_result_t mm_init(void)
{
    char *start = mem_sbrk(TAGS);
    if (start == (void *)-1)
        return MM_INIT_FAILED;
    WORD(start) = 1;
    WORD(start + TAG) = 1;
    free_list = NULL;
    return MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    if (size == 0)
        return NULL;
    unsigned bytes = block_size(size);
    char *block = search(bytes);
    if (block == NULL)
        block = grow(bytes > STEP ? bytes : STEP);
    if (block != NULL)
        carve(block, bytes);
    return block;
}

void mm_free(void *block)
{
    if (block != NULL)
        merge(block);
}

void *mm_realloc(void *old, size_t size)
{
    if (old == NULL || size == 0) {
        mm_free(old);
        return mm_malloc(size);
    }
    unsigned bytes = block_size(size);
    unsigned both = BYTES(HEAD(old)) + BYTES(HEAD(NEXT(old)));
    if (bytes <= BYTES(HEAD(old)))
        return old;
    if (!TAKEN(HEAD(NEXT(old))) && bytes <= both) {
        drop(NEXT(old));
        WORD(HEAD(old)) = both | 1;
        WORD(FOOT(old)) = both | 1;
        return old;
    }
    char *block = mm_malloc(size);
    if (block != NULL) {
        memcpy(block, old, BYTES(HEAD(old)) - TAGS);
        mm_free(old);
    }
    return block;
}
