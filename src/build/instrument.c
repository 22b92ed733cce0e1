#include "build/instrument.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static bool is_clang(const struct recipe *recipe)
{
    struct command command = {0};
    char *version;
    command_add_words(&command, recipe->cc);
    command_add(&command, "--version");
    tool_run(&command, &version);
    bool found = strstr(version, "clang") != NULL;
    free(version);
    return found;
}

void add_instrumentation(struct command *compiler, const struct recipe *recipe)
{
    bool clang = is_clang(recipe);
    /* Code that several lines share, such as a call of exit, would be blamed on just one. */
    command_add_words(compiler, clang ? "-mllvm -enable-tail-merge=false"
                                      : "-fno-crossjumping -fno-tree-tail-merge");
    /* clang's driver refuses the flag at 32 bits, for want of the runtime that we do not use. */
    if (clang)
        command_add_words(compiler, "-mllvm -tsan-instrument-read-before-write -Xclang");
    command_add_words(compiler, "-fsanitize=thread -fsanitize-coverage=trace-pc -w");
    /* So that memcpy stays a call by that name, and every caller stays on the stack. */
    command_add_words(compiler, "-fno-builtin -U_FORTIFY_SOURCE -fno-optimize-sibling-calls");
}

void add_hooked_calls(struct command *objcopy)
{
    static const char *const names[] = {
        "memcpy",    "memmove",   "memset",   "bzero",         "mem_memcpy", "mem_memset",
        "mm_memcpy", "mm_memset", "mem_read", "mem_write",     "mem_sbrk",   "mm_sbrk",
        "exit",      "_exit",     "abort",    "__assert_fail",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        command_add(objcopy, "--redefine-sym=%s=hook_%s", names[i], names[i]);
}

bool has_known_hooks(const struct object *object)
{
    for (size_t i = 0; i < object->symbol_count; i++)
        if (starts_with(object->symbols[i].name, "__tsan_atomic"))
            return false;
    return true;
}
