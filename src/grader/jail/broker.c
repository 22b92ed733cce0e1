#include "grader/jail/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "grader/jail/calls.h"
#include "util/util.h"

static bool read_name(pid_t pid, uint64_t address, char name[PATH_MAX])
{
    char *path = must_format("/proc/%ld/mem", (long)pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (memory < 0)
        return false;
    ssize_t length = pread(memory, name, PATH_MAX, (off_t)address);
    close(memory);
    return length > 0 && memchr(name, '\0', (size_t)length);
}

bool broker_can_read_names(void)
{
    char name[PATH_MAX];
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        fatal_errno("cannot start a process");
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, (long)SIGKILL) == 0 && getppid() == parent)
            pause();
        _exit(STATUS_FAULT);
    }
    bool readable = read_name(child, (uintptr_t) "any text", name);
    if (kill(child, SIGKILL) != 0 || waitpid(child, NULL, 0) < 0)
        fatal_errno("cannot stop a process");
    return readable;
}

static enum path_access access_needed(const struct file_call *call, const struct seccomp_data *data)
{
    bool writes =
        call->flags != NO_ARGUMENT && (data->args[call->flags] & (O_ACCMODE | O_CREAT | O_TRUNC));
    return writes ? ACCESS_WRITE : call->needs;
}

/* Nothing in the jail can change its working folder, so that is the same as ours. */
static bool permits_file(const struct policy *policy, const struct file_call *call,
                         const struct seccomp_notif *request)
{
    char name[PATH_MAX];
    if (!read_name((pid_t)request->pid, request->data.args[call->path], name))
        return false;
    /* That is how fstat is made, and how a program finds its own libraries. */
    if (call->needs == ACCESS_LOOK && (!*name || strcmp(name, "/proc/self/exe") == 0))
        return true;

    int folder = call->folder == NO_ARGUMENT ? AT_FDCWD : (int)request->data.args[call->folder];
    char *path = *name == '/' || folder == AT_FDCWD
                     ? must_copy(name)
                     : must_format("/proc/%u/fd/%d/%s", request->pid, folder, name);
    bool permitted = policy_access(policy, path) >= access_needed(call, &request->data);
    free(path);
    return permitted;
}

static bool permits(const struct policy *policy, const struct seccomp_notif *request)
{
    for (size_t i = 0; i < file_call_count; i++)
        if (file_calls[i].number == (uint32_t)request->data.nr &&
            !permits_file(policy, &file_calls[i], request))
            return false;
    return true;
}

/* ENOENT, from either request, means that the caller has died meanwhile. */
void broker_answer(int listener, const struct policy *policy)
{
    struct seccomp_notif request = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) {
        if (errno != ENOENT && errno != EINTR)
            fatal_errno("cannot receive a system call");
        return;
    }
    struct seccomp_notif_resp verdict = {.id = request.id};
    if (permits(policy, &request))
        verdict.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        verdict.error = -ENOENT;
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &verdict) != 0 && errno != ENOENT)
        fatal_errno("cannot answer a system call, which takes Linux 5.5");
}
