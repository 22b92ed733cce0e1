/*
 * Times mm.c, the C library's malloc and any installed peers on each trace, turn about, in the
 * driver's own loop. Prints a line for each scored trace, which peers.sh makes into tables:
 *
 *     PATH UTILIZATION MM LIBC MIMALLOC TCMALLOC JEMALLOC
 *
 * The last five are nanoseconds a request, or 0 for a peer that is not installed.
 */
#include <dlfcn.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>

#include "driver/supervise.h"
#include "mm.h"
#include "trace/trace.h"
#include "util/util.h"
#include "worker/heap.h"

/* Noise only adds time, so the quickest sample counts. A short trace is repeated within one. */
enum { SAMPLES = 12, REQUESTS_PER_SAMPLE = 10000, HEAP_LIMIT = 1 << 30 };

struct peer {
    const char *library;
    const char *malloc, *free, *realloc;
};

static const struct peer peers[] = {
    {"libmimalloc.so.2", "mi_malloc", "mi_free", "mi_realloc"},
    {"libtcmalloc_minimal.so.4", "tc_malloc", "tc_free", "tc_realloc"},
    {"libjemalloc.so.2", "malloc", "free", "realloc"},
};

enum { OURS, LIBC, FIRST_PEER, CONTENDERS = FIRST_PEER + sizeof peers / sizeof *peers };

/* What the next peer's worker will run. It gets its copy when it is forked. */
static struct allocator next_peer;

static bool start_ours(void)
{
    return mm_init() == MM_INIT_OK;
}

static void open_ours(struct session *session)
{
    session->allocator = (struct allocator){
        .init = start_ours, .malloc = mm_malloc, .free = mm_free, .realloc = mm_realloc};
    if (!mem_open(HEAP_LIMIT, false))
        fatal_errno("cannot map the simulated heap");
}

static void perform_ours(struct session *session, enum task task, uint64_t argument)
{
    if (task == TASK_PREPARE)
        prepare_simulated_heap(session, argument);
    else
        time_passes(session, (uint32_t)argument, empty_simulated_heap, PASSES_COMPARED);
}

static bool start_peer(void)
{
    return true;
}

static void open_peer(struct session *session)
{
    session->allocator = next_peer;
}

static void perform_peer(struct session *session, enum task task, uint64_t argument)
{
    if (task == TASK_PREPARE)
        free_survivors(session);
    else
        time_passes(session, (uint32_t)argument, free_survivors, PASSES_TRUSTED);
}

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        fatal("%s", dlerror());
    return function;
}

/* Loaded privately, so that it does not replace the C library's malloc. False if it is absent. */
static bool load(const struct peer *peer)
{
    void *library = dlopen(peer->library, RTLD_NOW | RTLD_LOCAL);
    if (library)
        next_peer = (struct allocator){
            .init = start_peer,
            .malloc = find(library, peer->malloc),
            .free = find(library, peer->free),
            .realloc = find(library, peer->realloc),
        };
    return library;
}

/* NULL for a peer that is absent. */
static struct worker *start(struct supervisor *supervisor, int who, const struct trace *trace)
{
    static const struct worker_code ours = {open_ours, perform_ours};
    static const struct worker_code peer = {open_peer, perform_peer};
    if (who >= FIRST_PEER && !load(&peers[who - FIRST_PEER]))
        return NULL;
    const struct worker_code *code = who == OURS ? &ours : who == LIBC ? &reference_code : &peer;
    return worker_start_trusted(supervisor, code, trace, (struct job){.unguarded = true});
}

static double sample_ns(struct worker *worker, const struct trace *trace)
{
    if (!worker_do(worker, TASK_PREPARE, worker->answer.heap_bytes) ||
        !worker_do(worker, TASK_TIME, REQUESTS_PER_SAMPLE / trace->count + 1))
        fatal("an allocator failed on %s", trace->path);
    return (double)worker->answer.timed_ns / worker->answer.passes / trace->count;
}

static void compare(const struct trace *trace)
{
    struct supervisor supervisor = {.limits.heap_limit = HEAP_LIMIT};
    struct worker *workers[CONTENDERS];
    double ns[CONTENDERS];
    for (int who = 0; who < CONTENDERS; who++) {
        workers[who] = start(&supervisor, who, trace);
        ns[who] = workers[who] ? INFINITY : 0;
    }
    for (int i = 0; i < SAMPLES; i++)
        for (int who = 0; who < CONTENDERS; who++)
            if (workers[who])
                ns[who] = fmin(ns[who], sample_ns(workers[who], trace));

    printf("%s %f", trace->path,
           (double)trace->peak_bytes / (double)workers[OURS]->answer.heap_bytes);
    for (int who = 0; who < CONTENDERS; who++) {
        printf(" %.3f", ns[who]);
        if (workers[who])
            worker_stop(workers[who]);
    }
    putchar('\n');
}

/* So that all of them share one core's caches and clock speed. */
static void stay_on_one_core(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0)
        fatal_errno("cannot stay on one core");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        fatal("usage: peers TRACE...");
    stay_on_one_core();
    for (int i = 1; i < argc; i++) {
        struct trace trace = trace_load(argv[i]);
        if (trace.weight != WEIGHT_NONE && trace.count > 0)
            compare(&trace);
        trace_free(&trace);
    }
    return STATUS_PASSED;
}
