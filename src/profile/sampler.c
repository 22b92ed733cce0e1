#include "profile/sampler.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/gmon.h>
#include <sys/gmon_out.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"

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

/* The profiler takes a sample on any SIGPROF. Its own timer is no finer than the kernel's tick. */
void start_sampling(void)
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

void save_profile(void)
{
    if (timer_delete(timer) != 0 || unsetenv("GMON_OUT_PREFIX") != 0)
        fatal_errno("cannot stop the profiler");
    _mcleanup();
    correct_rate("gmon.out");
}
