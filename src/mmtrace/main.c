/*
 * mmtrace, the trace author's tool: finds the command and runs it.
 */
#include <stdio.h>
#include <string.h>

#include "base/common.h"
#include "mmtrace/command.h"

static const struct command {
    const char *name;
    void (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"record", record_command, "run a program, and write its allocations as a trace"},
    {"gen", gen_command, "generate a synthetic trace, or a variant of any trace"},
    {"stats", stats_command, "describe a trace: requests, peaks, sizes and lifetimes"},
    {"import", import_command, "turn a log from glibc's mtrace or from valgrind into a trace"},
    {"fix", fix_command, "rewrite a trace so that an edition's own driver reads it"},
};

static void print_commands(FILE *out)
{
    fputs("Usage: mmtrace COMMAND [ARGUMENT...]\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nFor a command's options and examples: mmtrace COMMAND --help\n", out);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    fatal("unknown command \"%s\"; try: mmtrace --help", name);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_commands(stderr);
        return STATUS_FAULT;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        print_commands(stdout);
    else
        find_command(argv[1])->run(argc - 1, argv + 1);
    finish_output();
    return STATUS_PASSED;
}
