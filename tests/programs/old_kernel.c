/*
 * old_kernel SYSTEM COMMAND...: runs the command with its system calls answered as that system
 * would answer them. The numbers are x86-64's, where calls are numbered in the order of their
 * birth.
 */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/seccomp.h"
#include "util/util.h"

enum { CLONE3 = 435, FIRST_UNUSED_CALL = 512 };
enum { ADVICE_OF_4_14 = 19, ADVICE_OF_5_4 = 21, FIRST_UNUSED_ADVICE = 32 };

static const struct system {
    const char *name;
    uint32_t newest_call;   /* 0 if it has them all */
    uint32_t newest_advice; /* for madvise; likewise */
    uint32_t unknown_seccomp_flags;
    int error;           /* for the calls that are too new, and for those below */
    uint32_t refused[6]; /* up to the first 0 */
} systems[] = {
    {"4.14", 332, ADVICE_OF_4_14, ~7U, ENOSYS, {0}},
    {"5.4", 435, ADVICE_OF_5_4, ~15U, ENOSYS, {0}},
    {"5.10", 440, ADVICE_OF_5_4, ~31U, ENOSYS, {0}},
    {"docker", 0, 0, 0, ENOSYS, {CLONE3, SYS_unshare, SYS_perf_event_open, SYS_personality}},
    {"docker19", 334, 0, 0, EPERM, {SYS_process_vm_readv, SYS_unshare, SYS_perf_event_open}},
    {"tsync-only", 0, 0, ~1U, ENOSYS, {0}},
    {"no-ptrace", 0, 0, 0, EPERM, {SYS_ptrace}},
    {"no-seccomp", 0, 0, 0, ENOSYS, {SYS_seccomp}},
};

static void refuse_calls(struct filter *filter, const struct system *system)
{
    uint32_t verdict = SECCOMP_RET_ERRNO | (uint32_t)system->error;
    for (const uint32_t *call = system->refused; *call; call++)
        filter_add(filter, call, 1, verdict);
    for (uint32_t call = system->newest_call + 1; call > 1 && call < FIRST_UNUSED_CALL; call++)
        filter_add(filter, &call, 1, verdict);
}

static void refuse_arguments(struct filter *filter, const struct system *system)
{
    const uint32_t verdict = SECCOMP_RET_ERRNO | EINVAL;
    struct condition known_flags = {.argument = 1, .ignored = ~system->unknown_seccomp_flags};
    filter_add_if(filter, SYS_seccomp, &known_flags, 1, SECCOMP_RET_ALLOW);
    filter_add(filter, &(uint32_t){SYS_seccomp}, 1, verdict);
    for (uint32_t advice = system->newest_advice + 1; advice > 1 && advice < FIRST_UNUSED_ADVICE;
         advice++)
        filter_add_if(filter, SYS_madvise, &(struct condition){.argument = 2, .value = advice}, 1,
                      verdict);
}

int main(int argc, char **argv)
{
    const struct system *system = systems, *end = systems + COUNT_OF(systems);
    if (argc < 3)
        fatal("usage: old_kernel SYSTEM COMMAND...");
    while (system < end && strcmp(system->name, argv[1]) != 0)
        system++;
    if (system == end)
        fatal("there is no system called %s", argv[1]);

    struct filter filter;
    filter_start(&filter);
    refuse_calls(&filter, system);
    refuse_arguments(&filter, system);
    if (!filter_install(&filter, SECCOMP_RET_ALLOW))
        fatal_errno("cannot install the filter");
    execvp(argv[2], argv + 2);
    fatal_errno("cannot run %s", argv[2]);
}
