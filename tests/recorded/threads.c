/*
 * A program to record: threads that free one another's blocks, while the first thread forks.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 5000, FORKS = 20 };

static void *trade_blocks(void *shared)
{
    for (int i = 0; i < ROUNDS; i++) {
        void *theirs = __atomic_exchange_n((void **)shared, malloc(1001), __ATOMIC_ACQ_REL);
        if (theirs)
            free(realloc(theirs, 2002)); /* NOLINT(clang-analyzer-unix.Malloc) */
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    void *shared = NULL;
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, trade_blocks, &shared) != 0)
            abort();
    for (int i = 0; i < FORKS; i++) {
        if (fork() == 0)
            _exit(malloc(3003) == NULL); /* NOLINT(clang-analyzer-unix.Malloc) */
        wait(NULL);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
