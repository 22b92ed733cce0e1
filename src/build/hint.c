#include "build/hint.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "build/compile.h"

static bool compiles(const struct recipe *recipe)
{
    struct command command = compiler_command(recipe);
    command_add(&command, "-fsyntax-only");
    return tool_run(&command, NULL);
}

static char *describe(const struct recipe *given, const struct recipe *working)
{
    char *hint = NULL, *file = shell_word(given->source);
    bool other_compiler = working->cc != given->cc;

    if (working->edition != given->edition)
        append(&hint, "This file compiles under the %d edition. If that is your lab",
               working->edition->year);
    else
        append(&hint, "This file compiles with clang, so");
    append(&hint, "%s try: make EDITION=%d%s", working->edition != given->edition ? "," : "",
           working->edition->year, other_compiler ? " CC=clang" : "");
    if (strcmp(given->source, "mm.c") != 0)
        append(&hint, " MM=%s", file);
    free(file);
    return hint;
}

static char *try_editions(const struct recipe *given, const char *cc)
{
    struct recipe other = *given;
    other.cc = cc;
    if (cc != given->cc && compiles(&other))
        return describe(given, &other);
    for (int i = 0; i < EDITION_COUNT; i++) {
        other.edition = &editions[i];
        if (other.edition != given->edition && compiles(&other))
            return describe(given, &other);
    }
    return NULL;
}

char *find_build_hint(const struct recipe *recipe)
{
    /* If its syntax is fine as it is, then the trouble lies elsewhere. */
    if (compiles(recipe))
        return NULL;
    char *hint = try_editions(recipe, recipe->cc);
    if (!hint && !strstr(recipe->cc, "clang") && tool_exists("clang"))
        hint = try_editions(recipe, "clang");
    return hint;
}
