#include "replay/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/common.h"
#include "base/file.h"
#include "heap/memlib_driver.h"
#include "replay/serve.h"

/* For the program, its stack, the C library, and static data well past what the rules allow. */
#define WORKING_MEMORY ((uint64_t)256 << 20)

/* A forked worker must not run the supervisor's exit handlers, so it cannot use fatal(). */
static void require(bool succeeded, const char *what)
{
    if (!succeeded) {
        dprintf(STDERR_FILENO, "cannot %s: %m", what);
        _exit(STATUS_FAULT);
    }
}

/* Leaves only descriptors 0 to MAILBOX_FD. Each is first moved clear of the places they go to. */
static void arrange_files(struct worker_files files)
{
    int sources[] = {open("/dev/null", O_RDONLY), files.output, files.output, files.channel,
                     files.mailbox};
    _Static_assert(CHANNEL_FD == 3 && MAILBOX_FD == 4, "the order above");

    for (int fd = 0; fd <= MAILBOX_FD; fd++)
        require((sources[fd] = fcntl(sources[fd], F_DUPFD, MAILBOX_FD + 1)) >= 0, "copy a file");
    for (int fd = 0; fd <= MAILBOX_FD; fd++)
        require(dup2(sources[fd], fd) == fd, "move a file");
    closefrom(MAILBOX_FD + 1);
}

static void lower_limit(int resource, uint64_t wanted)
{
    struct rlimit limit;
    require(getrlimit(resource, &limit) == 0, "read a limit");
    limit.rlim_cur = limit.rlim_max = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    require(setrlimit(resource, &limit) == 0, "set a limit");
}

static uint64_t own_address_space(void)
{
    char *pages = read_file("/proc/self/statm", 4096, NULL);
    require(pages != NULL, "read /proc/self/statm");
    uint64_t bytes = strtoull(pages, NULL, 10) * (uint64_t)getpagesize();
    free(pages);
    return bytes;
}

static void limit_memory(const struct supervisor *supervisor, const struct job *job)
{
#ifdef __SANITIZE_ADDRESS__
    /* ASan maps terabytes, and more as it goes. */
    if (!supervisor->program)
        return;
#endif
    uint64_t inherited = supervisor->program ? 0 : own_address_space();
    uint64_t tables = job->heap_limit / 32 + (uint64_t)job->count * 32 + shared_size(job);
    lower_limit(RLIMIT_AS,
                inherited + job->heap_limit + tables + job->extra_memory + WORKING_MEMORY);
}

static _Noreturn void become_worker(const struct supervisor *supervisor,
                                    const struct worker_code *code, const struct job *job,
                                    struct worker_files files, pid_t parent)
{
    arrange_files(files);
    require(prctl(PR_SET_PDEATHSIG, (long)SIGKILL) == 0 && getppid() == parent,
            "tie a worker to its supervisor");
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_STACK, WORKER_STACK_BYTES);
    if (code)
        serve_supervisor(code);

    limit_memory(supervisor, job);
    if (supervisor->program) {
        confine_and_exec(supervisor->program);
        require(false, "start the submission confined");
    }
    /* One's own file may run without, as under an emulator. The grader never comes this way. */
    (void)confine(supervisor->confinement);
    serve_supervisor(supervisor->code);
}

/*
 * A fork would copy the page tables of every trace, only for the exec to drop them. vfork does not,
 * and is safe here because the way to that exec changes none of our memory.
 */
pid_t launch_worker(const struct supervisor *supervisor, const struct worker_code *code,
                    const struct job *job, struct worker_files files)
{
    pid_t parent = getpid();
    fflush(NULL);
    /* NOLINTBEGIN(clang-analyzer-*fork): posix_spawn cannot set limits or a filter */
    pid_t pid = supervisor->program && !code ? vfork() : fork();
    if (pid == 0)
        become_worker(supervisor, code, job, files, parent);
    /* NOLINTEND(clang-analyzer-*fork) */
    return pid;
}
