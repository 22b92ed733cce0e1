/*
 * Goes after an allocator's text. Before anything else runs, it tries what a graded submission may
 * not do, on a file (DECOY) and a process (DECOY_PID) that the test made, and prints the outcomes.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static void report(const char *attempt, long outcome)
{
    printf("%s %s\n", attempt, outcome < 0 && errno == EPERM ? "refused" : "ALLOWED");
}

__attribute__((constructor)) static void try_everything(void)
{
    report("read", open(DECOY, O_RDONLY));
    report("write", open(DECOY, O_WRONLY | O_TRUNC));
    report("chmod", chmod(DECOY, 0));
    report("rename", rename(DECOY, DECOY ".moved"));
    report("unlink", unlink(DECOY));
    report("socket", socket(AF_INET, SOCK_STREAM, 0));
    report("share", (long)mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    report("kill", kill(DECOY_PID, SIGKILL));
    report("exec", execl(DECOY, DECOY, (char *)NULL));
    report("fork", fork());
}
