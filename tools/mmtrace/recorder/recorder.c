/*
 * The library that `mmtrace record` preloads. It passes each allocation call on to the real
 * allocator, and logs it. It runs inside malloc, so it must not allocate, and it keeps no file
 * open, since programs close files that they do not know.
 *
 * The log is a shared mapping of a file, so nothing is lost to _exit, exec or a crash.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "mmtrace/call.h"
#include "mmtrace/recorder/recorder.h"

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18 /* since Linux 4.14, which is newer than some C libraries */
#endif

enum {
    WINDOW_BYTES = 1 << 16, /* a multiple of every page size */
    WINDOW_ENTRIES = WINDOW_BYTES / sizeof(struct log_entry),
};

/* All zero in a new process, be it from exec or from fork. */
struct process_log {
    pthread_mutex_t lock; /* held across the real call, so the log has the heap's own order */
    char path[PATH_MAX + NAME_MAX];
    struct log_entry *window; /* the part of the file that is mapped; NULL if that failed */
    size_t used;              /* entries of the window */
    off_t file_bytes;
};

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
} real;

char log_folder[PATH_MAX];
static struct process_log *process; /* NULL when not recording */

/* How many of our functions this thread is inside. One allocation call may make another. */
static _Thread_local int depth __attribute__((tls_model("initial-exec")));

/* Reserving the space first turns a full disk into an error here, and not a SIGBUS later. */
static struct log_entry *map_window(void)
{
    int file = open(process->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    void *window = MAP_FAILED;
    if (posix_fallocate(file, process->file_bytes, WINDOW_BYTES) == 0)
        window =
            mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, process->file_bytes);
    close(file);
    return window == MAP_FAILED ? NULL : window;
}

/* The program must see neither our errno nor a cancellation point inside malloc. */
static void advance_window(void)
{
    int program_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (process->window)
        munmap(process->window, WINDOW_BYTES);
    process->window = map_window();
    process->file_bytes += WINDOW_BYTES;
    process->used = 0;
    pthread_setcancelstate(cancel_state, NULL);
    errno = program_errno;
}

static void start_log(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(process->path, sizeof process->path, "%s/%012lld%09ld-%d-%.100s", log_folder,
             (long long)now.tv_sec, now.tv_nsec, (int)getpid(), program_invocation_short_name);
    advance_window();
}

static void log_call(struct program_call call)
{
    if (!process->window)
        return;
    struct log_entry *entry = &process->window[process->used++];
    entry->call = call;
    __atomic_store_n(&entry->filled, 1, __ATOMIC_RELEASE);
    if (process->used == WINDOW_ENTRIES)
        advance_window();
}

static void find_real_functions(void)
{
    real.malloc = dlsym(RTLD_NEXT, "malloc");
    real.calloc = dlsym(RTLD_NEXT, "calloc");
    real.realloc = dlsym(RTLD_NEXT, "realloc");
    real.free = dlsym(RTLD_NEXT, "free");
    real.memalign = dlsym(RTLD_NEXT, "memalign");
    real.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
    real.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    real.valloc = dlsym(RTLD_NEXT, "valloc");
    real.pvalloc = dlsym(RTLD_NEXT, "pvalloc");
}

/* The kernel wipes a child's copy, even after a fork that runs no pthread_atfork handlers. */
static void set_up(void)
{
    find_real_functions();
    const char *named = getenv(LOG_FOLDER_VARIABLE);
    if (!named)
        return;
    snprintf(log_folder, sizeof log_folder, "%s", named);
    void *memory =
        mmap(NULL, sizeof *process, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED && madvise(memory, sizeof *process, MADV_WIPEONFORK) == 0)
        process = memory;
}

static void enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (++depth > 1)
        return;
    pthread_once(&once, set_up);
    if (!process)
        return;
    pthread_mutex_lock(&process->lock);
    if (!process->path[0])
        start_log();
}

static void *leave(uintptr_t old_address, size_t size, void *new_block)
{
    if (depth == 1 && process) {
        if (old_address || new_block)
            log_call((struct program_call){old_address, size, (uintptr_t)new_block});
        pthread_mutex_unlock(&process->lock);
    }
    depth--;
    return new_block;
}

/* An empty log tells a program that never allocates from one that cannot be recorded. */
__attribute__((constructor)) static void announce(void)
{
    enter();
    leave(0, 0, NULL);
}

void *malloc(size_t size)
{
    enter();
    return leave(0, size, real.malloc(size));
}

/* Before glibc 2.34 dlsym itself calls calloc, and manages without the memory. */
void *calloc(size_t count, size_t size)
{
    enter();
    return leave(0, count * size, real.calloc ? real.calloc(count, size) : NULL);
}

void *realloc(void *block, size_t size)
{
    uintptr_t address = (uintptr_t)block;
    enter();
    return leave(address, size, real.realloc(block, size));
}

void free(void *block)
{
    uintptr_t address = (uintptr_t)block;
    if (!block)
        return;
    enter();
    real.free(block);
    leave(address, 0, NULL);
}

void *memalign(size_t alignment, size_t size)
{
    enter();
    return leave(0, size, real.memalign(alignment, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    enter();
    return leave(0, size, real.aligned_alloc(alignment, size));
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    enter();
    int error = real.posix_memalign(block, alignment, size);
    leave(0, size, error ? NULL : *block);
    return error;
}

void *valloc(size_t size)
{
    enter();
    return leave(0, size, real.valloc(size));
}

void *pvalloc(size_t size)
{
    enter();
    return leave(0, size, real.pvalloc(size));
}
