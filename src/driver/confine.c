/*
 * The system calls that a worker may make.
 */
#include "driver/supervise.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/seccomp.h"
#include "util/util.h"

/* Calls that are newer than the oldest headers we build with. They have one number everywhere. */
enum { CALL_CLOCK_GETTIME64 = 403, CALL_CLOCK_NANOSLEEP_TIME64 = 407, CALL_CLONE3 = 435 };

/* clang-format off */
#if defined(__x86_64__)
#define MAP_CALL SYS_mmap
#define OWN_HARMLESS_CALLS SYS_arch_prctl, SYS_time, SYS_pause
#define OWN_PROCESS_CALLS SYS_fork, SYS_vfork
#elif defined(__i386__)
#define MAP_CALL SYS_mmap2
#define OWN_HARMLESS_CALLS SYS_set_thread_area, SYS_time, SYS_pause, SYS_sigreturn, \
                           SYS_ugetrlimit, CALL_CLOCK_GETTIME64, CALL_CLOCK_NANOSLEEP_TIME64
#define OWN_PROCESS_CALLS SYS_fork, SYS_vfork
#elif defined(__aarch64__)
#define MAP_CALL SYS_mmap
#define OWN_HARMLESS_CALLS
#define OWN_PROCESS_CALLS
#endif
/* clang-format on */

#ifdef MAP_CALL

#define ALLOW SECCOMP_RET_ALLOW
#define REFUSE (SECCOMP_RET_ERRNO | EPERM)

/* These touch nothing outside the process but the descriptors it was given. */
/* clang-format off */
static const uint32_t harmless_calls[] = {
    SYS_read, SYS_write, SYS_writev, SYS_pread64, SYS_close,
    MAP_CALL, SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
    SYS_clock_gettime, SYS_gettimeofday, SYS_nanosleep, SYS_clock_nanosleep,
    SYS_getpid, SYS_gettid, SYS_getrandom, SYS_uname, SYS_set_tid_address, SYS_exit, SYS_exit_group,
    OWN_HARMLESS_CALLS
};
/* clang-format on */

static const uint32_t process_calls[] = {SYS_clone, CALL_CLONE3, SYS_execve, SYS_ptrace,
                                         OWN_PROCESS_CALLS};

/* Their first argument is the process to signal. abort() needs them, aimed at itself. */
static const uint32_t signal_calls[] = {SYS_kill, SYS_tkill, SYS_tgkill};

/* As root, other advice can poison physical pages. */
static const uint32_t harmless_advice[] = {MADV_HUGEPAGE, MADV_DONTNEED};

static void start_filter(struct filter *filter)
{
    struct condition itself = {.argument = 0, .value = (uint32_t)getpid()};
    filter_start(filter);
    for (size_t i = 0; i < COUNT_OF(signal_calls); i++)
        filter_add_if(filter, signal_calls[i], &itself, 1, ALLOW);
}

/* These keep all their pages while any part is mapped, which gets round the limit on memory. */
static const uint32_t unlimited_mappings[] = {MAP_SHARED | MAP_ANONYMOUS, MAP_HUGETLB};

static void allow_harmless_calls(struct filter *filter)
{
    for (size_t i = 0; i < COUNT_OF(unlimited_mappings); i++) {
        struct condition has_flags = {3, unlimited_mappings[i], .ignored = ~unlimited_mappings[i]};
        filter_add_if(filter, MAP_CALL, &has_flags, 1, REFUSE);
    }
    filter_add(filter, harmless_calls, COUNT_OF(harmless_calls), ALLOW);
    for (size_t i = 0; i < COUNT_OF(harmless_advice); i++)
        filter_add_if(filter, SYS_madvise,
                      &(struct condition){.argument = 2, .value = harmless_advice[i]}, 1, ALLOW);
}

bool confine(enum confinement confinement)
{
    struct filter filter;
    start_filter(&filter);
    if (confinement == CONFINE_FULLY) {
        allow_harmless_calls(&filter);
        return filter_install(&filter, REFUSE);
    }
    filter_add(&filter, signal_calls, COUNT_OF(signal_calls), REFUSE);
    filter_add(&filter, process_calls, COUNT_OF(process_calls), REFUSE);
    return filter_install(&filter, ALLOW);
}

/*
 * The filter must let this one exec through, and no later one. So it asks for a password, in the
 * three arguments that execve ignores; the exec wipes the only copy that the process can read.
 */
void confine_and_exec(const char *program)
{
    uint32_t password[3];
    if (syscall(SYS_getrandom, password, sizeof password, 0) != sizeof password)
        return;
    struct condition conditions[] = {
        {.argument = 3, .value = password[0]},
        {.argument = 4, .value = password[1]},
        {.argument = 5, .value = password[2]},
    };
    const char *arguments[] = {"worker", NULL}, *environment[] = {NULL};

    struct filter filter;
    start_filter(&filter);
    allow_harmless_calls(&filter);
    filter_add_if(&filter, SYS_execve, conditions, COUNT_OF(conditions), ALLOW);
    if (filter_install(&filter, REFUSE))
        syscall(SYS_execve, program, arguments, environment, (unsigned long)password[0],
                (unsigned long)password[1], (unsigned long)password[2]);
}

#else

bool confine(enum confinement confinement)
{
    (void)confinement;
    errno = ENOSYS;
    return false;
}

void confine_and_exec(const char *program)
{
    (void)program;
    errno = ENOSYS;
}

#endif
