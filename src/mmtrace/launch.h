/*
 * Runs a program under the recorder.
 */
#ifndef MMTRACE_LAUNCH_H
#define MMTRACE_LAUNCH_H

/*
 * Waits for the program, and says so if it failed. Returns the folder that holds its processes'
 * logs (see call.h), which lasts until this program exits.
 */
const char *run_recorded(char **words);

#endif
