/*
 * The table of what the driver does differently for each of the three years.
 */
#include "editions/edition.h"

#include <stdlib.h>
#include <string.h>

#include "util/util.h"

#define STRICT_WARNINGS "-Wall -Wextra -Wno-unused-function -Wno-unused-parameter"

const struct edition editions[EDITION_COUNT] = {
    {
        .year = 2015,
        .warnings = STRICT_WARNINGS,
        .own_options = "v:",
        .forbids_warnings = true,
        .has_checker = true,
        .has_calloc = true,
        .has_corner_cases = true,
        .frees_scalars = true,
        .accepts_2002_files = true,
    },
    {
        .year = 2017,
        .warnings = STRICT_WARNINGS,
        .own_options = "v:CT",
        .forbids_warnings = true,
        .has_checker = true,
        .has_calloc = true,
        .has_corner_cases = true,
    },
    {
        .year = 2002,
        .warnings = "-Wall",
        .own_options = "vga",
        .has_classic_index = true,
        .frees_scalars = true,
        .has_narrow_pointers = true,
    },
};

const struct edition *edition_of(int year)
{
    for (int i = 0; i < EDITION_COUNT; i++)
        if (editions[i].year == year)
            return &editions[i];
    fatal("there is no %d edition", year);
}

char *suggest_make(const char *settings, const char *source)
{
    char *advice = must_format("try: make %s", settings), *file = shell_word(source);
    if (strcmp(source, "mm.c") != 0)
        append(&advice, " MM=%s", file);
    free(file);
    return advice;
}
