/*
 * without FEATURE,... COMMAND...: runs the command as on a kernel that lacks those features, which
 * are landlock, namespaces, process_vm_readv, notifications (seccomp's) and seccomp.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/util.h"

static const struct feature {
    const char *name;
    uint32_t call;
    uint32_t
        flags; /* if not 0, the call is refused only with one of these as its second argument */
} features[] = {
    {"landlock", SYS_landlock_create_ruleset, 0},
    {"namespaces", SYS_unshare, 0},
    {"process_vm_readv", SYS_process_vm_readv, 0},
    {"notifications", SYS_seccomp, SECCOMP_FILTER_FLAG_NEW_LISTENER},
    {"seccomp", SYS_seccomp, 0},
};

static void take_away(const struct feature *feature)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, feature->call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, feature->flags, 0, feature->flags ? 1 : 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(code), code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program) != 0)
        fatal_errno("cannot take %s away", feature->name);
}

static const struct feature *feature_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (strcmp(features[i].name, name) == 0)
            return &features[i];
    fatal("there is no feature called %s", name);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        fatal("usage: without FEATURE,... COMMAND...");
    for (char *rest = argv[1], *name; (name = strsep(&rest, ","));)
        take_away(feature_named(name));
    execvp(argv[2], argv + 2);
    fatal_errno("cannot run %s", argv[2]);
}
