/*
 * Runs another program, such as the compiler, and collects what it prints. No shell is involved,
 * so an argument may hold any text.
 */
#ifndef BASE_TOOL_H
#define BASE_TOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/common.h"

/* Start with: struct command command = {0}; Running it frees it. */
struct command {
    char **words;
    size_t count;
};

/* Adds one argument. */
void command_add(struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds each space-separated word of `words`, as for CC="ccache gcc". */
void command_add_words(struct command *command, const char *words);

struct running_tool {
    pid_t pid;
    int output;
};

/* Fatal if the program is missing, since that is never the fault of its input. */
struct running_tool tool_start(struct command *command);

/* Whether it exited with 0. Unless NULL, `output` gets all that it printed; the caller frees it. */
bool tool_finish(struct running_tool tool, char **output);

bool tool_run(struct command *command, char **output);

/* Whether `name` is a program on the PATH. */
bool tool_exists(const char *name);

#endif
