/*
 * A few thousand requests, which tell choose.c whether a file works at one word size. It prints a +
 * on starting and after each stage that passes. It has a memlib of its own, so that it compiles in
 * a moment and can give up every system call but three before the file's code runs.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "compile/interface.h"
#include "worker/heap.h"

enum { HEAP_BYTES = 64 << 20, SLOTS = 64, REQUESTS = 3000, MAX_MICROSECONDS = 500000 };

any_function mm_init;
void *mm_malloc(size_t size);
void mm_free(void *block);
void *mm_realloc(void *block, size_t size) __attribute__((weak));

static size_t heap_size;

/* Courses declare the increment as an int or a long, and an int is the low half of either. */
void *mem_sbrk(int increment)
{
    if (increment < 0 || (size_t)increment > HEAP_BYTES - heap_size)
        return (void *)-1;
    heap_size += (size_t)increment;
    return (char *)HEAP_START + heap_size - increment;
}

void *mem_heap_lo(void)
{
    return (void *)HEAP_START;
}

void *mem_heap_hi(void)
{
    return (char *)HEAP_START + heap_size - 1;
}

size_t mem_heapsize(void)
{
    return heap_size;
}

size_t mem_pagesize(void)
{
    return (size_t)getpagesize();
}

void mem_init(void)
{
}

void mem_reset_brk(void) __attribute__((alias("mem_init")));
void mem_deinit(void) __attribute__((alias("mem_init")));

static void require(bool holds)
{
    if (!holds)
        _exit(1);
}

/* An emulator refuses the filter, and then the file runs as it would under ./mdriver. */
static void confine(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_brk, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
    (void)prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter);
}

/* Returns the descriptor for the report. What the file prints goes nowhere. */
static int prepare(void)
{
    int report = dup(STDOUT_FILENO), nothing = open("/dev/null", O_WRONLY);
    char *start = (char *)HEAP_START - HEAP_CHUNK;
    require(report >= 0 && dup2(nothing, STDOUT_FILENO) >= 0 && dup2(nothing, STDERR_FILENO) >= 0);
    require(mmap(start, HEAP_BYTES + 2 * HEAP_CHUNK, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == start);
    require(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    require(setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, MAX_MICROSECONDS}}, NULL) == 0);
    confine();
    return report;
}

/* Mostly small blocks, in which a wrong guess at a pointer's size has no slack to hide in. */
static void allocate_and_free(size_t alignment)
{
    unsigned char *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    unsigned seed = 1;

    for (int i = 0; i < REQUESTS; i++) {
        int slot = rand_r(&seed) % SLOTS;
        for (size_t at = 0; at < sizes[slot]; at++)
            require(blocks[slot][at] == 0x80 + slot);
        if (sizes[slot]) {
            mm_free(blocks[slot]);
            sizes[slot] = 0;
            continue;
        }
        sizes[slot] = 1 + (size_t)rand_r(&seed) % (i % 8 ? 40 : 5000);
        blocks[slot] = mm_malloc(sizes[slot]);
        uintptr_t offset = (uintptr_t)blocks[slot] - HEAP_START;
        require(offset % alignment == 0 && offset < heap_size && sizes[slot] <= heap_size - offset);
        memset(blocks[slot], 0x80 + slot, sizes[slot]);
    }
}

/* What the 2002 edition never asked for. */
static void ask_for_corner_cases(void)
{
    mm_free(NULL);
    if (mm_realloc) {
        void *block = mm_realloc(NULL, 24);
        require(block && !mm_realloc(block, 0));
    }
}

int main(int argc, char **argv)
{
    require(argc == 2);
    int report = prepare();
    require(write(report, "+", 1) == 1);
    require(init_succeeds(mm_init));
    allocate_and_free(strtoul(argv[1], NULL, 10));
    require(write(report, "+", 1) == 1);
    ask_for_corner_cases();
    require(write(report, "+", 1) == 1);
    _exit(0);
}
