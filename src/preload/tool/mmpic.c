/*
 * mmpic: compiles one mm.c as mmbuild does, but as position-independent code, into FOLDER/mm.o.
 * So a file that builds for the driver builds for libmm.so, with the same headers and dialect.
 * FIT and DEBUG may be empty.
 */
#include <stdlib.h>

#include "base/text.h"
#include "build/compile.h"
#include "build/hint.h"

enum argument { SOURCE = 1, FOLDER, HOME, CC, EDITION, ALIGNMENT, FIT, DEBUG, ARGUMENT_COUNT };

static bool compile(const struct recipe *recipe)
{
    struct command command = compiler_command(recipe);
    char *messages;

    command_add_words(&command, "-fPIC -fvisibility=hidden -c");
    command_add(&command, "-o%s/mm.o", recipe->folder);
    bool compiled = tool_run(&command, &messages);
    messages = unstage_messages(recipe, messages);
    print_lines(stderr, "", messages);
    free(messages);
    return compiled;
}

int main(int argc, char **argv)
{
    if (argc != ARGUMENT_COUNT)
        fatal("usage: mmpic SOURCE FOLDER HOME CC EDITION ALIGNMENT FIT DEBUG");
    struct recipe recipe = {
        .source = argv[SOURCE],
        .folder = argv[FOLDER],
        .home = argv[HOME],
        .cc = argv[CC],
        .edition = edition_of((int)strtol(argv[EDITION], NULL, 10)),
        .alignment = argv[ALIGNMENT],
        .fit = *argv[FIT] ? argv[FIT] : NULL,
        .debug = *argv[DEBUG] != '\0',
    };

    stage_source(&recipe);
    if (recipe.fit && !offers_fit(&recipe)) {
        warning("%s offers no choice of placement, so leave out FIT=%s", recipe.source, recipe.fit);
        return STATUS_FAILED;
    }
    if (compile(&recipe))
        return STATUS_PASSED;

    char *hint = find_build_hint(&recipe);
    if (hint)
        fprintf(stderr, "\n%s libmm.so\n\n", hint);
    free(hint);
    return STATUS_FAILED;
}
