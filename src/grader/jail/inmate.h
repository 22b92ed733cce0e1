/*
 * Starts a program under every restriction of the jail's, in a process group of its own.
 */
#ifndef GRADE_JAIL_INMATE_H
#define GRADE_JAIL_INMATE_H

#include <sys/types.h>

#include "grader/jail/policy.h"

/* For each process. Two compilers run at once, and Gradescope has 768 MB in all. */
#define INMATE_MEMORY_MIB 300
#define INMATE_FILE_MIB 32

struct inmate {
    pid_t pid;    /* also names its process group */
    int listener; /* where its calls wait for the broker; -1 if Landlock alone holds it */
};

/* Fatal, with the reason, if this system cannot enforce the policy. */
struct inmate inmate_start(const struct policy *policy, char **command);

/* The CPU time that its group has used, with that of the processes which they have waited for. */
double inmate_cpu_seconds(struct inmate inmate);

#endif
