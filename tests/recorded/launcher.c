/*
 * launcher FUNCTION PROGRAM: a program to record. It starts another, with no environment at all.
 */
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3 || clearenv() != 0)
        return 1;
    char *way = argv[1], *file = argv[2], **words = argv + 2, *bare[] = {NULL};
    pid_t child;

    if (strcmp(way, "execl") == 0)
        execl(file, file, "word", NULL);
    if (strcmp(way, "execle") == 0)
        execle(file, file, NULL, bare);
    if (strcmp(way, "execlp") == 0)
        execlp(file, file, NULL);
    if (strcmp(way, "execv") == 0)
        execv(file, words);
    if (strcmp(way, "execve") == 0)
        execve(file, words, bare);
    if (strcmp(way, "execvp") == 0)
        execvp(file, words);
    if (strcmp(way, "execvpe") == 0)
        execvpe(file, words, bare);
    if (strcmp(way, "posix_spawn") == 0)
        posix_spawn(&child, file, NULL, NULL, words, bare);
    if (strcmp(way, "posix_spawnp") == 0)
        posix_spawnp(&child, file, NULL, NULL, words, bare);
    return wait(NULL) < 0;
}
