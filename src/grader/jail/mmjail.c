/*
 * mmjail: runs a tool on a student's file, with no access to anyone else's.
 *
 *     mmjail [--read PATH | --write PATH | --hide PATH | --tool PROGRAM]... -- COMMAND...
 *
 * The command, and all that it starts, can use the system's libraries, the toolchain of each
 * --tool, and the paths named. Its time, memory and files are limited. Exits as the command does;
 * with 1 if it reached a limit, and with 2 if it could not be confined.
 *
 * This is a program of its own because the grader may have another word size than the compiler.
 */
#include <errno.h>
#include <getopt.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/ptrace.h> /* after the C library's, whose older versions lack some names */

#include "config.h"
#include "grader/jail/jail.h"
#include "util/util.h"

enum { TICK_MS = 500 };

/* A tool that gets this little of the processor is stuck, on a disk for instance. */
#define MAX_TICKS (30 * LAB_COMPILE_SECONDS * 1000 / TICK_MS)

static struct policy read_policy(int argc, char **argv)
{
    enum { TOOL = ACCESS_WRITE + 1 };
    static const struct option names[] = {
        {"hide", 1, NULL, ACCESS_NONE},
        {"read", 1, NULL, ACCESS_READ},
        {"write", 1, NULL, ACCESS_WRITE},
        {"tool", 1, NULL, TOOL},
        {NULL, 0, NULL, 0},
    };
    struct policy policy = {0};

    policy_grant_system(&policy);
    for (int option; (option = getopt_long(argc, argv, "+", names, NULL)) != -1;) {
        if (option > TOOL)
            exit(STATUS_FAULT);
        if (option == TOOL)
            policy_grant_toolchain(&policy, optarg);
        else
            policy_grant(&policy, optarg, option);
    }
    if (optind == argc)
        fatal("there is no command to run");
    return policy;
}

/* Variables such as CPATH change what a compiler does, and others may hold secrets. */
static void clear_environment(void)
{
    const char *given = getenv("PATH");
    char *path = must_copy(given ? given : "/usr/bin:/bin");
    if (clearenv() != 0 || setenv("PATH", path, 1) != 0 || setenv("TMPDIR", ".", 1) != 0 ||
        setenv("CCACHE_DISABLE", "1", 1) != 0)
        fatal_errno("cannot set the environment");
    free(path);
}

static bool set_limit(int resource, rlim_t wanted)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    return setrlimit(resource, &limit) == 0;
}

static bool set_limits(void)
{
    enum { STACK_MIB = 64 }; /* what gcc would ask for */
    return set_limit(RLIMIT_DATA, (rlim_t)JAIL_MEMORY_MIB << 20) &&
           set_limit(RLIMIT_STACK, (rlim_t)STACK_MIB << 20) &&
           set_limit(RLIMIT_FSIZE, (rlim_t)JAIL_FILE_MIB << 20) && set_limit(RLIMIT_CORE, 0);
}

/* It stops itself, so that the tracer can ask to see the filter's stops before there are any. */
static _Noreturn void become_command(char **command)
{
    if (prctl(PR_SET_PDEATHSIG, (long)SIGKILL) != 0 || ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        fatal_errno(
            "keeping private files from the compiler takes ptrace, which needs "
            "kernel.yama.ptrace_scope at most 1, Docker 19.03 or later, and no debugger");
    if (raise(SIGSTOP) != 0 || setpgid(0, 0) != 0 || !set_limits() || !restrict_calls())
        fatal_errno("cannot confine %s with seccomp and rlimits", command[0]);
    execvp(command[0], command);
    fatal_errno("cannot run %s", command[0]);
}

/* With EXITKILL the kernel ends every process of the command when this one ends, however it does.
 */
static pid_t start_command(char **command)
{
    const long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEEXEC |
                         PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    int status;
    pid_t pid = fork();
    if (pid == 0)
        become_command(command);
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        fatal_errno("cannot start %s", command[0]);
    if (!WIFSTOPPED(status))
        exit(STATUS_FAULT);
    if (ptrace(PTRACE_SETOPTIONS, pid, NULL, options) != 0 ||
        ptrace(PTRACE_CONT, pid, NULL, NULL) != 0)
        fatal_errno("cannot trace %s", command[0]);
    return pid;
}

void stop_command(const char *reason)
{
    fprintf(stderr, "\n%s\n", reason);
    exit(STATUS_FAILED);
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

/* The CPU time that the group has used, with that of the processes which they have waited for. */
static double cpu_seconds_of(pid_t group)
{
    glob_t processes;
    long ticks = 0;
    if (glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &processes) != 0)
        fatal("cannot list the processes in /proc");
    for (size_t i = 0; i < processes.gl_pathc; i++)
        ticks += ticks_if_in_group(processes.gl_pathv[i], group);
    globfree(&processes);
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

static volatile sig_atomic_t ticks;

static void count_tick(int number)
{
    (void)number;
    ticks++;
}

/* Without SA_RESTART, so that each tick ends the wait for the command. */
static void start_ticking(void)
{
    const struct timeval tick = {.tv_usec = TICK_MS * 1000L};
    sigset_t none;
    sigemptyset(&none);
    if (sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_tick}, NULL) != 0 ||
        sigprocmask(SIG_SETMASK, &none, NULL) != 0 ||
        setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL) != 0)
        fatal_errno("cannot set a timer");
}

static void check_time(pid_t command)
{
    if (cpu_seconds_of(command) >= LAB_COMPILE_SECONDS)
        stop_command(must_format("The build was stopped at its limit of %g s of CPU time.",
                                 (double)LAB_COMPILE_SECONDS));
    if (ticks >= MAX_TICKS)
        fatal("the command is stuck");
}

/* A new process starts with a SIGSTOP, and an event comes as a SIGTRAP. Others are passed on. */
static void resume(const struct policy *policy, pid_t pid, int status)
{
    int event = status >> 16;
    long signal = event || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status);
    if (event == PTRACE_EVENT_SECCOMP)
        check_file_call(policy, pid);
    if (ptrace(PTRACE_CONT, pid, NULL, signal) != 0 && errno != ESRCH)
        fatal_errno("cannot resume a traced process");
}

int main(int argc, char **argv)
{
    struct policy policy = read_policy(argc, argv);
    clear_environment();
    if (prctl(PR_SET_PDEATHSIG, (long)SIGKILL) != 0)
        fatal_errno("cannot tie the jail to the grader");
    pid_t command = start_command(argv + optind);
    start_ticking();

    for (int checked = 0;;) {
        int status;
        pid_t pid = waitpid(-1, &status, __WALL);
        if (pid < 0 && errno != EINTR)
            fatal_errno("cannot wait for the command");
        if (pid > 0 && WIFSTOPPED(status))
            resume(&policy, pid, status);
        else if (pid == command)
            exit(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED);
        if (checked != ticks) {
            checked = ticks;
            check_time(command);
        }
    }
}
