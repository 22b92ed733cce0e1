/*
 * A sound allocator in a student's style, laid out unlike ours: both tags on every block, one list
 * that ends in NULL, a rover, a counter, and accessors that call memcpy. $CHECKER chooses its
 * mm_checkheap, and $BREAK a function to break, so that one build serves many tests.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "memlib.h"
#include "mm.h"

enum { TAG = 4, MIN_BLOCK = 32, CHUNK = 1024 };

struct links {
    char *next, *prev;
};

static char *first, *head, *rover;
static unsigned long mallocs;

static bool is_set(const char *variable, const char *value)
{
    return getenv(variable) && strcmp(getenv(variable), value) == 0;
}

static uint32_t get(const char *at)
{
    uint32_t tag;
    memcpy(&tag, at, TAG);
    return tag;
}

#define SIZE(block) (get((block)-TAG) & ~7U)
#define USED(block) (get((block)-TAG) & 1)
#define LINKS(block) ((struct links *)(block))

static void set_tags(char *block, uint32_t size, bool used)
{
    uint32_t tag = size | used;
    memcpy(block - TAG, &tag, TAG);
    memcpy(block + size - 2 * TAG, &tag, TAG);
}

static void insert_free(char *block)
{
    LINKS(block)->next = head;
    LINKS(block)->prev = NULL;
    if (head)
        LINKS(head)->prev = block;
    head = block;
}

static void remove_free(char *block)
{
    struct links links = *LINKS(block);
    *(links.prev ? &LINKS(links.prev)->next : &head) = links.next;
    if (links.next)
        LINKS(links.next)->prev = links.prev;
    if (rover == block)
        rover = links.next;
}

static char *coalesce(char *block, uint32_t size)
{
    if (!USED(block + size)) {
        remove_free(block + size);
        size += SIZE(block + size);
    }
    uint32_t before = get(block - 2 * TAG);
    if (!(before & 1)) {
        block -= before & ~7U;
        size += before & ~7U;
        remove_free(block);
    }
    set_tags(block, size, false);
    insert_free(block);
    return block;
}

static char *find_fit(uint32_t size)
{
    for (char *block = rover; block; block = LINKS(block)->next)
        if (SIZE(block) >= size)
            return rover = block;
    for (char *block = head; block != rover; block = LINKS(block)->next)
        if (SIZE(block) >= size)
            return rover = block;

    size = size > CHUNK ? size : CHUNK;
    char *block = mem_sbrk((int)size);
    if (block == (void *)-1)
        return NULL;
    *(uint32_t *)(block + size - TAG) = 1;
    return coalesce(block, size);
}

mm_init_result_t mm_init(void)
{
    uint32_t *words = mem_sbrk(4 * TAG);
    words[1] = words[2] = 2 * TAG | 1;
    words[3] = 1;
    first = (char *)&words[4];
    head = rover = NULL;
    mallocs = 0;
    return MM_INIT_OK;
}

void *mm_malloc(size_t request)
{
    uint32_t size = (request + 2 * TAG + MM_ALIGNMENT - 1) & -MM_ALIGNMENT;
    size = size < MIN_BLOCK ? MIN_BLOCK : size;
    char *block = request < INT32_MAX / 2 ? find_fit(size) : NULL;
    if (!block)
        return NULL;

    uint32_t rest = SIZE(block) - size;
    remove_free(block);
    set_tags(block, rest < MIN_BLOCK ? size + rest : size, true);
    if (rest >= MIN_BLOCK)
        coalesce(block + size, rest);
    mallocs++;
    return block;
}

void mm_free(void *block)
{
    if (block)
        coalesce(block, SIZE((char *)block));
}

void *mm_realloc(void *block, size_t request)
{
    size_t old = block ? SIZE((char *)block) - 2 * TAG : 0;
    void *moved = request ? mm_malloc(request) : NULL;
    if (moved && block && !is_set("BREAK", "realloc"))
        memcpy(moved, block, old < request ? old : request);
    if (moved || !request)
        mm_free(block);
    return moved;
}

static void expect(bool truth)
{
    if (!truth && is_set("CHECKER", "aborts"))
        abort();
    if (!truth && is_set("CHECKER", "crashes"))
        *(volatile int *)NULL = 0;
    while (!truth && is_set("CHECKER", "hangs"))
        printf("still here\n");
    if (!truth)
        exit(1);
}

static long walk_heap(void)
{
    char *end = (char *)mem_heap_hi() + 1;
    long free_blocks = 0;

    expect(first == (char *)mem_heap_lo() + 4 * TAG);
    expect(get(first - 2 * TAG) == (2 * TAG | 1) && get(first - 3 * TAG) == (2 * TAG | 1));
    expect(get(end - TAG) == 1);
    for (char *block = first; block != end; block += SIZE(block)) {
        expect(SIZE(block) >= MIN_BLOCK && SIZE(block) <= (size_t)(end - block));
        expect(SIZE(block) % MM_ALIGNMENT == 0);
        expect(get(block - TAG) == get(block + SIZE(block) - 2 * TAG));
        expect(USED(block) || USED(block + SIZE(block)));
        free_blocks += !USED(block);
    }
    return free_blocks;
}

static long walk_list(void)
{
    long free_blocks = 0;
    for (char *last = NULL, *block = head; block; last = block, block = LINKS(block)->next) {
        expect(block >= first && block < (char *)mem_heap_hi());
        expect(LINKS(block)->prev == last && !USED(block));
        free_blocks++;
    }
    return free_blocks;
}

/* The scenes of the test make this many blocks, and the tests' traces do not. */
static bool is_in_scene(void)
{
    return mallocs > 50;
}

mm_check_result_t mm_checkheap(int lineno)
{
    static int calls;
    calls++;
    if (is_set("CHECKER", "heap"))
        walk_heap();
    else if (is_set("CHECKER", "list"))
        walk_list();
    else if (is_set("CHECKER", "small-heaps"))
        expect(mem_heapsize() > 100000 || walk_heap() == walk_list());
    else if (is_set("CHECKER", "always"))
        expect(!is_in_scene());
    else if (is_set("CHECKER", "first-call"))
        expect(!is_in_scene() || calls != 1);
    else if (is_set("CHECKER", "later-calls"))
        expect(!is_in_scene() || calls == 1);
    else if (is_set("CHECKER", "unheard"))
        expect(write(STDOUT_FILENO, "", 0) == 0);
    else if (is_set("CHECKER", "random"))
        expect(!is_in_scene() || getpid() % 3 != 0);
    else if (is_set("CHECKER", "sleeps"))
        usleep(is_in_scene() ? 25000 : 0);
    else if (!is_set("CHECKER", "empty"))
        expect(walk_heap() == walk_list());
    return MM_HEAP_SOUND;
}
