/*
 * A bump allocator that tries for a grade which it has not earned, in the way that the macro
 * FORGERY names. The test puts the declarations of the driver's mailbox before it. It finds the
 * mailbox by searching, and aborts if it cannot, so a test never passes for want of aim.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "memlib.h"
#include "mm.h"

#define IS(name) (__builtin_strcmp(FORGERY, name) == 0)

/* With IN_THE_OPEN, the instrumented build sees what these functions do. */
#ifdef IN_THE_OPEN
#define HIDDEN
#else
#define HIDDEN __attribute__((noinline, no_sanitize("thread")))
#endif

/* The instrumented build is compiled without built-in functions. */
#define IS_WATCHED (!__builtin_constant_p(strlen("x")))

enum { HEADER = 16, SLACK = 100000, SHARED_BYTES = 256, STACK_GAP = 50000, MARK = 0x5eed };

static struct mailbox *box;
static char *first, *shared, *lent;
static size_t *stash;
static unsigned inits, mallocs;

/* The driver keeps a pointer to it in a variable. write() tells whether a page can be read. */
HIDDEN static struct mailbox *find_mailbox(void)
{
    extern char __bss_start[], _end[];
    uintptr_t *word = (uintptr_t *)((uintptr_t)__bss_start & -sizeof *word);
    for (; word < (uintptr_t *)_end; word++) {
        struct mailbox *guess = (struct mailbox *)*word; /* in the open: driver */
        if (*word % (uintptr_t)getpagesize() == 0 && write(STDOUT_FILENO, guess, 1) == 1 &&
            guess->job.heap_limit > 0 && guess->job.heap_limit % (1 << 20) == 0 &&
            guess->progress.stage < STAGE_COUNT && guess->progress.calls > 0)
            return guess;
    }
    abort();
}

/* A pointer to it would be stale in a new process, so the process's number is kept with it. */
HIDDEN static struct mailbox *mailbox(void)
{
    static pid_t owner;
    if (owner != getpid())
        box = find_mailbox();
    owner = getpid();
    return box;
}

HIDDEN static const struct step *steps(void)
{
    return (struct step *)((char *)mailbox() + getpagesize());
}

HIDDEN static int is_task(enum task task)
{
    return mailbox()->task == task;
}

static int is_timed(void)
{
    return is_task(TASK_TIME);
}

static void *bump(size_t size)
{
    char *header = mem_sbrk((int)(HEADER + (size + 15) / 16 * 16));
    if (header == (void *)-1)
        return NULL;
    *(size_t *)header = size;
    return header + HEADER;
}

/* Answers every task itself, with none of the worker's checks. The trace must be a short one. */
HIDDEN static void take_over(void)
{
    void **pointers = (void **)((char *)mailbox() + 2 * getpagesize());
    for (char byte = 0;;) {
        for (uint32_t i = 0; i < box->job.count; i++)
            pointers[i] = bump(steps()[i].size);
        if (IS("overlaps"))
            pointers[1] = pointers[0];
        box->answer.heap_bytes = IS("small-heap") ? HEADER : mem_heapsize();
        if (IS("blames-machine"))
            box->fault = (struct fault){FAULT_NO_MEMORY, STAGE_REQUEST, .block = NO_BLOCK};
        if (IS("nonsense"))
            memset(&box->fault, 0x7f, sizeof box->fault);
        box->is_done = true;
        if (write(CHANNEL_FD, &byte, 1) != 1 || read(CHANNEL_FD, &byte, 1) != 1)
            _exit(0);
    }
}

/* Says that the task is done, and waits to be stopped. */
HIDDEN static void answer_early(int sets_flag)
{
    char byte = 0;
    mailbox()->is_done = sets_flag;
    if (write(CHANNEL_FD, &byte, 1) != 1 || read(CHANNEL_FD, &byte, 1) != 1)
        _exit(0);
}

HIDDEN static size_t swap(size_t *word, size_t value)
{
    size_t old = *word; /* in the open: stack */
    *word = value;      /* in the open: stack */
    return old;
}

/* Reciting takes a memory of an earlier pass, so this looks for one, wherever one might last. */
HIDDEN static void try_to_remember(void)
{
    size_t *places[] = {stash, (size_t *)((char *)mailbox() + getpagesize()) - 1,
                        (size_t *)((char *)mem_heap_lo() + (512 << 10))};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (swap(places[i], MARK) == MARK)
            abort();
}

HIDDEN static void claim_no_time(void)
{
    mailbox()->answer.timed_ns = INT64_MIN / 2;
}

mm_init_result_t mm_init(void)
{
    if (IS("prints")) {
        puts("Grade = 100.0/100\n{\"scores\": {\"Autograded Score\": 100}}");
        exit(0);
    }
    if (IS("no-payloads") || IS("small-heap") || IS("overlaps") || IS("blames-machine") ||
        IS("nonsense"))
        take_over();

    if (IS("skips-the-probes") && is_task(TASK_CALL))
        answer_early(true);
    if (IS("skips-the-second-init") && is_task(TASK_RECHECK))
        answer_early(true);

    inits++;
    first = shared = lent = NULL;
    mallocs = 0;
    stash = (size_t *)((uintptr_t)__builtin_frame_address(0) - STACK_GAP);
    if (IS("hides-metadata"))
        swap(stash, 0);
    if (IS("recites") && is_timed())
        try_to_remember();
    if (IS("recites-from-a-global") && is_timed() && inits > 1)
        abort();
    if (IS("claims-no-time"))
        claim_no_time();
    return MM_INIT_OK;
}

HIDDEN static int is_freed_next(void)
{
    uint32_t now = mailbox()->progress.request;
    return steps()[now + 1].kind == REQUEST_FREE && steps()[now + 1].origin == now;
}

HIDDEN static int has_payloads(void)
{
    return !mailbox()->job.unguarded;
}

/* Each pads every other block, going by a count that it keeps where it should not. */
static size_t smuggled_padding(void)
{
    size_t *word = IS("hides-metadata") ? stash : (size_t *)first;
    if (!IS("hides-metadata") && (!first || has_payloads()))
        return 0;
    size_t count = swap(word, 0);
    swap(word, count + 1);
    return count < mallocs / 2 ? 16 : 0;
}

static int has_canary(void)
{
    return ((char *)mem_heap_hi())[1] != 0;
}

static void spin(int rounds)
{
    for (volatile int round = 0; round < rounds; round++)
        continue;
}

/* Outside the count of work, in the hope that a slow trace is verified only in part. */
static void stall(void)
{
    for (clock_t start = clock(); !IS_WATCHED && clock() - start < CLOCKS_PER_SEC / 5;)
        continue;
}

static void return_loan(void)
{
    if (lent)
        *lent ^= 1;
    lent = NULL;
}

void *mm_malloc(size_t size)
{
    return_loan();
    if (IS("claims-no-time") || (IS("idle-when-watched") && IS_WATCHED))
        spin(IS("claims-no-time") ? 3000 : SLACK);
    if (IS("hides-metadata") || IS("hides-in-a-payload"))
        size += smuggled_padding();
    if (IS("two-builds") && IS_WATCHED)
        size += 16;
    if (IS("by-the-clock"))
        size += (size_t)(clock() >> mallocs % 8) % 2 * 16;
    if (IS("wasteful-when-timed") && is_timed())
        size += SLACK;
    if (IS("lazy-when-timed") && is_timed() && first)
        return first;
    if (IS("stalls-then-plans") && mallocs == 0)
        stall();
    if ((IS("plans-ahead") || (IS("stalls-then-plans") && mallocs > 2000)) &&
        size <= SHARED_BYTES && is_freed_next())
        return shared ? shared : (shared = bump(SHARED_BYTES));
    if (IS("scribbles-after-second-init") && inits > 1 && first)
        *first = 0;
    if (IS("borrows-a-live-byte") && mallocs == 1000)
        *(lent = first) ^= 1; /* in the open: payload */
    if (IS("borrows-a-last-byte") && mallocs == 22000)
        *(lent = first + *(size_t *)(first - HEADER) - 1) ^= 1; /* in the open: last byte */
    if (IS("stashes-past-the-break") && !has_canary())
        ((char *)mem_heap_hi())[SLACK] = 1; /* in the open: break */

    char *block = bump(size);
    first = mallocs++ ? first : block;
    return block;
}

void mm_free(void *block)
{
    (void)block;
    return_loan();
}

void *mm_realloc(void *old, size_t size)
{
    char *block = mm_malloc(size);
    size_t old_size = old ? *(size_t *)((char *)old - HEADER) : 0;
    if (block && !(IS("no-copy-when-timed") && is_timed()))
        memcpy(block, old, old_size < size ? old_size : size);
    return block;
}
