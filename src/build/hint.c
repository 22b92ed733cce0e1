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
    int year = working->edition->year;
    char *settings = must_format("EDITION=%d%s", year, working->cc != given->cc ? " CC=clang" : "");
    char *advice = suggest_make(settings, given->source);
    char *hint =
        working->edition == given->edition
            ? must_format("This file compiles with clang, so %s", advice)
            : must_format("This file compiles under the %d edition. If that is your lab, %s", year,
                          advice);
    free(advice);
    free(settings);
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
