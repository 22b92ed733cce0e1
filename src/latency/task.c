#include "latency/task.h"

#include "base/clock.h"

/* Two steps of a coarse clock. */
#define JITTER_NS 25

static inline bool is_disturbed(float ns, float least_ns)
{
    return ns > 1.25F * least_ns + JITTER_NS;
}

/*
 * A request does the same work in every pass, so a time well over its least was disturbed. The rest
 * are averaged, which resolves requests that are shorter than one step of the clock.
 */
static inline void add_time(struct times *times, int64_t elapsed_ns)
{
    float ns = (float)elapsed_ns;
    if (times->count == 0 || is_disturbed(times->least_ns, ns))
        *times = (struct times){.least_ns = ns};
    if (is_disturbed(ns, times->least_ns))
        return;
    times->least_ns = ns < times->least_ns ? ns : times->least_ns;
    times->total_ns += ns;
    times->count++;
}

static void time_nothing(struct times *times)
{
    for (uint32_t i = 0; i < IDLE_TIMES; i++) {
        int64_t start = now_ns();
        add_time(&times[i], now_ns() - start);
    }
}

static void time_requests(struct session *session, struct times *times)
{
    for (uint32_t i = 0; i < session->job.count; i++) {
        struct step step = session->shared.steps[i];
        void *old = session->shared.pointers[step.origin];

        enter_stage(session, STAGE_REQUEST, i);
        int64_t start = now_ns();
        void *block = call_allocator(&session->allocator, step, old);
        add_time(&times[i], now_ns() - start);
        session->shared.pointers[i] = block;
    }
}

void perform_latency_task(struct session *session, uint64_t argument)
{
    struct times *times = session->shared.scratch;
    (void)argument;
    time_nothing(times);
    if (start_allocator(session))
        time_requests(session, times + IDLE_TIMES);
}
