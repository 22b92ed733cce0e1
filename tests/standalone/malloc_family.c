/*
 * malloc_family SCENARIO: uses the C library's allocation calls as programs do, for running under
 * libmm.so. Exits with 1, naming the line, on any fault. Compile with -fno-builtin.
 */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/util.h"
#include "worker/heap.h"

#define REQUIRE(truth) ((truth) ? (void)0 : fail_at(__LINE__, #truth))

#define THREADS 4
#define MIB ((size_t)1 << 20)

/* Blocks pass from thread to thread through these. Each is filled with its size's low byte. */
static _Atomic(unsigned char *) shelves[256];

static _Noreturn void fail_at(int line, const char *claim)
{
    fprintf(stderr, "malloc_family.c:%d: not true: %s\n", line, claim);
    _exit(STATUS_FAILED);
}

static bool is_all(const unsigned char *bytes, size_t size, unsigned char byte)
{
    return size == 0 || (*bytes == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Being inside the lab's heap also shows that the C library's allocator was not the one used. */
static void *filled(void *payload, size_t size, size_t alignment)
{
    REQUIRE((uintptr_t)payload - HEAP_START < HEAP_LIMIT_MAX);
    REQUIRE((uintptr_t)payload % alignment == 0 && (uintptr_t)payload % 16 == 0);
    REQUIRE(malloc_usable_size(payload) >= size);
    return memset(payload, (unsigned char)malloc_usable_size(payload), malloc_usable_size(payload));
}

static unsigned char *make_block(struct random *random)
{
    size_t size = (size_t)random_below(random, 600);
    size_t alignment = sizeof(void *) << random_below(random, 9);
    void *payload = NULL;

    switch (random_below(random, 8)) {
    case 0:
        return filled(aligned_alloc(alignment, size), size, alignment);
    case 1:
        return filled(memalign(alignment - 1, size), size, alignment);
    case 2:
        REQUIRE(posix_memalign(&payload, alignment, size) == 0);
        return filled(payload, size, alignment);
    case 3:
        payload = calloc(size, 3);
        REQUIRE(payload && is_all(payload, 3 * size, 0));
        return filled(payload, 3 * size, 1);
    default:
        return filled(malloc(size), size, 1);
    }
}

static void use_up_block(struct random *random, unsigned char *payload)
{
    size_t size = malloc_usable_size(payload);
    REQUIRE(is_all(payload, size, (unsigned char)size));
    if (random_below(random, 2) == 0) {
        size_t new_size = 1 + (size_t)random_below(random, 900);
        payload = realloc(payload, new_size);
        REQUIRE(payload && is_all(payload, size < new_size ? size : new_size, (unsigned char)size));
        filled(payload, new_size, 1);
    }
    free(payload);
}

static void churn(uintptr_t seed, int rounds)
{
    struct random random = {seed};
    while (rounds-- > 0) {
        size_t shelf = (size_t)random_below(&random, COUNT_OF(shelves));
        use_up_block(&random, atomic_exchange(&shelves[shelf], make_block(&random)));
    }
}

static void *run_thread(void *seed)
{
    churn((uintptr_t)seed, 20000);
    return NULL;
}

static void fork_and_allocate(uintptr_t seed)
{
    int status;
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        alarm(60); /* ends a deadlock */
        churn(seed, 100);
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void allocate_in_fork_handler(void)
{
    free(filled(malloc(10), 10, 1));
}

static void try_threads(void)
{
    pthread_t threads[THREADS];

    REQUIRE(pthread_atfork(allocate_in_fork_handler, NULL, allocate_in_fork_handler) == 0);
    for (uintptr_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, run_thread, (void *)i) == 0);
    for (uintptr_t i = 0; i < 20; i++)
        fork_and_allocate(THREADS + i);
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

static void try_impossible_size(size_t size)
{
    unsigned char *kept = filled(malloc(7), 7, 1);
    void *untouched = kept;

    errno = 0;
    REQUIRE(!malloc(size) && errno == ENOMEM);
    REQUIRE(!calloc(size, 2) && !pvalloc(size) && !aligned_alloc(64, size));
    REQUIRE(posix_memalign(&untouched, 64, size) == ENOMEM && untouched == kept);
    REQUIRE(!realloc(kept, size) && !reallocarray(kept, size, 2) && is_all(kept, 7, 7));
    free(kept);
}

static void try_large_calloc(void)
{
    size_t size = 17 * MIB + 5;
    free(filled(malloc(size), size, 1));
    unsigned char *zeroed = calloc(1, size);
    REQUIRE(zeroed && is_all(zeroed, size, 0));
    free(zeroed);
}

static void try_corners(void)
{
    size_t page = (size_t)getpagesize();
    void *payload = NULL;

    free(NULL);
    free(filled(valloc(1), 1, page));
    free(filled(pvalloc(page + 1), 2 * page, page));
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI) */
    REQUIRE(!realloc(filled(realloc(NULL, 5), 5, 1), 0));
    REQUIRE(!aligned_alloc(page + 8, 8) && errno == EINVAL);
    REQUIRE(posix_memalign(&payload, 2, 8) == EINVAL && posix_memalign(&payload, 24, 8) == EINVAL);
    try_impossible_size(UINT32_MAX - 8);
    try_impossible_size(SIZE_MAX / 2 + 9);
    try_impossible_size(SIZE_MAX);
    try_large_calloc();
    churn(0, 5000);
}

static void try_double_free(void)
{
    void *payload = malloc(100);
    free(payload);
    free(payload); /* NOLINT(clang-analyzer-unix.Malloc) */
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "threads") == 0)
        try_threads();
    else if (strcmp(argv[1], "corners") == 0)
        try_corners();
    else if (strcmp(argv[1], "double-free") == 0)
        try_double_free();
    else
        return STATUS_FAULT;
    return STATUS_PASSED;
}
