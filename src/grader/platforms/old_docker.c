/*
 * old_docker COMMAND...: runs the command where Docker, before 20.10.10, answers the system calls
 * that it does not know with EPERM. A recent C library tries such calls first, and falls back on
 * older ones only after ENOSYS, so that there even make cannot start a program. Of two filters that
 * refuse a call, the later one chooses the error.
 *
 * grade.sh compiles this file alone, since it cannot use make, into a program that deletes itself.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

/* From Linux 5.1 on, a new call has the same number on every architecture. */
enum { FIRST_NEW_CALL = 424 };

int main(int argc, char **argv)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_NEW_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    if (argc > 1 && unlink(argv[0]) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program) == 0)
        execvp(argv[1], argv + 1);
    perror("grade.sh: cannot adapt to this container");
    return 2;
}
