/*
 * mmtrace, the trace author's tool: finds the command and runs it.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "mmtrace/mmtrace.h"
#include "util/util.h"

/*
 * What mmtrace's commands share.
 */

int next_option(int argc, char **argv, const struct syntax *syntax)
{
    int option = getopt_long(argc, argv, syntax->letters, syntax->options, NULL);
    if (option == 'h') {
        syntax->print_help();
        finish_output();
        exit(STATUS_PASSED);
    }
    const char *word = argv[optind - 1];
    if (option == ':')
        fatal("%s needs a value; try: mmtrace %s --help", word, argv[0]);
    if (option == '?' && starts_with(word, "--"))
        fatal("unknown option %s; try: mmtrace %s --help", word, argv[0]);
    if (option == '?')
        fatal("unknown option -%c; try: mmtrace %s --help", optopt, argv[0]);
    return option;
}

const char *only_operand(int argc, char **argv, const char *what)
{
    if (argc - optind != 1)
        fatal("%s takes one %s, not %d; try: mmtrace %s --help", argv[0], what, argc - optind,
              argv[0]);
    return argv[optind];
}

uint64_t number_option(const char *name, uint64_t least, uint64_t most)
{
    uint64_t number;
    if (!parse_count(optarg, &number) || number < least || number > most)
        fatal("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", name, least,
              most, optarg);
    return number;
}

enum weight weight_option(void)
{
    return (enum weight)number_option("--weight", WEIGHT_NONE, WEIGHT_SPEED);
}

char *command_line(const char *start, int count, char **words)
{
    char *line = must_copy(start);
    for (int i = 0; i < count; i++) {
        char *word = shell_word(words[i]);
        append(&line, " %s", word);
        free(word);
    }
    return line;
}

void protect_input(const char *input, const char *output)
{
    struct stat in, out;
    if (output && stat(input, &in) == 0 && stat(output, &out) == 0 && S_ISREG(in.st_mode) &&
        in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        fatal("%s is the input; name another file for the output", output);
}

void deliver(const char *output, struct trace *trace, enum dialect dialect, const char *comment)
{
    if (!output || strcmp(output, "-") == 0)
        trace_write(stdout, trace, dialect, comment);
    else if (!trace_save(output, trace, dialect, comment))
        fatal_errno("cannot write %s", output);
    trace_free(trace);
}

static const struct subcommand {
    const char *name;
    void (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"record", record_command, "run a program, and write its allocations as a trace"},
    {"gen", gen_command, "generate a synthetic trace, or a variant of any trace"},
    {"stats", stats_command, "describe a trace: requests, peaks, sizes and lifetimes"},
    {"import", import_command, "turn a log from glibc's mtrace or from valgrind into a trace"},
    {"fix", fix_command, "rewrite a trace so that an edition's own driver reads it"},
    {"suite", suite_command, "copy the traces that a course lists into one folder"},
};

static void print_commands(FILE *out)
{
    fputs("Usage: mmtrace COMMAND [ARGUMENT...]\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nFor a command's options and examples: mmtrace COMMAND --help\n", out);
}

static const struct subcommand *find_command(const char *name)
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
    else if (strcmp(argv[1], "--version") == 0)
        puts("mmtrace " LAB_VERSION);
    else
        find_command(argv[1])->run(argc - 1, argv + 1);
    finish_output();
    return STATUS_PASSED;
}
