/*
 * A program to record. Its child closes every file, uses blocks that it inherited, and runs the
 * program named by the arguments. Then the parent is killed.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void *first = malloc(11), *second = malloc(12);
    if (fork() == 0 && argc > 1) {
        for (int file = 0; file < 1024; file++)
            close(file);
        free(first);
        free(realloc(second, 13)); /* NOLINT(clang-analyzer-unix.Malloc) */
        execv(argv[1], argv + 1);
        _exit(1);
    }
    wait(NULL);
    free(second);
    raise(SIGKILL);
    free(first);
    return 0;
}
