/*
 * Starts and stops a worker: its shared memory, its process and its limits.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "driver/supervise.h"
#include "util/util.h"
#include "worker/heap.h"
#include "worker/worker.h"

/* For the program, its stack, the C library, and static data well past what the rules allow. */
#define WORKING_MEMORY ((uint64_t)256 << 20)

struct worker_files {
    int channel;
    int mailbox;
    int output;
    int highest; /* of all that are open */
};

/* A forked worker must not run the supervisor's exit handlers, so it cannot use fatal(). */
static void require(bool succeeded, const char *what)
{
    if (!succeeded) {
        dprintf(STDERR_FILENO, "cannot %s: %m", what);
        _exit(STATUS_FAULT);
    }
}

static int highest_descriptor(void)
{
    DIR *folder = opendir("/proc/self/fd");
    long highest = MAILBOX_FD;
    if (!folder)
        fatal_errno("cannot list /proc/self/fd");
    for (const struct dirent *entry; (entry = readdir(folder));) {
        long fd = strtol(entry->d_name, NULL, 10);
        highest = fd > highest ? fd : highest;
    }
    closedir(folder);
    return (int)highest;
}

/* Leaves only descriptors 0 to MAILBOX_FD. Each is first moved clear of the places they go to. */
static void arrange_files(struct worker_files files)
{
    int sources[] = {open("/dev/null", O_RDONLY), files.output, files.output, files.channel,
                     files.mailbox};
    _Static_assert(CHANNEL_FD == 3 && MAILBOX_FD == 4, "the order above");

    for (int fd = 0; fd <= MAILBOX_FD; fd++)
        require((sources[fd] = fcntl(sources[fd], F_DUPFD, files.highest + 1)) >= 0, "copy a file");
    for (int fd = 0; fd <= MAILBOX_FD; fd++)
        require(dup2(sources[fd], fd) == fd, "move a file");
    for (int fd = MAILBOX_FD + 1; fd <= sources[MAILBOX_FD]; fd++)
        close(fd);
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
    uint64_t bytes = pages ? strtoull(pages, NULL, 10) * (uint64_t)getpagesize() : 0;
    require(bytes > 0, "read /proc/self/statm");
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
static pid_t launch_worker(const struct supervisor *supervisor, const struct worker_code *code,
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

/* fcntl's F_ADD_SEALS and two of its flags, which are newer than the oldest headers we build with.
 */
enum { ADD_SEALS = 1033, SEAL_SHRINK = 2, SEAL_GROW = 4 };

/* Sealed, so that the worker can neither grow it nor shrink it under us. */
static void share_memory(struct worker *worker)
{
    int fd = worker->mailbox = memory_file("mailbox");
    if (fd < 0 || ftruncate(fd, (off_t)shared_size(&worker->job)) != 0 ||
        fcntl(fd, ADD_SEALS, SEAL_GROW | SEAL_SHRINK) != 0)
        fatal_errno("cannot share memory with a worker");
    worker->shared = shared_map(fd, &worker->job);
}

static void spawn(struct worker *worker)
{
    int channel[2], output[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0 ||
        pipe2(output, O_CLOEXEC) != 0 || fcntl(output[0], F_SETFL, O_NONBLOCK) != 0)
        fatal_errno("cannot start a worker");
    worker->pid = launch_worker(
        worker->supervisor, worker->trusted ? worker->code : NULL, &worker->job,
        (struct worker_files){channel[1], worker->mailbox, output[1], highest_descriptor()});
    if (worker->pid < 0)
        fatal_errno("cannot start a worker");

    close(channel[1]);
    close(output[1]);
    worker->channel = channel[0];
    worker->output.fd = output[0];
    if ((errno = clock_getcpuclockid(worker->pid, &worker->cpu_clock)) != 0)
        fatal_errno("cannot watch a worker's CPU time");

    /*
     * A forked worker has run none of the submission's code when it first answers. A program of
     * its own can be kept from starting by what was linked into it: its caller finds out by whom.
     */
    bool is_forked = worker->trusted || !worker->supervisor->program;
    worker->busy = true;
    if (!worker_finish(worker) && worker->fault.kind != FAULT_TIMEOUT && is_forked) {
        const char *reason = output_text(&worker->output);
        fatal("a worker did not start: %s", reason ? reason : "it gave no reason");
    }
}

static void open_process(struct worker *worker)
{
    worker->shared.box->job = worker->job;
    worker->shared.box->progress.request = NO_BLOCK;
    if (worker->supervisor->in_process && !worker->trusted) {
        worker->session = must_calloc(1, sizeof *worker->session);
        session_open(worker->session, worker->mailbox, worker->code);
    } else {
        spawn(worker);
    }
}

static void close_process(struct worker *worker)
{
    if (worker->pid)
        worker_kill(worker);
    if (worker->session)
        session_close(worker->session);
    else
        close(worker->channel);
    free(worker->session);
    worker->session = NULL;
    if (worker->output.fd >= 0)
        close(worker->output.fd);
    worker->output.fd = -1;
    worker->supervisor->cpu_used_ns += worker->cpu_ns;
    worker->cpu_ns = 0;
}

static struct worker *start(struct supervisor *supervisor, struct limits limits,
                            const struct worker_code *code, const struct trace *trace,
                            struct job job)
{
    struct worker *worker = must_calloc(1, sizeof *worker);
    job.count = trace->count;
    job.peak_request = job.hides_trace ? NO_BLOCK : trace->peak_request;
    job.heap_limit = limits.heap_limit;
    worker->limits = limits;
    worker->supervisor = supervisor;
    worker->code = code ? code : supervisor->code;
    worker->trusted = code != NULL;
    worker->job = job;
    worker->output.fd = -1;

    share_memory(worker);
    if (!job.hides_trace)
        show_steps(worker->shared.steps, trace, 0, trace->count);
    open_process(worker);
    if (worker->session)
        debugger_follow(worker->session, trace);
    return worker;
}

struct worker *worker_start(struct supervisor *supervisor, const struct trace *trace,
                            struct job job)
{
    return start(supervisor, supervisor->limits, NULL, trace, job);
}

struct worker *worker_start_within(struct supervisor *supervisor, struct limits limits,
                                   const struct trace *trace, struct job job)
{
    return start(supervisor, limits, NULL, trace, job);
}

struct worker *worker_start_trusted(struct supervisor *supervisor, const struct worker_code *code,
                                    const struct trace *trace, struct job job)
{
    return start(supervisor, supervisor->limits, code, trace, job);
}

void worker_renew(struct worker *worker)
{
    char *start = (char *)worker->shared.box;
    close_process(worker);
    memset(start, 0, (size_t)((char *)worker->shared.scratch - start));
    open_process(worker);
}

void worker_stop(struct worker *worker)
{
    close_process(worker);
    close(worker->mailbox);
    shared_unmap(&worker->shared);
    free(worker);
}
