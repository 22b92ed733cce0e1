/*
 * Enforces a policy with seccomp alone: the kernel holds each call that names a file until we have
 * looked at the name. A file that is out of reach seems not to exist. See seccomp_unotify(2).
 *
 * The kernel reads the name again afterwards. Source text cannot change it in between, but code
 * that has taken over the compiler could; Landlock, where there is any, holds that too.
 */
#ifndef GRADE_JAIL_BROKER_H
#define GRADE_JAIL_BROKER_H

#include "grader/jail/policy.h"

/* Whether this system lets us read a name out of a child's memory. If not, errno says why. */
bool broker_can_read_names(void);

/* Gives the verdict on the call that is waiting at `listener`. */
void broker_answer(int listener, const struct policy *policy);

#endif
