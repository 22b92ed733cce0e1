/*
 * mmtrace import: another tool's allocation log as a trace.
 */
#include <stdlib.h>
#include <string.h>

#include "mmtrace/mmtrace.h"
#include "util/util.h"

static void print_import_help(void)
{
    puts(
        "Usage: mmtrace import [-o FILE] LOG\n"
        "Turns a log from glibc's mtrace or from valgrind into a trace. It tells which by itself.\n"
        "LOG may be - for standard input.\n"
        "\n"
        "  -o, --output FILE  where to write the trace (default: standard output)\n"
        "\n"
        "Examples:\n"
        "  valgrind --trace-malloc=yes --log-file=ls.log ls\n"
        "  mmtrace import -o ls.rep ls.log\n"
        "\n"
        "  LD_PRELOAD=libc_malloc_debug.so.0 MALLOC_TRACE=my.log ./program-that-calls-mtrace\n"
        "  mmtrace import -o my.rep my.log");
}

static struct trace load_log(const char *path)
{
    FILE *in = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!in)
        fatal_errno("cannot open %s", path);
    struct trace trace;
    struct read_messages messages;
    log_read(in, path, &trace, &messages);
    fclose(in);
    heed_messages(&messages);
    return trace;
}

void import_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static const struct syntax syntax = {":ho:", options, print_import_help};
    const char *output = NULL;
    while (next_option(argc, argv, &syntax) != -1)
        output = optarg;
    const char *input = only_operand(argc, argv, "log");
    protect_input(input, output);

    struct trace trace = load_log(input);
    char *note = must_format("Imported from %s.", file_name(input));
    deliver(output, &trace, DIALECT_2015, note);
    free(note);
}
