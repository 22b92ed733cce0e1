/*
 * Suggests how to build a file that did not: under another edition, or with another compiler.
 */
#ifndef BUILD_HINT_H
#define BUILD_HINT_H

#include "build/recipe.h"

/* One line, or NULL if nothing that was tried compiles it. The caller frees it. */
char *find_build_hint(const struct recipe *recipe);

#endif
