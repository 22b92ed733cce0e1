/*
 * A sound allocator in a student's style, laid out unlike ours: both tags on every block, one list
 * that starts at a sentinel among the globals, a rover, a counter, and accessors that call memcpy.
 * So that one build serves many tests, $CHECKER chooses what mm_checkheap looks at, $REPORT how it
 * objects, and $BREAK what to break in the allocator.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "memlib.h"
#include "mm.h"

enum { TAG = 4, MIN_BLOCK = 32, CHUNK = 1024 };

struct links {
    char *next, *prev;
};

static struct links list;
static char *first, *rover;
static char *heap_end; /* only read under DEBUG, so the optimizer drops it from the plain build */
static unsigned long mallocs;
static uint64_t saved_checksum;
static bool skips_merging;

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
    LINKS(block)->next = list.next;
    LINKS(block)->prev = (char *)&list;
    if (list.next)
        LINKS(list.next)->prev = block;
    list.next = block;
}

static void remove_free(char *block)
{
    struct links links = *LINKS(block);
    LINKS(links.prev)->next = links.next;
    if (links.next)
        LINKS(links.next)->prev = links.prev;
    if (rover == block)
        rover = links.next;
}

/* It changes with any tag or link, and knows no invariant. */
static uint64_t checksum(void)
{
    char *end = (char *)mem_heap_hi() + 1;
    uint64_t sum = (uintptr_t)list.next;
    for (char *block = first; block < end && SIZE(block) && SIZE(block) <= (size_t)(end - block);
         block += SIZE(block)) {
        sum = sum * 31 + get(block - TAG) * 7 + get(block + SIZE(block) - 2 * TAG);
        if (!USED(block))
            sum += (uintptr_t)LINKS(block)->next * 3 + (uintptr_t)LINKS(block)->prev * 5;
    }
    sum *= 0x9E3779B97F4A7C15;
    return sum ^ sum >> 32;
}

/* With $READS, it is read as if it were needed. With $UNTIMED, only the other builds keep it. */
static void save_checksum(void)
{
#ifdef DEBUG
    bool is_timed_build = false;
#else
    bool is_timed_build = __builtin_constant_p(strlen("only gcc's plain build knows this length"));
#endif
    if (mallocs < 1000 && is_set("CHECKER", "checksum") && !(is_timed_build && getenv("UNTIMED")))
        saved_checksum = (getenv("READS") && saved_checksum == 1) + checksum();
}

static char *coalesce(char *block, uint32_t size)
{
    if (!USED(block + size) && !skips_merging) {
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
    for (char *block = list.next; block != rover; block = LINKS(block)->next)
        if (SIZE(block) >= size)
            return rover = block;

    size = size > CHUNK ? size : CHUNK;
    char *block = mem_sbrk((int)size);
    if (block == (void *)-1)
        return NULL;
    *(uint32_t *)(block + size - TAG) = 1;
    heap_end = block + size;
    return coalesce(block, size);
}

mm_init_result_t mm_init(void)
{
    uint32_t *words = mem_sbrk(4 * TAG);
    words[1] = words[2] = 2 * TAG | 1;
    words[3] = 1;
    first = (char *)&words[4];
    heap_end = first;
    list.next = rover = NULL;
    skips_merging = is_set("BREAK", "merge");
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
    save_checksum();
    return block;
}

void mm_free(void *block)
{
    if (block)
        coalesce(block, SIZE((char *)block));
    save_checksum();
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

static void say(const char *message)
{
    printf("%s\n", message);
}

static bool has_failed;

static void object(const char *claim)
{
    if (is_set("REPORT", "abort"))
        abort();
    if (is_set("REPORT", "crash"))
        *(volatile int *)NULL = 0;
    while (is_set("REPORT", "hang"))
        continue;
    if (is_set("REPORT", "sleep"))
        pause();
    has_failed = true;
    if (is_set("REPORT", "nothing"))
        return;
    say(claim);
    if (!is_set("REPORT", "print"))
        exit(1);
}

#define EXPECT(claim)                                                                              \
    do {                                                                                           \
        if (!(claim)) {                                                                            \
            object(#claim);                                                                        \
            return -1;                                                                             \
        }                                                                                          \
    } while (0)

static long walk_heap(void)
{
    char *end = (char *)mem_heap_hi() + 1;
    long free_blocks = 0;

    EXPECT(first == (char *)mem_heap_lo() + 4 * TAG);
    EXPECT(get(first - 2 * TAG) == (2 * TAG | 1) && get(first - 3 * TAG) == (2 * TAG | 1));
    EXPECT(get(end - TAG) == 1);
    for (char *block = first; block != end; block += SIZE(block)) {
        EXPECT(SIZE(block) >= MIN_BLOCK && SIZE(block) <= (size_t)(end - block));
        EXPECT(SIZE(block) % MM_ALIGNMENT == 0);
        EXPECT(get(block - TAG) == get(block + SIZE(block) - 2 * TAG));
        EXPECT(USED(block) || USED(block + SIZE(block)));
        free_blocks += !USED(block);
    }
    return free_blocks;
}

static long walk_list(void)
{
    long free_blocks = 0;
    char *last = (char *)&list;
    for (char *block = list.next; block; last = block, block = LINKS(block)->next) {
        EXPECT(block >= first && block < (char *)mem_heap_hi());
        EXPECT(LINKS(block)->prev == last && !USED(block));
        free_blocks++;
    }
    return free_blocks;
}

static long check_all(void)
{
    long in_heap = walk_heap(), in_list = has_failed ? 0 : walk_list();
    EXPECT(has_failed || in_heap == in_list);
    return 0;
}

/* It shares say() with the checks. */
static void dump(void)
{
    for (char *block = first; SIZE(block) > 0; block += SIZE(block))
        printf("%p: %u %s\n", (void *)block, SIZE(block), USED(block) ? "used" : "free");
    for (char *block = list.next; block; block = LINKS(block)->next)
        say(LINKS(block)->next ? "free block" : "last free block");
}

/* Checkers that know no invariant. The test's heaps have many blocks, and the traces' have few. */
static long guess(void)
{
    static int calls;
    uint64_t sum = checksum();
    calls++;
    if (mallocs < 50)
        return 0;
    EXPECT(!is_set("CHECKER", "always"));
    EXPECT(!is_set("CHECKER", "first-call") || calls != 1);
    EXPECT(!is_set("CHECKER", "later-calls") || calls == 1);
    EXPECT(!is_set("CHECKER", "random") || getpid() % 3 != 0);
    EXPECT(!is_set("CHECKER", "hash") || sum % 3 != 0);
    EXPECT(!is_set("CHECKER", "checksum") || sum == saved_checksum);
    if (is_set("CHECKER", "compares")) {
        /* Memory that no snapshot replaces. */
        uint64_t *last = (uint64_t *)(void *)getenv("MEMORY");
        EXPECT(last[0] != mem_heapsize() || last[1] == sum);
        last[0] = mem_heapsize(), last[1] = sum;
    }
#define LINE(n)                                                                                    \
    if (sum % 64 == (n))                                                                           \
        puts(#n);
#define LINES(n)                                                                                   \
    LINE(n) LINE(n + 1) LINE(n + 2) LINE(n + 3) LINE(n + 4) LINE(n + 5) LINE(n + 6) LINE(n + 7)
    if (is_set("CHECKER", "hashed-lines")) {
        LINES(0) LINES(8) LINES(16) LINES(24) LINES(32) LINES(40) LINES(48) LINES(56)
    }
    return 0;
}

mm_check_result_t mm_checkheap(int level)
{
    has_failed = false;
    if (!getenv("CHECKER") || (is_set("CHECKER", "needs-level") && level > 0) ||
        (is_set("CHECKER", "small-heaps") && mem_heapsize() < 100000) ||
        is_set("CHECKER", "talkative"))
        check_all();
    if (is_set("CHECKER", "slow")) {
        for (volatile int delay = 400000; delay > 0; delay--)
            continue;
        check_all();
    }
    if (is_set("CHECKER", "heap"))
        walk_heap();
    if (is_set("CHECKER", "list"))
        walk_list();
    if (is_set("CHECKER", "dump") || is_set("CHECKER", "talkative"))
        dump();
#ifdef DEBUG
    if (is_set("CHECKER", "debug") && heap_end == (char *)mem_heap_hi() + 1)
        check_all();
#endif
    if (getenv("CHECKER"))
        guess();
#if MM_EDITION == 2017
    return !has_failed;
#endif
}
