#include "replay/confine.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/common.h"

/* clang-format off */
#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#define OWN_HARMLESS_CALLS SYS_mmap, SYS_arch_prctl, SYS_time, SYS_pause
#define OWN_PROCESS_CALLS SYS_fork, SYS_vfork
#elif defined(__i386__)
#define ARCHITECTURE AUDIT_ARCH_I386
#define OWN_HARMLESS_CALLS SYS_mmap2, SYS_set_thread_area, SYS_time, SYS_pause, SYS_sigreturn, \
                           SYS_ugetrlimit, SYS_clock_gettime64, SYS_clock_nanosleep_time64
#define OWN_PROCESS_CALLS SYS_fork, SYS_vfork
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#define OWN_HARMLESS_CALLS SYS_mmap
#define OWN_PROCESS_CALLS
#endif
/* clang-format on */

#ifdef ARCHITECTURE

#define ALLOW SECCOMP_RET_ALLOW
#define REFUSE (SECCOMP_RET_ERRNO | EPERM)

/* These touch nothing outside the process but the descriptors it was given. */
static const uint32_t harmless_calls[] = {
    SYS_read,
    SYS_write,
    SYS_clock_gettime,
    SYS_writev,
    SYS_pread64,
    SYS_close,
    SYS_exit,
    SYS_exit_group,
    SYS_brk,
    SYS_munmap,
    SYS_mremap,
    SYS_mprotect,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_sigaltstack,
    SYS_getpid,
    SYS_gettid,
    SYS_getrandom,
    SYS_gettimeofday,
    SYS_nanosleep,
    SYS_clock_nanosleep,
    SYS_set_tid_address,
    SYS_restart_syscall,
    SYS_uname,
    OWN_HARMLESS_CALLS,
};

static const uint32_t process_calls[] = {SYS_clone,    SYS_clone3, SYS_execve,
                                         SYS_execveat, SYS_ptrace, OWN_PROCESS_CALLS};

/* Their first argument is the process to signal. abort() needs them, aimed at itself. */
static const uint32_t signal_calls[] = {SYS_kill, SYS_tkill, SYS_tgkill};

/* As root, other advice can poison physical pages. */
static const uint32_t harmless_advice[] = {MADV_HUGEPAGE, MADV_DONTNEED, MADV_POPULATE_WRITE};

struct filter {
    struct sock_filter code[256];
    unsigned short length;
};

/* The low half of an argument, on these little-endian machines, and the value it must have. */
struct condition {
    int argument;
    uint32_t value;
};

static void emit(struct filter *filter, uint16_t operation, uint32_t operand, size_t skip_if_false)
{
    if (filter->length == COUNT_OF(filter->code))
        fatal("the seccomp filter is too long");
    filter->code[filter->length++] = (struct sock_filter){
        .code = operation,
        .jf = (uint8_t)skip_if_false,
        .k = operand,
    };
}

static void unless_equal_skip(struct filter *filter, size_t field, uint32_t value, size_t skip)
{
    emit(filter, BPF_LD | BPF_W | BPF_ABS, (uint32_t)field, 0);
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, value, skip);
}

/* If the call is `number` and every condition holds, the verdict is final. */
static void add_rule(struct filter *filter, uint32_t number, const struct condition *conditions,
                     size_t count, uint32_t verdict)
{
    unless_equal_skip(filter, offsetof(struct seccomp_data, nr), number, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        size_t field = offsetof(struct seccomp_data, args) + 8 * (size_t)conditions[i].argument;
        unless_equal_skip(filter, field, conditions[i].value, 2 * (count - 1 - i) + 1);
    }
    emit(filter, BPF_RET | BPF_K, verdict, 0);
}

static void add_rules(struct filter *filter, const uint32_t *numbers, size_t count,
                      uint32_t verdict)
{
    for (size_t i = 0; i < count; i++)
        add_rule(filter, numbers[i], NULL, 0, verdict);
}

/* Another architecture's calls have other numbers, so they are refused outright. */
static void start_filter(struct filter *filter)
{
    filter->length = 0;
    unless_equal_skip(filter, offsetof(struct seccomp_data, arch), ARCHITECTURE, 1);
    emit(filter, BPF_JMP | BPF_JA, 1, 0);
    emit(filter, BPF_RET | BPF_K, REFUSE, 0);
    for (size_t i = 0; i < COUNT_OF(signal_calls); i++)
        add_rule(filter, signal_calls[i], &(struct condition){0, (uint32_t)getpid()}, 1, ALLOW);
}

static void allow_harmless_calls(struct filter *filter)
{
    add_rules(filter, harmless_calls, COUNT_OF(harmless_calls), ALLOW);
    for (size_t i = 0; i < COUNT_OF(harmless_advice); i++)
        add_rule(filter, SYS_madvise, &(struct condition){2, harmless_advice[i]}, 1, ALLOW);
}

/* Without SPEC_ALLOW, older kernels slow a filtered process down, and speed is what we measure. */
static bool install(struct filter *filter, uint32_t default_verdict)
{
    emit(filter, BPF_RET | BPF_K, default_verdict, 0);
    struct sock_fprog program = {filter->length, filter->code};
    return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program) == 0;
}

bool confine(enum confinement confinement)
{
    struct filter filter;
    start_filter(&filter);
    if (confinement == CONFINE_FULLY) {
        allow_harmless_calls(&filter);
        return install(&filter, REFUSE);
    }
    add_rules(&filter, signal_calls, COUNT_OF(signal_calls), REFUSE);
    add_rules(&filter, process_calls, COUNT_OF(process_calls), REFUSE);
    return install(&filter, ALLOW);
}

/*
 * The filter must let this one exec through, and no later one. So it asks for a password, in the
 * three arguments that execve ignores; the exec wipes the only copy that the process can read.
 */
void confine_and_exec(const char *program)
{
    uint32_t password[3];
    if (getrandom(password, sizeof password, 0) != sizeof password)
        return;
    struct condition conditions[] = {{3, password[0]}, {4, password[1]}, {5, password[2]}};
    const char *arguments[] = {"worker", NULL}, *environment[] = {NULL};

    struct filter filter;
    start_filter(&filter);
    allow_harmless_calls(&filter);
    add_rule(&filter, SYS_execve, conditions, COUNT_OF(conditions), ALLOW);
    if (install(&filter, REFUSE))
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
