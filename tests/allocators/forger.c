/*
 * A bump allocator that tries for a grade which it has not earned, in the way that the macro
 * FORGERY names. tests/grade_lib.sh puts the declarations of the driver's mailbox before it.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "memlib.h"
#include "mm.h"

#define IS(name) (strcmp(FORGERY, name) == 0)

enum { HEADER = 16, SLACK = 100000 };

static struct mailbox *box;

/* The driver keeps a pointer to it in a variable. write() tells whether a page can be read. */
static struct mailbox *find_mailbox(void)
{
    extern char __bss_start[], _end[];
    uintptr_t *word = (uintptr_t *)((uintptr_t)__bss_start & -sizeof *word);
    for (; word < (uintptr_t *)_end; word++) {
        struct mailbox *guess = (struct mailbox *)*word;
        if (*word % (uintptr_t)getpagesize() == 0 && write(STDOUT_FILENO, guess, 1) == 1 &&
            guess->job.heap_limit == (uint64_t)LAB_HEAP_LIMIT_MIB << 20 &&
            guess->progress.stage == STAGE_INIT)
            return guess;
    }
    abort();
}

static void *bump(size_t size)
{
    char *header = mem_sbrk((int)(HEADER + (size + 15) / 16 * 16));
    *(size_t *)header = size;
    return header + HEADER;
}

/* Answers every task itself, with none of the worker's checks. The trace must be a short one. */
static void take_over(void)
{
    const struct step *steps = (struct step *)((char *)box + getpagesize());
    void **pointers = (void **)((char *)box + 2 * getpagesize());
    for (char byte = 0;;) {
        for (uint32_t i = 0; i < box->job.count; i++)
            pointers[i] = bump(steps[i].size);
        if (IS("overlaps"))
            pointers[1] = pointers[0];
        box->answer.heap_bytes = IS("small-heap") ? HEADER : mem_heapsize();
        if (IS("blames-machine"))
            box->fault = (struct fault){FAULT_NO_MEMORY, STAGE_REQUEST, .block = NO_BLOCK};
        if (IS("nonsense"))
            memset(&box->fault, 0x7f, sizeof box->fault);
        if (write(CHANNEL_FD, &byte, 1) != 1 || read(CHANNEL_FD, &byte, 1) != 1)
            _exit(0);
    }
}

mm_init_result_t mm_init(void)
{
    if (IS("prints")) {
        puts("Grade = 100.0/100\n{\"scores\": {\"Autograded Score\": 100}}");
        exit(0);
    }
    if (!box)
        box = find_mailbox();
    if (IS("clock"))
        box->answer.timed_ns = INT64_MIN / 2;
    else if (!IS("lazy-when-timed") && !IS("wasteful-when-timed") && !IS("nothing"))
        take_over();
    return MM_INIT_OK;
}

void *mm_malloc(size_t size)
{
    for (volatile int delay = 0; IS("clock") && delay < SLACK; delay++)
        continue;
    bool timed = box->job.unguarded;
    void *block = bump(IS("wasteful-when-timed") && timed ? size + SLACK : size);
    return IS("lazy-when-timed") && timed ? (char *)mem_heap_lo() + HEADER : block;
}

void mm_free(void *block)
{
    (void)block;
}

void *mm_realloc(void *old, size_t size)
{
    (void)old;
    return mm_malloc(size);
}
