/*
 * mmtrace's commands, and what they share: reading options and writing the result.
 */
#ifndef MMTRACE_COMMAND_H
#define MMTRACE_COMMAND_H

#include <getopt.h>

#include "trace/write.h"

/* argv[0] is the command's name. Each returns only if it succeeded. */
void record_command(int argc, char **argv);
void gen_command(int argc, char **argv);
void stats_command(int argc, char **argv);
void import_command(int argc, char **argv);
void fix_command(int argc, char **argv);

struct syntax {
    const char *letters; /* for getopt_long, with ':' first, and 'h' */
    const struct option *options;
    void (*print_help)(void);
};

/* As getopt_long, but it answers --help and refuses bad options itself. */
int next_option(int argc, char **argv, const struct syntax *syntax);

/* The one argument that is left after the options. `what` names it for a message. */
const char *only_operand(int argc, char **argv, const char *what);

/* The current option's value. Anything else is fatal. */
uint64_t number_option(const char *name, uint64_t least, uint64_t most);
enum weight weight_option(void);

/* The words as one line for a shell, after `start`. The caller frees it. */
char *command_line(const char *start, int count, char **words);

/* Fatal if writing to `output`, which may be NULL, would replace `input`. */
void protect_input(const char *input, const char *output);

/* Writes `trace` to `output`, or to standard output if that is NULL or "-", and frees it. */
void deliver(const char *output, struct trace *trace, enum dialect dialect, const char *comment);

#endif
