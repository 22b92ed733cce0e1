#include "grader/jail/inmate.h"

#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "config.h"
#include "grader/jail/broker.h"
#include "grader/jail/calls.h"
#include "grader/jail/landlock.h"
#include "util/util.h"

struct launch {
    const struct policy *policy;
    char **command;
    int broker_error; /* 0 while the broker can be used */
    struct inmate inmate;
};

static bool set_limit(int resource, rlim_t wanted)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    return setrlimit(resource, &limit) == 0;
}

/* The limit on CPU time is only for a process that outlives the jail, which counts for itself. */
static bool set_limits(void)
{
    enum { STACK_MIB = 64 }; /* what gcc would ask for */
    return set_limit(RLIMIT_DATA, (rlim_t)INMATE_MEMORY_MIB << 20) &&
           set_limit(RLIMIT_STACK, (rlim_t)STACK_MIB << 20) &&
           set_limit(RLIMIT_FSIZE, (rlim_t)INMATE_FILE_MIB << 20) &&
           set_limit(RLIMIT_CPU, (rlim_t)LAB_COMPILE_SECONDS + 2) && set_limit(RLIMIT_CORE, 0);
}

static _Noreturn void become_inmate(char **command)
{
    sigset_t none;
    sigemptyset(&none);
    if (sigprocmask(SIG_SETMASK, &none, NULL) != 0 || setpgid(0, 0) != 0 || !set_limits() ||
        restrict_calls() != 0)
        fatal_errno("cannot confine %s with seccomp and rlimits", command[0]);
    execvp(command[0], command);
    fatal_errno("cannot run %s", command[0]);
}

/*
 * Restrictions bind only the thread that asks for them, and its children, while the listener is
 * the whole process's. So a thread that is made for the purpose leaves the broker free.
 */
static void *restrict_and_fork(void *argument)
{
    struct launch *launch = argument;
    bool landlocked = restrict_files(launch->policy);
    int landlock_error = errno;

    if (!launch->broker_error && (launch->inmate.listener = hold_file_calls()) < 0)
        launch->broker_error = errno;
    if (launch->broker_error && !landlocked)
        fatal(
            "this system can keep private files from a compiler neither with seccomp's "
            "notifications (%s) nor with Landlock (%s)",
            strerror(launch->broker_error), strerror(landlock_error));
    if (launch->broker_error && policy_exception(launch->policy))
        fatal("%s lies among the toolchain's files, where this system cannot hide it; move it",
              policy_exception(launch->policy));

    if ((launch->inmate.pid = fork()) < 0)
        fatal_errno("cannot start %s", launch->command[0]);
    if (launch->inmate.pid == 0)
        become_inmate(launch->command);
    /* On both sides of the fork, so that the group exists whichever runs first. */
    (void)setpgid(launch->inmate.pid, 0);
    return NULL;
}

struct inmate inmate_start(const struct policy *policy, char **command)
{
    struct launch launch = {policy, command, broker_can_read_names() ? 0 : errno, {.listener = -1}};
    pthread_t thread;
    if ((errno = pthread_create(&thread, NULL, restrict_and_fork, &launch)) != 0 ||
        (errno = pthread_join(thread, NULL)) != 0)
        fatal_errno("cannot start %s", command[0]);
    return launch.inmate;
}

/* The fields are those of proc(5): after the name, the third is the group, the twelfth a time. */
static long ticks_if_in_group(const char *stat_path, pid_t wanted)
{
    char *status = read_file(stat_path, 4096, NULL);
    const char *name_end = status ? strrchr(status, ')') : NULL;
    long group, own[2], waited[2];
    bool known = name_end && sscanf(name_end,
                                    ") %*s %*s %ld %*s %*s %*s %*s %*s %*s %*s %*s"
                                    " %ld %ld %ld %ld",
                                    &group, &own[0], &own[1], &waited[0], &waited[1]) == 5;
    free(status);
    return known && group == wanted ? own[0] + own[1] + waited[0] + waited[1] : 0;
}

double inmate_cpu_seconds(struct inmate inmate)
{
    glob_t processes;
    long ticks = 0;
    if (glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &processes) != 0)
        fatal("cannot list the processes in /proc");
    for (size_t i = 0; i < processes.gl_pathc; i++)
        ticks += ticks_if_in_group(processes.gl_pathv[i], inmate.pid);
    globfree(&processes);
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}
