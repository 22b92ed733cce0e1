/*
 * Reads a text file a line at a time, in constant memory, however its lines end. It refuses what
 * is not text, and keeps the first complaint about the file, with the line that it concerns.
 */
#ifndef TRACE_LINES_H
#define TRACE_LINES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/common.h"

#define MAX_LINE_BYTES 65536
#define MAX_LINES 1000000000

struct lines {
    FILE *in;
    const char *path;
    uint32_t number; /* of the last line given out */
    char *error;     /* NULL, or "path:line: cause", which the caller frees */

    char *buffer;
    char *next, *end;  /* the bytes not yet given out; a '\0' follows them */
    bool after_return; /* the last line ended with '\r', so a '\n' here belongs to it */
};

struct lines lines_start(FILE *in, const char *path);
void lines_finish(struct lines *lines);

/* The next line without its ending, valid until the next call. NULL at the end or on an error. */
char *next_line(struct lines *lines);

/* Sets the error, unless there is one, for the last line given out. Returns false. */
bool reject_line(struct lines *lines, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
