/*
 * mmpic: compiles one mm.c as mmbuild does, but as position-independent code, into FOLDER/mm.o.
 * So a file that builds for the driver builds for libmm.so, with the same headers and dialect.
 * FIT and DEBUG may be empty.
 */
#include <stdlib.h>

#include "compile/compile.h"
#include "util/util.h"

enum argument { SOURCE = 1, FOLDER, HOME, CC, EDITION, ALIGNMENT, FIT, DEBUG, ARGUMENT_COUNT };

static bool compile(const struct build_options *options)
{
    struct command command = compiler_command(options);
    char *messages;

    command_add_words(&command, "-fPIC -fvisibility=hidden -c");
    command_add(&command, "-o%s/mm.o", options->folder);
    bool compiled = tool_run(&command, &messages);
    messages = unstage_messages(options, messages);
    print_lines(stderr, "", messages);
    free(messages);
    return compiled;
}

int main(int argc, char **argv)
{
    if (argc != ARGUMENT_COUNT)
        fatal("usage: mmpic SOURCE FOLDER HOME CC EDITION ALIGNMENT FIT DEBUG");
    struct build_options options = {
        .source = argv[SOURCE],
        .folder = argv[FOLDER],
        .home = argv[HOME],
        .course = "",
        .cc = argv[CC],
        .edition = edition_of((int)strtol(argv[EDITION], NULL, 10)),
        .alignment = argv[ALIGNMENT],
        .fit = *argv[FIT] ? argv[FIT] : NULL,
        .debug = *argv[DEBUG] != '\0',
    };

    stage_source(&options);
    if (options.fit && !offers_fit(&options)) {
        warning("%s offers no choice of placement, so leave out FIT=%s", options.source,
                options.fit);
        return STATUS_FAILED;
    }
    if (compile(&options))
        return STATUS_PASSED;

    char *hint = find_build_hint(&options);
    if (hint)
        fprintf(stderr, "\n%s libmm.so\n\n", hint);
    free(hint);
    return STATUS_FAILED;
}
