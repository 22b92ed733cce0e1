/*
 * The system calls that a toolchain needs. In the jail there are no others: no network, no signals,
 * no threads and no way out of the process group. One that opens or changes a file is checked.
 *
 * A check of the name alone would hold against any source text, but not against code that has taken
 * over the compiler, which could change the name before the kernel reads it. So we make every
 * change to the file system ourselves, from our copy of the name, and look at what an open has
 * really opened before its caller can read it.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "grader/jail/jail.h"
#include "util/seccomp.h"
#include "util/util.h"

enum { NONE = -1, UNCHECKED = -2, MAX_NAMES = 2, MAX_ARGUMENTS = 4 };

/* Which arguments of a call name files. */
struct file_call {
    uint32_t number;
    enum path_access needs;
    struct name_place {
        int folder; /* the descriptor that a relative path starts from */
        int path;
    } names[MAX_NAMES];
    int flags; /* as for open(2), with the mode after them; they may raise `needs` */
};

/* clang-format off */
static const uint32_t plain_calls[] = {
    /* Files that are open already. */
    SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek, SYS_close,
    SYS_fstat, SYS_dup, SYS_dup3, SYS_pipe2, SYS_getdents64, SYS_ftruncate, SYS_fsync,
    SYS_memfd_create, SYS_getcwd, SYS_umask,
    /* Memory. */
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect,
    /* Its own processes. */
    SYS_wait4, SYS_exit, SYS_exit_group, SYS_futex, SYS_set_tid_address, SYS_set_robust_list,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
    /* Questions. */
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_getrandom, SYS_getrusage, SYS_getrlimit, SYS_times, SYS_clock_gettime, SYS_gettimeofday,
    SYS_sysinfo, SYS_uname, SYS_sched_getaffinity,
    /* These show nothing of what a file holds, and a check on them would double a build's stops. */
    SYS_newfstatat, SYS_faccessat, SYS_readlinkat,
#ifdef SYS_open
    SYS_stat, SYS_lstat, SYS_access, SYS_readlink,
    SYS_dup2, SYS_pipe, SYS_fork, SYS_vfork, SYS_arch_prctl, SYS_time, SYS_getdents,
#endif
};

#define AT(folder) {folder, (folder) + 1}
#define PATH(path) {NONE, path}
#define TEXT(path) {UNCHECKED, path} /* what a link is to say, which is judged when it is followed */
#define NO_NAME {NONE, NONE}

static const struct file_call file_calls[] = {
    {SYS_openat,     ACCESS_READ,  {AT(0),   NO_NAME}, 2},
    {SYS_execve,     ACCESS_READ,  {PATH(0), NO_NAME}, NONE},
    {SYS_mkdirat,    ACCESS_WRITE, {AT(0),   NO_NAME}, NONE},
    {SYS_unlinkat,   ACCESS_WRITE, {AT(0),   NO_NAME}, NONE},
    {SYS_fchmodat,   ACCESS_WRITE, {AT(0),   NO_NAME}, NONE},
    {SYS_renameat,   ACCESS_WRITE, {AT(0),   AT(2)},   NONE},
    {SYS_symlinkat,  ACCESS_WRITE, {TEXT(0), AT(1)},   NONE},
#ifdef SYS_open /* newer architectures have only the calls above */
    {SYS_open,       ACCESS_READ,  {PATH(0), NO_NAME}, 1},
    {SYS_mkdir,      ACCESS_WRITE, {PATH(0), NO_NAME}, NONE},
    {SYS_rmdir,      ACCESS_WRITE, {PATH(0), NO_NAME}, NONE},
    {SYS_unlink,     ACCESS_WRITE, {PATH(0), NO_NAME}, NONE},
    {SYS_chmod,      ACCESS_WRITE, {PATH(0), NO_NAME}, NONE},
    {SYS_rename,     ACCESS_WRITE, {PATH(0), PATH(1)}, NONE},
    {SYS_symlink,    ACCESS_WRITE, {TEXT(0), PATH(1)}, NONE},
#endif
};
/* clang-format on */

/* Others would share descriptors with a process that is not stopped, or escape the tracing. */
#define CLONE_FLAGS                                                                                \
    (CSIGNAL | CLONE_VM | CLONE_VFORK | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID |                \
     CLONE_PARENT_SETTID)

/* Others can have signals sent to any process. */
static const uint32_t fcntl_commands[] = {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD,
                                          F_SETFD, F_GETFL,         F_SETFL};

bool restrict_calls(void)
{
    const struct condition sets_no_limit[] = {{.argument = 2, .value = 0}};
    const struct condition makes_process[] = {{.argument = 0, .ignored = CLONE_FLAGS}};
    struct filter filter;

    filter_start(&filter);
    filter_add(&filter, plain_calls, COUNT_OF(plain_calls), SECCOMP_RET_ALLOW);
    for (size_t i = 0; i < COUNT_OF(file_calls); i++)
        filter_add(&filter, &file_calls[i].number, 1, SECCOMP_RET_TRACE);
    for (size_t i = 0; i < COUNT_OF(fcntl_commands); i++)
        filter_add_if(&filter, SYS_fcntl,
                      &(struct condition){.argument = 1, .value = fcntl_commands[i]}, 1,
                      SECCOMP_RET_ALLOW);
    filter_add_if(&filter, SYS_prlimit64, sets_no_limit, 1, SECCOMP_RET_ALLOW);
    filter_add_if(&filter, SYS_clone, makes_process, 1, SECCOMP_RET_ALLOW);
    /* It would work on a file that is open only for reading. Told that it did, objcopy goes on. */
    filter_add(&filter, &(uint32_t){SYS_fchmod}, 1, SECCOMP_RET_ERRNO | 0);
    /* Told that a newer call does not exist, the C library falls back on an older one. */
    return filter_install(&filter, SECCOMP_RET_ERRNO | ENOSYS);
}

/* A process that is stopped in a system call. */
struct caller {
    pid_t pid;
    struct user_regs_struct registers;
};

static void transfer(int request, pid_t pid, long set, void *values, size_t size)
{
    if (ptrace(request, pid, set, &(struct iovec){values, size}) == 0)
        return;
    if (errno == ESRCH)
        stop_command("Killed: one of the build's processes was stopped from outside.");
    fatal_errno("cannot reach the registers of a traced process");
}

static void load_registers(struct caller *caller)
{
    transfer(PTRACE_GETREGSET, caller->pid, NT_PRSTATUS, &caller->registers,
             sizeof caller->registers);
}

static void store_registers(struct caller *caller)
{
    transfer(PTRACE_SETREGSET, caller->pid, NT_PRSTATUS, &caller->registers,
             sizeof caller->registers);
}

#if defined(__x86_64__)
#define CALL_NUMBER orig_rax
#define CALL_RESULT rax

static unsigned long long *argument(struct caller *caller, int index)
{
    struct user_regs_struct *all = &caller->registers;
    return (unsigned long long *[MAX_ARGUMENTS]){&all->rdi, &all->rsi, &all->rdx, &all->r10}[index];
}

static void cancel_call(struct caller *caller)
{
    caller->registers.orig_rax = -1ULL;
}
#elif defined(__aarch64__)
#define CALL_NUMBER regs[8]
#define CALL_RESULT regs[0]

static unsigned long long *argument(struct caller *caller, int index)
{
    return &caller->registers.regs[index];
}

static void cancel_call(struct caller *caller)
{
    transfer(PTRACE_SETREGSET, caller->pid, NT_ARM_SYSTEM_CALL, &(int){-1}, sizeof(int));
}
#else
#error "Grading needs an x86-64 or aarch64 machine."
#endif

/* The kernel skips the call, which returns `result`: 0, or an errno negated. */
static void answer(struct caller *caller, long result)
{
    cancel_call(caller);
    caller->registers.CALL_RESULT = (unsigned long long)result;
    store_registers(caller);
}

/* By aligned words, so as never to read into a page beyond the text. NULL if it cannot be read. */
static char *read_text(pid_t pid, uintptr_t address)
{
    long words[PATH_MAX / sizeof(long) + 1];
    size_t start = address % sizeof(long);
    const char *text = (char *)words + start;
    for (size_t i = 0, seen = 0; i < COUNT_OF(words); i++) {
        errno = 0;
        words[i] = ptrace(PTRACE_PEEKDATA, pid, address - start + i * sizeof(long), NULL);
        if (errno)
            return NULL;
        size_t length = (i + 1) * sizeof(long) - start;
        if (memchr(text + seen, '\0', length - seen))
            return must_copy(text);
        seen = length;
    }
    return NULL;
}

/* As we must spell it. Nothing in the jail can change its working folder, so that is ours too. */
static char *read_path(struct caller *caller, struct name_place place)
{
    char *name = read_text(caller->pid, *argument(caller, place.path));
    int folder = place.folder < 0 ? AT_FDCWD : (int)*argument(caller, place.folder);
    if (!name || *name == '/' || folder == AT_FDCWD)
        return name;
    char *path = must_format("/proc/%ld/fd/%d/%s", (long)caller->pid, folder, name);
    free(name);
    return path;
}

/* Makes the call here, with `paths` for its names. Returns its result, or an errno negated. */
static long call_for(struct caller *caller, const struct file_call *call, char *const *paths)
{
    unsigned long long values[MAX_ARGUMENTS];
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        values[i] = *argument(caller, i);
    for (int i = 0; i < MAX_NAMES && paths[i]; i++) {
        values[call->names[i].path] = (uintptr_t)paths[i];
        if (call->names[i].folder >= 0)
            values[call->names[i].folder] = (unsigned long long)AT_FDCWD;
    }
    long result = syscall(call->number, values[0], values[1], values[2], values[3]);
    return result < 0 ? -errno : result;
}

/* Before Linux 4.8 and in gVisor, the call stops once more on its way in, with ENOSYS. */
static long finish_call(struct caller *caller)
{
    do {
        int status;
        if (ptrace(PTRACE_SYSCALL, caller->pid, NULL, NULL) != 0 ||
            TEMP_FAILURE_RETRY(waitpid(caller->pid, &status, __WALL)) < 0 || !WIFSTOPPED(status))
            stop_command("Killed: one of the build's processes was stopped from outside.");
        load_registers(caller);
    } while ((long)caller->registers.CALL_RESULT == -ENOSYS);
    return (long)caller->registers.CALL_RESULT;
}

static void check_opened(const struct policy *policy, pid_t pid, long fd, enum path_access needs)
{
    char *link = must_format("/proc/%ld/fd/%ld", (long)pid, fd), real[PATH_MAX] = "";
    if (readlink(link, real, sizeof real - 1) < 0)
        fatal_errno("cannot read %s", link);
    if (policy_access_real(policy, real) < needs)
        stop_command("The build was stopped, since it reached for a file that is not its own.");
    free(link);
}

enum { CHANGING_FLAGS = O_CREAT | O_EXCL | O_TRUNC };

/* We create or empty the file, and the caller then opens it as it stands. */
static void open_for(const struct policy *policy, struct caller *caller,
                     const struct file_call *call, char *const *paths, enum path_access needs)
{
    unsigned long long *flags = argument(caller, call->flags), given = *flags;
    if (given & CHANGING_FLAGS) {
        long fd = call_for(caller, call, paths);
        if (fd < 0) {
            answer(caller, fd);
            return;
        }
        close((int)fd);
        *flags &= ~(unsigned long long)CHANGING_FLAGS;
        store_registers(caller);
    }
    long fd = finish_call(caller);
    if (fd >= 0)
        check_opened(policy, caller->pid, fd, needs);
    /* A system call leaves its arguments as they were, and compiled code counts on that. */
    if (*flags != given) {
        *flags = given;
        store_registers(caller);
    }
}

static const struct file_call *find_call(uint32_t number)
{
    for (size_t i = 0; i < COUNT_OF(file_calls); i++)
        if (file_calls[i].number == number)
            return &file_calls[i];
    fatal("system call %u stopped for no reason", number);
}

void check_file_call(const struct policy *policy, pid_t pid)
{
    struct caller caller = {.pid = pid};
    load_registers(&caller);
    const struct file_call *call = find_call((uint32_t)caller.registers.CALL_NUMBER);
    bool opens = call->flags != NONE;
    bool writes = opens && (*argument(&caller, call->flags) & (O_ACCMODE | CHANGING_FLAGS));
    enum path_access needs = writes ? ACCESS_WRITE : call->needs;

    char *paths[MAX_NAMES] = {NULL};
    bool permitted = true;
    for (int i = 0; i < MAX_NAMES && permitted && call->names[i].path != NONE; i++) {
        paths[i] = read_path(&caller, call->names[i]);
        permitted = paths[i] &&
                    (call->names[i].folder == UNCHECKED || policy_allows(policy, paths[i], needs));
    }
    if (!permitted)
        answer(&caller, -ENOENT);
    else if (opens)
        open_for(policy, &caller, call, paths, needs);
    else if (needs == ACCESS_WRITE)
        answer(&caller, call_for(&caller, call, paths));
    for (int i = 0; i < MAX_NAMES; i++)
        free(paths[i]);
}
