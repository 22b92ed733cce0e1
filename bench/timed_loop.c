/*
 * What the timed loop itself costs: the default suite, on an allocator that does nothing.
 */
#include <math.h>
#include <stdio.h>

#include "driver/driver.h"
#include "driver/supervise.h"
#include "util/util.h"
#include "worker/worker.h"

enum { PASSES = 6 };

static bool no_init(void)
{
    return true;
}

static void *no_malloc(size_t size)
{
    (void)size;
    return NULL;
}

static void no_free(void *block)
{
    (void)block;
}

static void *no_realloc(void *block, size_t size)
{
    (void)size;
    return block;
}

static void open_nothing(struct session *session)
{
    session->allocator = (struct allocator){
        .init = no_init, .malloc = no_malloc, .free = no_free, .realloc = no_realloc};
}

static void perform(struct session *session, enum task task, uint64_t argument)
{
    (void)task;
    time_passes(session, (uint32_t)argument, empty_simulated_heap, PASSES_COMPARED);
}

static double quickest_pass_ns(const struct trace *trace)
{
    static const struct worker_code nothing = {open_nothing, perform};
    struct supervisor supervisor = {0};
    struct worker *worker = worker_start_trusted(&supervisor, &nothing, trace, (struct job){0});
    double best = INFINITY;
    for (int i = 0; i < PASSES; i++) {
        if (!worker_do(worker, TASK_TIME, 1))
            fatal("the empty allocator failed on %s", trace->path);
        best = fmin(best, (double)worker->answer.timed_ns);
    }
    worker_stop(worker);
    return best;
}

int main(int argc, char **argv)
{
    struct suite suite = {0};
    double ns = 0, requests = 0;
    if (argc != 2)
        fatal("usage: timed_loop FOLDER");
    suite_add_folder(&suite, argv[1]);
    for (size_t i = 0; i < suite.count; i++) {
        ns += quickest_pass_ns(&suite.traces[i]);
        requests += suite.traces[i].count;
    }
    printf("The timed loop, with the call to an allocator that does nothing: %.2f ns a request\n",
           ns / requests);
    suite_free(&suite);
    return STATUS_PASSED;
}
