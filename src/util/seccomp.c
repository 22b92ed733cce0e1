/*
 * Assembles and installs seccomp filters.
 */
#include "util/seccomp.h"

#include <errno.h>
#include <linux/audit.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/util.h"

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__i386__)
#define ARCHITECTURE AUDIT_ARCH_I386
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define ARCHITECTURE 0 /* unknown, so no filter can be installed */
#endif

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

enum { TEST_LENGTH = 3 };

static void unless_equal_skip(struct filter *filter, size_t field, struct condition wanted,
                              size_t skip)
{
    emit(filter, BPF_LD | BPF_W | BPF_ABS, (uint32_t)field, 0);
    emit(filter, BPF_ALU | BPF_AND | BPF_K, ~wanted.ignored, 0);
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, wanted.value, skip);
}

/*
 * Linux tries a new filter on every call's number, to cache the verdicts, and that costs more than
 * a short-lived process saves. It gives up at the first load of an argument.
 */
void filter_start(struct filter *filter)
{
    filter->length = 0;
    emit(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args), 0);
    unless_equal_skip(filter, offsetof(struct seccomp_data, arch),
                      (struct condition){.value = ARCHITECTURE}, 1);
    emit(filter, BPF_JMP | BPF_JA, 1, 0);
    emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM, 0);
}

void filter_add_if(struct filter *filter, uint32_t call, const struct condition *conditions,
                   size_t count, uint32_t verdict)
{
    unless_equal_skip(filter, offsetof(struct seccomp_data, nr), (struct condition){.value = call},
                      TEST_LENGTH * count + 1);
    for (size_t i = 0; i < count; i++) {
        size_t field = offsetof(struct seccomp_data, args) + 8 * (size_t)conditions[i].argument;
        unless_equal_skip(filter, field, conditions[i], TEST_LENGTH * (count - 1 - i) + 1);
    }
    emit(filter, BPF_RET | BPF_K, verdict, 0);
}

/* One instruction a call: the time that installing a filter takes grows with its length. */
void filter_add(struct filter *filter, const uint32_t *calls, size_t count, uint32_t verdict)
{
    if (count > UINT8_MAX)
        fatal("too many calls for one rule of a seccomp filter");
    emit(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0);
    for (size_t i = 0; i < count; i++) {
        emit(filter, BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0);
        filter->code[filter->length - 1].jt = (uint8_t)(count - i);
    }
    emit(filter, BPF_JMP | BPF_JA, 1, 0);
    emit(filter, BPF_RET | BPF_K, verdict, 0);
}

/*
 * Without SPEC_ALLOW, older kernels slow a filtered process down, and speed is what we measure.
 * Those that reject the flag, as gVisor does, don't.
 */
bool filter_install(struct filter *filter, uint32_t default_verdict)
{
    enum { SPEC_ALLOW = 1 << 2 }; /* SECCOMP_FILTER_FLAG_SPEC_ALLOW, which older headers lack */
    if (ARCHITECTURE == 0) {
        errno = ENOSYS;
        return false;
    }
    emit(filter, BPF_RET | BPF_K, default_verdict, 0);
    struct sock_fprog program = {filter->length, filter->code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0)
        return false;
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SPEC_ALLOW, &program) == 0 ||
           (errno == EINVAL && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
}
