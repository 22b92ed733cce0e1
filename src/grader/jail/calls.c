#include "grader/jail/calls.h"

#include <errno.h>
#include <sys/syscall.h>

#include "util/seccomp.h"
#include "util/util.h"

/* clang-format off */
static const uint32_t plain_calls[] = {
    /* Files that are open already. */
    SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek, SYS_close,
    SYS_fstat, SYS_fcntl, SYS_dup, SYS_dup3, SYS_pipe2, SYS_getdents64, SYS_ftruncate, SYS_fchmod,
    SYS_fsync, SYS_memfd_create, SYS_getcwd, SYS_umask,
    /* Memory. */
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect,
    /* Its own processes. */
    SYS_clone, SYS_wait4, SYS_exit, SYS_exit_group, SYS_futex, SYS_set_tid_address,
    SYS_set_robust_list, SYS_rseq, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
    SYS_sigaltstack, SYS_restart_syscall,
    /* Questions. */
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_getrandom, SYS_getrusage, SYS_times, SYS_clock_gettime, SYS_gettimeofday, SYS_sysinfo,
    SYS_uname, SYS_sched_getaffinity,
#ifdef SYS_open
    SYS_dup2, SYS_pipe, SYS_fork, SYS_vfork, SYS_arch_prctl, SYS_time,
#endif
};

#define AT(call, needs, first) {SYS_##call, needs, first, (first) + 1, NO_ARGUMENT}
#define PLAIN(call, needs, path) {SYS_##call, needs, NO_ARGUMENT, path, NO_ARGUMENT}

const struct file_call file_calls[] = {
    {SYS_openat, ACCESS_READ, 0, 1, 2},
    PLAIN(execve, ACCESS_READ, 0),
    AT(statx, ACCESS_LOOK, 0),
    AT(faccessat, ACCESS_LOOK, 0),
    AT(readlinkat, ACCESS_LOOK, 0),
    AT(mkdirat, ACCESS_WRITE, 0),
    AT(unlinkat, ACCESS_WRITE, 0),
    AT(fchmodat, ACCESS_WRITE, 0),
    AT(symlinkat, ACCESS_WRITE, 1),
    AT(renameat, ACCESS_WRITE, 0),
    AT(renameat, ACCESS_WRITE, 2),
#ifdef SYS_newfstatat
    AT(newfstatat, ACCESS_LOOK, 0),
#endif
#ifdef SYS_open /* newer architectures have only the calls above */
    {SYS_open, ACCESS_READ, NO_ARGUMENT, 0, 1},
    PLAIN(stat, ACCESS_LOOK, 0),
    PLAIN(lstat, ACCESS_LOOK, 0),
    PLAIN(access, ACCESS_LOOK, 0),
    PLAIN(readlink, ACCESS_LOOK, 0),
    PLAIN(mkdir, ACCESS_WRITE, 0),
    PLAIN(rmdir, ACCESS_WRITE, 0),
    PLAIN(unlink, ACCESS_WRITE, 0),
    PLAIN(chmod, ACCESS_WRITE, 0),
    PLAIN(symlink, ACCESS_WRITE, 1),
    PLAIN(rename, ACCESS_WRITE, 0),
    PLAIN(rename, ACCESS_WRITE, 1),
#endif
};
/* clang-format on */

const size_t file_call_count = COUNT_OF(file_calls);

static void start_filter(struct filter *filter, uint32_t verdict_on_files)
{
    filter_start(filter);
    for (size_t i = 0; i < file_call_count; i++)
        filter_add(filter, &file_calls[i].number, 1, verdict_on_files);
}

int restrict_calls(void)
{
    struct filter filter;
    struct condition sets_no_limit = {.argument = 2, .value = 0};

    start_filter(&filter, SECCOMP_RET_ALLOW);
    filter_add(&filter, plain_calls, COUNT_OF(plain_calls), SECCOMP_RET_ALLOW);
    filter_add_if(&filter, SYS_prlimit64, &sets_no_limit, 1, SECCOMP_RET_ALLOW);
    /* Told that a newer call does not exist, the C library falls back on an older one. */
    return filter_install(&filter, SECCOMP_RET_ERRNO | ENOSYS, 0);
}

/* Of two filters' verdicts on a call, the kernel takes the stricter. */
int hold_file_calls(void)
{
    struct filter filter;
    start_filter(&filter, SECCOMP_RET_USER_NOTIF);
    return filter_install(&filter, SECCOMP_RET_ALLOW, SECCOMP_FILTER_FLAG_NEW_LISTENER);
}
