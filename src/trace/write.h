/*
 * Writes a trace as a .rep file, with its ids as they are.
 */
#ifndef TRACE_WRITE_H
#define TRACE_WRITE_H

#include <stdio.h>

#include "trace/trace.h"

/* Which header the file gets. Only the last two can hold a weight. */
enum dialect { DIALECT_HEADERLESS, DIALECT_2002, DIALECT_2015, DIALECT_2017 };

/* `comment`, unless NULL, goes first, on # lines. The caller checks the stream for errors. */
void trace_write(FILE *out, const struct trace *trace, enum dialect dialect, const char *comment);

/* The same to a file, which is replaced whole or not at all. False leaves the cause in errno. */
bool trace_save(const char *path, const struct trace *trace, enum dialect dialect,
                const char *comment);

#endif
