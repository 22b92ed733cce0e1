/*
 * Reads the allocation logs of other tools: glibc's mtrace, and valgrind --trace-malloc=yes.
 */
#ifndef MMTRACE_LOGS_H
#define MMTRACE_LOGS_H

#include "trace/read.h"

/* As trace_read_stream. Each line shows by its form which tool wrote it. */
bool log_read(FILE *in, const char *path, struct trace *trace, struct read_messages *messages);

#endif
