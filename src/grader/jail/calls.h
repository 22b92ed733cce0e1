/*
 * The system calls that a toolchain needs. In the jail there are no others: no network, no signals
 * and no way out of the process group.
 */
#ifndef GRADE_JAIL_CALLS_H
#define GRADE_JAIL_CALLS_H

#include <stdint.h>

#include "grader/jail/policy.h"

enum { NO_ARGUMENT = -1 };

/* Which arguments of a call name a file. A call that names two has two of these. */
struct file_call {
    uint32_t number;
    enum path_access needs;
    int folder; /* the descriptor that a relative path starts from */
    int path;
    int flags; /* as for open(2), which may raise `needs` */
};

extern const struct file_call file_calls[];
extern const size_t file_call_count;

/* Each binds this thread and its children, and returns -1, with errno, if the kernel will not. */
int restrict_calls(void);

/* Makes the file calls wait for a verdict. Returns the descriptor on which to give them. */
int hold_file_calls(void);

#endif
