/*
 * The table of what the driver does differently for each of the three years.
 */
#include "editions/edition.h"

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
    },
};

const struct edition *edition_of(int year)
{
    for (int i = 0; i < EDITION_COUNT; i++)
        if (editions[i].year == year)
            return &editions[i];
    fatal("there is no %d edition", year);
}
