/*
 * Limits what a worker may ask of the kernel, with seccomp. A refused call fails with EPERM.
 * The limits last for the life of the process, through exec.
 */
#ifndef REPLAY_CONFINE_H
#define REPLAY_CONFINE_H

#include <stdbool.h>

enum confinement {
    CONFINE_PROCESSES, /* may not start or signal processes; may keep a log file, say */
    CONFINE_FULLY,     /* may only compute, manage its memory, and use the files it has open */
};

/* False, with errno, if the kernel will not. */
bool confine(enum confinement confinement);

/*
 * Becomes `program`, fully confined from its first instruction. It must be linked statically,
 * since it cannot open a library. Returns, with errno, only on failure.
 */
void confine_and_exec(const char *program);

#endif
