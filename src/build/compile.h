/*
 * Runs the compiler on a submission.
 */
#ifndef BUILD_COMPILE_H
#define BUILD_COMPILE_H

#include "base/tool.h"
#include "build/recipe.h"

/* Must come first: lays out FOLDER/source, from where the file is compiled. */
void stage_source(const struct recipe *recipe);

/* The compiler with the lab's flags and the staged file. The caller adds what to do with it. */
struct command compiler_command(const struct recipe *recipe);

/* Starts making FOLDER/VARIANT.raw.o. */
struct running_tool start_compiling(const struct recipe *recipe, enum variant variant);

/* The compiler's messages with the file under its own name. Frees `messages`. */
char *unstage_messages(const struct recipe *recipe, char *messages);

/* Whether the file ever looks at MM_FIT. */
bool offers_fit(const struct recipe *recipe);

#endif
