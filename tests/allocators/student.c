/*
 * An explicit free list with one of the bugs that students write, named by the environment
 * variable BUG; sound without it. A comment "@name" marks a line that a report must name.
 *
 *     | header | next | prev | ... | footer |        a header or footer takes 8 bytes
 */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

enum { TAG = 8, MIN_BLOCK = 32, CHUNK = 512, USED = 1 };

struct links {
    struct links *next, *prev;
};

static struct links *free_list;
static char *first_block;
static const char *bug = "";

/* A macro, so that it is no function of the report. */
#define HAS(name) (strcmp(bug, name) == 0)

__attribute__((constructor)) static void choose_bug(void)
{
    if (getenv("BUG"))
        bug = getenv("BUG");
}

static size_t *header(void *block)
{
    return (size_t *)((char *)block - TAG);
}

static size_t size_of(void *block)
{
    return *header(block) & ~(size_t)USED;
}

static void set_tags(void *block, size_t size, size_t used)
{
    *header(block) = size | used;                      /* @header */
    *header((char *)block + size - TAG) = size | used; /* @footer */
}

static void insert(struct links *block)
{
    block->next = free_list; /* @insert-next */
    if (!HAS("prev-left-unset"))
        block->prev = NULL; /* @insert-prev */
    if (free_list)
        free_list->prev = block;
    free_list = block;
}

static void take_out(struct links *block)
{
    if (block->prev)                     /* @load-prev */
        block->prev->next = block->next; /* @through-prev */
    else
        free_list = block->next;
    if (block->next || HAS("no-null-check"))
        block->next->prev = block->prev; /* @through-next */
}

static void *coalesce(char *block)
{
    size_t size = size_of(block), before = *header(block - TAG);
    if (!(*header(block + size) & USED)) {
        if (!HAS("neighbour-stays-listed"))
            take_out((struct links *)(block + size));
        size += size_of(block + size);
    }
    if (!(before & USED)) {
        block -= before;
        take_out((struct links *)block);
        size += before;
    }
    set_tags(block, size, 0);
    insert((struct links *)block);
    return block;
}

static void *extend(size_t size)
{
    char *block = mem_sbrk((int)size); /* @sbrk */
    if (block == (void *)-1)
        return NULL;
    set_tags(block, size, 0);
    *header(block + size + (HAS("epilogue-past-break") ? TAG : 0)) = USED; /* @epilogue */
    return coalesce(block);
}

static void *find_fit(size_t size)
{
    for (struct links *block = free_list; block; block = block->next) /* @search */
        if (size_of(block) >= size)
            return block;
    return NULL;
}

static void place(char *block, size_t size)
{
    size_t rest = size_of(block) - size;
    if (!HAS("placed-block-stays-listed"))
        take_out((struct links *)block);
    if (rest < (HAS("remainder-too-small") ? 16 : MIN_BLOCK)) {
        set_tags(block, size + rest, USED);
        return;
    }
    set_tags(block, size, USED);
    set_tags(block + size, rest, 0);
    insert((struct links *)(block + size));
}

static size_t block_size(size_t request)
{
    size_t size = request + (HAS("no-room-for-footer") ? TAG : 2 * TAG);
    if (!HAS("size-not-rounded"))
        size = (size + 15) / 16 * 16;
    return size < MIN_BLOCK ? MIN_BLOCK : size;
}

mm_init_result_t mm_init(void)
{
    char *start = mem_sbrk(2 * TAG);
    if (start == (void *)-1)
        return MM_INIT_FAILED;
    first_block = start + 2 * TAG;
    *header(first_block - TAG) = *header(first_block) = USED;
    if (!HAS("list-not-reset"))
        free_list = NULL;
    return MM_INIT_OK;
}

void *mm_malloc(size_t request)
{
    assert(request != 24 || !HAS("failed-assert")); /* @assert */
    size_t size = block_size(request);
    if (HAS("divides-by-zero"))
        size += 16 * (100 / (request / 32) % 2); /* @divide */
    void *block = HAS("never-reuses") ? NULL : find_fit(size);
    if (!block && HAS("retries-without-growing"))
        return mm_malloc(request); /* @retry */
    if (!block && !(block = extend(size < CHUNK ? CHUNK : size)))
        return NULL;
    place(block, size);
    return block;
}

void mm_free(void *block)
{
    if (!block)
        return;
    set_tags(block, size_of(block), 0);
    block = coalesce(block);
    if (HAS("inserted-twice"))
        insert(block);
}

void *mm_realloc(void *old, size_t size)
{
    if (!old || size == 0) {
        mm_free(old);
        return old ? NULL : mm_malloc(size);
    }
    size_t kept = size_of(old) - 2 * TAG;
    void *block = mm_malloc(size);
    if (!block)
        return NULL;
    if (HAS("frees-before-copying"))
        mm_free(old);
    if (kept > size && !HAS("copies-old-size"))
        kept = size;
    memmove(block, old, HAS("copies-too-little") ? kept / 2 : kept); /* @copy */
    if (!HAS("frees-before-copying"))
        mm_free(old);
    return block;
}

#if MM_EDITION != 2002

/* Like most students' checkers, it does little unless it is asked to. */
mm_check_result_t mm_checkheap(int lineno)
{
    (void)lineno;
    if (!getenv("CHECK"))
        return MM_HEAP_SOUND;
    size_t listed = 0;
    for (struct links *block = free_list; block; block = block->next) /* @count */
        listed++;
    for (char *block = first_block; size_of(block) > 0; block += size_of(block))
        listed -= !(*header(block) & USED);
    if (listed != 0)
        exit(1); /* @objection */
    return MM_HEAP_SOUND;
}

#endif
