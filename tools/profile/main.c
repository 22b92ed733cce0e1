/*
 * What `make profile` runs: replays traces on an allocator that was compiled with -pg, until gprof
 * has enough samples. It takes mdriver's arguments, and leaves gmon.out beside itself.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/gmon.h>
#include <sys/gmon_out.h>
#include <sys/time.h>
#include <unistd.h>

#include "driver/driver.h"
#include "driver/options.h"
#include "driver/report.h"
#include "driver/score.h"
#include "driver/supervise.h"
#include "util/util.h"

enum { SAMPLES_PER_SECOND = 5000 };

static timer_t timer;

/* Unless the range is a round size, gprof's idea of each sample's address drifts from the truth. */
static void start_profiler(void)
{
    enum { ROUND = 4096 };
    extern char __executable_start[], etext[];
    monstartup((uintptr_t)__executable_start / ROUND * ROUND,
               ((uintptr_t)etext / ROUND + 1) * ROUND);
}

/*
 * Left to itself, the C library's profiler takes 100 samples a second, most of them while it counts
 * calls. That leaves too few of a quick allocator, so a finer timer sends its SIGPROF.
 */
static void start_sampling(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    struct timespec period = {.tv_nsec = NS_PER_SECOND / SAMPLES_PER_SECOND};

    start_profiler();
    if (setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL) != 0 ||
        timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) != 0)
        fatal_errno("cannot start the profiler's timer");
}

/* The file opens with its header, a byte of tag, and the header of the samples. */
static void correct_rate(const char *path)
{
    int32_t rate = SAMPLES_PER_SECOND;
    off_t offset = sizeof(struct gmon_hdr) + 1 + offsetof(struct gmon_hist_hdr, prof_rate);
    int file = open(path, O_WRONLY);
    if (file < 0 || pwrite(file, &rate, sizeof rate, offset) != sizeof rate || close(file) != 0)
        fatal_errno("cannot write %s", path);
}

/* Writes gmon.out in the current folder. */
static void save_profile(void)
{
    if (timer_delete(timer) != 0 || unsetenv("GMON_OUT_PREFIX") != 0)
        fatal_errno("cannot stop the profiler");
    _mcleanup();
    correct_rate("gmon.out");
}

/* Enough for about a thousand samples of the quickest allocator. */
#define PROFILE_SECONDS 2.0

/* So that a short trace does not spend its time starting passes. */
enum { REQUESTS_PER_TASK = 20000 };

static bool is_profiled(const struct result *result, const struct trace_result *trace)
{
    return counts_as_passed(trace) && trace->trace->count > 0 &&
           counts_towards(result, trace, WEIGHT_SPEED);
}

/* A failure in this process would leave no profile and no explanation, so workers go first. */
static size_t count_profiled(struct run *run, struct result *result)
{
    size_t count = 0;
    check_traces(run, result);
    clear_progress();
    for (size_t i = 0; i < result->trace_count; i++) {
        const struct trace_result *trace = &result->traces[i];
        if (trace->outcome == OUTCOME_FAILED) {
            print_paragraph(stderr, "", trace->failure.message);
            warning("only an allocator that works can be profiled; ./mdriver explains the failure");
            exit(STATUS_FAILED);
        }
        count += is_profiled(result, trace);
    }
    return count;
}

/* At least one pass, however long it takes. */
static void replay_for(struct run *run, const struct trace_result *trace, int64_t ns)
{
    struct worker *worker =
        worker_start(&run->supervisor, trace->trace, (struct job){.unguarded = true});
    int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + ns;
    do {
        if (!worker_do(worker, TASK_PREPARE, trace->heap_bytes) ||
            !worker_do(worker, TASK_TIME, REQUESTS_PER_TASK / trace->trace->count + 1)) {
            warning("%s fails when it is repeated; ./mdriver explains the failure", trace->name);
            exit(STATUS_FAILED);
        }
    } while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end);
    worker_stop(worker);
}

/* Each trace gets the same time, as each has the same weight in the speed score. */
static void profile(struct run *run, const struct result *result, size_t count)
{
    run->supervisor.in_process = true;
    start_sampling();
    for (size_t i = 0; i < result->trace_count; i++) {
        report_progress(run, "profiling", (double)i / (double)result->trace_count);
        if (is_profiled(result, &result->traces[i]))
            replay_for(run, &result->traces[i], ns_of(PROFILE_SECONDS / (double)count));
    }
    save_profile();
    clear_progress();
}

static void enter_folder_of(const char *path)
{
    char *folder = folder_of(path);
    if (chdir(folder) != 0)
        fatal_errno("cannot enter %s", folder);
    free(folder);
}

int main(int argc, char **argv)
{
    struct local_run local;
    local_run_open(&local, argc, argv);

    enter_folder_of(local.run.binary.path);
    struct result result =
        result_new(&local.info, local.options.suite.traces, local.options.suite.count);
    size_t count = count_profiled(&local.run, &result);
    if (count == 0)
        fatal("there is nothing to profile: no trace has requests and fits the heap limit");
    profile(&local.run, &result, count);

    result_free(&result);
    local_run_close(&local);
    return STATUS_PASSED;
}
