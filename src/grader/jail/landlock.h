/*
 * Enforces a policy with Landlock, on kernels that have it. It cannot hide a folder inside a
 * granted one, nor whether a file exists. See landlock(7).
 */
#ifndef GRADE_JAIL_LANDLOCK_H
#define GRADE_JAIL_LANDLOCK_H

#include "grader/jail/policy.h"

/* Binds this thread and its children. False, with errno, if the kernel will not. */
bool restrict_files(const struct policy *policy);

#endif
