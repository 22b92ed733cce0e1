/*
 * How to build one submission, and where its parts go.
 */
#ifndef BUILD_RECIPE_H
#define BUILD_RECIPE_H

#include <stdbool.h>

#include "edition/edition.h"

struct recipe {
    const char *source;
    const char *folder; /* for everything made on the way */
    const char *home;   /* holds mm.h, memlib.h and config.h; an absolute path */
    const char *cc;     /* with any flags that choose the target */
    const char *objcopy;
    const char *objdump;
    const struct edition *edition;
    const char *alignment;
    const char *fit; /* or NULL */
    bool debug;
    char *const *link_arguments; /* ends with NULL */
};

/* The plain build is the one that is scored. The inspected one is instrumented. */
enum variant { VARIANT_PLAIN, VARIANT_INSPECTED };

static inline const char *variant_name(enum variant variant)
{
    return variant == VARIANT_PLAIN ? "plain" : "inspected";
}

#endif
