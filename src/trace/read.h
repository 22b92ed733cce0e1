/*
 * The one reader of .rep files, for every edition's dialect. docs/traces.md has the format.
 */
#ifndef TRACE_READ_H
#define TRACE_READ_H

#include <stdio.h>

#include "trace/trace.h"

/* Each is NULL, or text that names the file, the line and the cause. The caller frees them. */
struct read_messages {
    char *error;
    char *warnings; /* one a line, with no line break after the last */
};

/* False, with an error and nothing in `trace` to free, if the file is not a valid trace. */
bool trace_read(const char *path, struct trace *trace, struct read_messages *messages);

/* The same for a program's own use: prints any warnings, and an error is fatal. */
struct trace trace_load(const char *path);

/* Whether the number of requests in a header is believed. The functions above obey it. */
enum header_count { OBEY_COUNT, IGNORE_COUNT };

struct trace trace_load_as(const char *path, enum header_count header_count);

/* As trace_read, from an open stream that messages call `path`. */
bool trace_read_stream(FILE *in, const char *path, enum header_count header_count,
                       struct trace *trace, struct read_messages *messages);

/* Prints and frees the warnings. An error is fatal. */
void heed_messages(struct read_messages *messages);

#endif
