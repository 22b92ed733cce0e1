/*
 * The instrumented build: the same file, compiled so that every load, store, call and basic block
 * calls a function of inspect/hooks.c. It borrows ThreadSanitizer's calls, without its runtime.
 */
#ifndef BUILD_INSTRUMENT_H
#define BUILD_INSTRUMENT_H

#include <stdbool.h>

#include "base/tool.h"
#include "build/object.h"
#include "build/recipe.h"

/* Adds the compiler's flags. */
void add_instrumentation(struct command *compiler, const struct recipe *recipe);

/* Adds the objcopy options that send memcpy and its kin through the hooks. */
void add_hooked_calls(struct command *objcopy);
bool is_hooked(const char *function);

/* False if the object wants a hook that we lack, as for atomic operations. */
bool has_known_hooks(const struct object *object);

#endif
