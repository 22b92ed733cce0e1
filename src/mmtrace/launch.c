/*
 * Finds the recorder, gives it a folder, and starts the program with both in its environment.
 */
#include "mmtrace/launch.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/common.h"
#include "base/file.h"
#include "mmtrace/call.h"

#define RECORDER "build/mmtrace-recorder.so"

/* An exit handler and a signal handler take no arguments. */
static char *log_folder;
static volatile pid_t program;
static volatile sig_atomic_t early_signal; /* that came before `program` was known */

static void remove_log_folder(void)
{
    if (!remove_tree(log_folder))
        warning("cannot remove %s: %s", log_folder, strerror(errno));
}

/* The path goes into LD_PRELOAD, which has no way to quote a space or a colon. */
static void make_log_folder(void)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strpbrk(parent, " :"))
        parent = "/tmp";
    log_folder = must_format("%s/mmtrace-XXXXXX", parent);
    if (!mkdtemp(log_folder))
        fatal_errno("cannot make a folder in %s", parent);
    if (atexit(remove_log_folder) != 0)
        fatal("cannot arrange to remove %s", log_folder);
}

static char *find_recorder(void)
{
    char *self = program_path();
    char *home = folder_of(self);
    char *recorder = must_format("%s/" RECORDER, home);
    if (access(recorder, R_OK) != 0)
        fatal_errno("cannot find the recorder, which make builds as %s", recorder);
    free(home);
    free(self);
    return recorder;
}

/* Through a link, for the sake of a recorder whose own path has a space in it. */
static void preload_recorder(void)
{
    char *recorder = find_recorder();
    char *link = must_format("%s/" RECORDER_LINK, log_folder);
    if (symlink(recorder, link) != 0)
        fatal_errno("cannot make %s", link);

    const char *others = getenv("LD_PRELOAD");
    char *preload = must_format("%s%s%s", link, others ? ":" : "", others ? others : "");
    if (setenv("LD_PRELOAD", preload, 1) != 0 || setenv(LOG_FOLDER_VARIABLE, log_folder, 1) != 0)
        fatal_errno("cannot set the program's environment");
    free(preload);
    free(link);
    free(recorder);
}

/* The terminal sends its signals to the program as well; any other sender means them for it. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    (void)context;
    int interrupted_errno = errno;
    if (info->si_code == SI_KERNEL)
        return;
    if (program > 0)
        kill(program, number);
    else
        early_signal = number;
    errno = interrupted_errno;
}

/* Ctrl-C is how a server is stopped, and should leave its trace. */
static void outlive_signals(void)
{
    static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], &action, NULL) != 0)
            fatal_errno("cannot handle signals");
}

static int run(char **words)
{
    pid_t child;
    errno = posix_spawnp(&child, words[0], NULL, NULL, words, environ);
    if (errno)
        fatal_errno("cannot run %s", words[0]);

    int status;
    program = child;
    if (early_signal && kill(child, early_signal) != 0)
        fatal_errno("cannot signal %s", words[0]);
    if (waitpid(child, &status, 0) < 0)
        fatal_errno("cannot wait for %s", words[0]);
    program = 0;
    return status;
}

const char *run_recorded(char **words)
{
    make_log_folder();
    preload_recorder();
    outlive_signals();

    int status = run(words);
    if (WIFSIGNALED(status))
        warning("%s was ended by a signal: %s", words[0], strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        warning("%s exited with status %d", words[0], WEXITSTATUS(status));
    return log_folder;
}
