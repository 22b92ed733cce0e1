/*
 * What the recorder's files share, and the recorded program must not see.
 */
#ifndef MMTRACE_RECORDER_RECORDER_H
#define MMTRACE_RECORDER_RECORDER_H

#include <limits.h>

/* A copy, since the program may change its environment. Empty when not recording. */
extern char log_folder[PATH_MAX] __attribute__((visibility("hidden")));

#endif
