/*
 * stopwatch RUNS COMMAND...: prints the command's median seconds and its largest process's MiB.
 * The command may report an allocator's failure, but any other failure is an error.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/util.h"

static double time_command(char **command)
{
    int64_t start = now_ns();
    pid_t child = fork();
    if (child == 0) {
        int nowhere = open("/dev/null", O_WRONLY);
        if (dup2(nowhere, STDOUT_FILENO) >= 0 && dup2(nowhere, STDERR_FILENO) >= 0)
            execvp(command[0], command);
        _exit(STATUS_FAULT);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        fatal_errno("cannot run %s", command[0]);
    if (!WIFEXITED(status) || WEXITSTATUS(status) > STATUS_FAILED)
        fatal("%s failed", command[0]);
    return seconds_of(now_ns() - start);
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    double seconds[99];
    uint64_t runs;
    if (argc < 3 || !parse_count(argv[1], &runs) || runs == 0 || runs > COUNT_OF(seconds))
        fatal("usage: stopwatch RUNS COMMAND...");
    for (uint64_t i = 0; i < runs; i++)
        seconds[i] = time_command(argv + 2);
    qsort(seconds, (size_t)runs, sizeof *seconds, by_value);

    struct rusage usage;
    if (getrusage(RUSAGE_CHILDREN, &usage) != 0)
        fatal_errno("cannot read the command's use of memory");
    printf("%.3f %ld\n", seconds[runs / 2], usage.ru_maxrss / 1024);
    return STATUS_PASSED;
}
