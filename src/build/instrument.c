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
    command_add_words(compiler, clang ? "-mllvm -enable-tail-merge=false -mllvm "
                                        "-sink-common-insts=false -mllvm -hoist-common-insts=false"
                                      : "-fno-crossjumping -fno-tree-tail-merge");
    /* addr2line loses inlined functions in clang's DWARF 5. */
    if (clang)
        command_add(compiler, "-gdwarf-4");
    /* clang's driver refuses the flag at 32 bits, for want of the runtime that we do not use. */
    if (clang)
        command_add_words(compiler, "-mllvm -tsan-instrument-read-before-write -Xclang");
    command_add_words(compiler, "-fsanitize=thread -fsanitize-coverage=trace-pc -w");
    /* Both builds should be of the same code. */
    command_add_words(compiler, "-U__SANITIZE_THREAD__");
    /* gcc would expand some calls of memcpy out of the hooks' sight. clang leaves them calls. */
    if (!clang)
        command_add_words(compiler, "-fno-builtin");
    /* So that memcpy keeps its name, and every caller stays on the stack. */
    command_add_words(compiler, "-U_FORTIFY_SOURCE -fno-optimize-sibling-calls");
}

static const char *const hooked_calls[] = {
    "memcpy",       "memmove",     "memset",      "bzero",      "mem_memcpy",   "mem_memset",
    "mm_memcpy",    "mm_memset",   "mem_read",    "mem_write",  "mem_sbrk",     "mm_sbrk",
    "mem_heap_lo",  "mm_heap_lo",  "mem_heap_hi", "mm_heap_hi", "mem_heapsize", "mm_heapsize",
    "mem_pagesize", "mm_pagesize", "exit",        "_exit",      "abort",        "__assert_fail",
};

void add_hooked_calls(struct command *objcopy)
{
    for (size_t i = 0; i < COUNT_OF(hooked_calls); i++)
        command_add(objcopy, "--redefine-sym=%s=hook_%s", hooked_calls[i], hooked_calls[i]);
}

bool is_hooked(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(hooked_calls); i++)
        if (strcmp(function, hooked_calls[i]) == 0)
            return true;
    return false;
}

bool has_known_hooks(const struct object *object)
{
    for (size_t i = 0; i < object->symbol_count; i++)
        if (starts_with(object->symbols[i].name, "__tsan_atomic"))
            return false;
    return true;
}
