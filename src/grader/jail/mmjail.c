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
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "grader/jail/broker.h"
#include "grader/jail/inmate.h"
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

/* Leaves the grader's process group, so as to survive its death and clear up after it. */
static int watch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    int watcher = signalfd(-1, &signals, SFD_CLOEXEC);
    if (watcher < 0 || sigprocmask(SIG_BLOCK, &signals, NULL) != 0 ||
        prctl(PR_SET_PDEATHSIG, (long)SIGTERM) != 0 || setpgid(0, 0) != 0)
        fatal_errno("cannot watch for signals");
    return watcher;
}

static _Noreturn void leave(struct inmate inmate, int status)
{
    if (kill(-inmate.pid, SIGKILL) != 0 && errno != ESRCH)
        fatal_errno("cannot stop the command");
    exit(status);
}

static void take_signal(struct inmate inmate, int watcher)
{
    struct signalfd_siginfo signal;
    int status;
    if (read(watcher, &signal, sizeof signal) < 0 || signal.ssi_signo == SIGTERM)
        leave(inmate, STATUS_FAULT);
    if (waitpid(inmate.pid, &status, WNOHANG) == inmate.pid)
        leave(inmate, WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED);
}

static void check_time(struct inmate inmate, int ticks)
{
    if (inmate_cpu_seconds(inmate) >= LAB_COMPILE_SECONDS) {
        fprintf(stderr, "\nThe build was stopped at its limit of %g s of CPU time.\n",
                (double)LAB_COMPILE_SECONDS);
        leave(inmate, STATUS_FAILED);
    }
    if (ticks >= MAX_TICKS) {
        warning("the command is stuck");
        leave(inmate, STATUS_FAULT);
    }
}

int main(int argc, char **argv)
{
    struct policy policy = read_policy(argc, argv);
    clear_environment();
    int watcher = watch_signals();
    struct inmate inmate = inmate_start(&policy, argv + optind);
    struct pollfd events[] = {{watcher, POLLIN, 0}, {inmate.listener, POLLIN, 0}};
    int64_t last_tick = now_ns();

    for (int ticks = 0;;) {
        if (poll(events, COUNT_OF(events), TICK_MS) < 0 && errno != EINTR)
            fatal_errno("cannot wait for the command");
        if (events[0].revents)
            take_signal(inmate, watcher);
        if (events[1].revents & POLLIN)
            broker_answer(inmate.listener, &policy);
        if (now_ns() - last_tick >= ns_of(TICK_MS / 1000.0)) {
            check_time(inmate, ++ticks);
            last_tick = now_ns();
        }
    }
}
