/*
 * What a student uses inside gdb, where the allocator runs in the driver's own process:
 *
 *     break mm_malloc if trace_line == 57
 *     call show_heap()
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/supervise.h"
#include "memlib.h"
#include "util/util.h"
#include "worker/worker.h"

/* Of the request that is being served; 0 in mm_init. */
unsigned trace_line;

static const struct session *session;
static const struct trace *trace;
static struct allocator allocator;

/* Other tracers, such as strace, should see the run as it really is. */
static bool is_under_gdb(void)
{
    static const char field[] = "TracerPid:";
    char *status = read_file("/proc/self/status", 1 << 16, NULL);
    const char *tracer = status ? strstr(status, field) : NULL;
    char *path =
        must_format("/proc/%ld/comm", tracer ? strtol(tracer + strlen(field), NULL, 10) : 0);
    char *name = read_file(path, 256, NULL);
    bool debugger = name && (strstr(name, "gdb") || strstr(name, "lldb"));
    free(name);
    free(path);
    free(status);
    return debugger;
}

bool is_under_debugger(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    if (preloaded && strstr(preloaded, "vgpreload_memcheck"))
        warning(
            "valgrind cannot see blocks in the lab's heap. Use ./mdriver -D, which checks them");
    return (preloaded && strstr(preloaded, "vgpreload_")) || is_under_gdb();
}

static void note_line(void)
{
    uint32_t request = session->shared.box->progress.request;
    trace_line = request < trace->count ? trace->requests[request].line : 0;
}

static bool call_init(void)
{
    trace_line = 0;
    return allocator.init();
}

static void *call_malloc(size_t size)
{
    note_line();
    return allocator.malloc(size);
}

static void call_free(void *block)
{
    note_line();
    allocator.free(block);
}

static void *call_realloc(void *block, size_t size)
{
    note_line();
    return allocator.realloc(block, size);
}

void debugger_follow(struct session *new_session, const struct trace *new_trace)
{
    session = new_session;
    trace = new_trace;
    allocator = session->allocator;
    new_session->allocator.init = call_init;
    new_session->allocator.malloc = call_malloc;
    new_session->allocator.free = call_free;
    new_session->allocator.realloc = call_realloc;
}

static int by_address(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)session->shared.pointers[*(const uint32_t *)a];
    uintptr_t second = (uintptr_t)session->shared.pointers[*(const uint32_t *)b];
    return (first > second) - (first < second);
}

/* Four words to a line. A free block still holds its old payload, so only its ends are shown. */
static void show_words(const char *from, const char *to)
{
    enum { WORD = sizeof(uint32_t), LINE = 4 * WORD, END = 2 * LINE };
    const char *start = from += -(uintptr_t)from % WORD;
    while (from < to) {
        if (from - start == END && to - from > END + LINE) {
            printf("%14s ...\n", "");
            from = to - END;
        }
        printf("%14p", (const void *)from);
        for (const char *end = from + LINE; from < end && from < to; from += WORD) {
            uint32_t word;
            memcpy(&word, from, sizeof word);
            printf(" %08" PRIx32, word);
        }
        putchar('\n');
    }
}

/* The heap as it is now, even in the middle of a request: each payload, and the words between. */
__attribute__((used)) static void show_heap(void)
{
    if (!session)
        return;
    const char *at = mem_heap_lo();
    uint32_t *live = must_calloc(session->live_count + 1, sizeof *live);
    memcpy(live, session->live, session->live_count * sizeof *live);
    qsort(live, session->live_count, sizeof *live, by_address);

    for (uint32_t i = 0; i < session->live_count; i++) {
        const struct request *request = &trace->requests[live[i]];
        const char *payload = session->shared.pointers[live[i]];
        show_words(at, payload);
        printf("%14p [block %" PRIu64 ": %" PRIu64 " bytes, from line %" PRIu32 "]\n",
               (const void *)payload, request->id, request->size, request->line);
        at = payload + request->size;
    }
    const char *end = (const char *)mem_heap_lo() + mem_heapsize();
    show_words(at, end);
    printf("%14p [the end of the heap]\n", (const void *)end);
    finish_output();
    free(live);
}
