/*
 * What one line of an allocation log says. Both tools may spread a call over two lines.
 */
#ifndef MMTRACE_LOG_LINE_H
#define MMTRACE_LOG_LINE_H

#include <stdbool.h>

#include "mmtrace/call.h"

enum log_line {
    LINE_OTHER,   /* not about allocation: a banner, a report, the program's own output */
    LINE_CALL,    /* a whole call */
    LINE_OPENING, /* a call whose result is yet to come */
    LINE_RESULT,  /* the new address for that call, and with mtrace its size too */
    LINE_DAMAGED,
};

/* Each fills in the parts of `call` that the line gives, and leaves the others. */
enum log_line parse_mtrace_line(const char *line, struct call *call);
enum log_line parse_valgrind_message(const char *message, struct call *call);

/* What follows "--PID--" in `line`, or NULL if that is not there. */
const char *find_valgrind_message(const char *line, uint64_t *pid);

#endif
