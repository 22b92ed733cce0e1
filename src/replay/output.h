/*
 * What an allocator prints, capped. The start and the end are kept: the first lines show what it
 * was doing, and the last ones why it stopped.
 */
#ifndef REPLAY_OUTPUT_H
#define REPLAY_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>

enum { OUTPUT_KEPT = 1024 };

struct output {
    int fd; /* the pipe, which must not block; -1 once it has closed */
    uint64_t total;
    char head[OUTPUT_KEPT];
    char tail[OUTPUT_KEPT]; /* a ring */
};

/* Reads what is waiting, but no more than a pipe holds, since the writer may never stop. */
void output_read(struct output *output);

/* NULL if nothing was printed. The caller frees it. */
char *output_text(const struct output *output);

#endif
