/*
 * Makes the instrumented build, and fits both builds to link with the driver.
 */
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"
#include "util/util.h"

static bool is_clang(const struct build_options *options)
{
    struct command command = {0};
    char *version;
    command_add_words(&command, options->cc);
    command_add(&command, "--version");
    tool_run(&command, &version);
    bool found = strstr(version, "clang") != NULL;
    free(version);
    return found;
}

void add_instrumentation(struct command *compiler, const struct build_options *options)
{
    bool clang = is_clang(options);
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
    /* gcc would expand some calls of memcpy out of the hooks' sight. clang leaves them calls. */
    if (!clang)
        command_add_words(compiler, "-fno-builtin");
    /* So that every caller stays on the stack. */
    command_add_words(compiler, "-fno-optimize-sibling-calls");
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
    for (size_t i = 0; i < object->table.symbol_count; i++)
        if (starts_with(object->table.symbols[i].name, "__tsan_atomic"))
            return false;
    return true;
}

/*
 * Gathers each kind of section under a name that starts with the build's, so that the final link
 * marks its ends as __start_NAME and __stop_NAME. Constructors become a plain table. Code starts
 * on a boundary of its own, so that its speed does not depend on what is linked before it.
 * .interp goes, or the kernel would load whatever file it names.
 */
static const char script_format[] =
    "SECTIONS {\n"
    "  %1$s_code 0 : ALIGN(4096) { *(.text .text.*) }\n"
    "  %1$s_data 0 : ALIGN(64) { *(.data .data.*) }\n"
    "  %1$s_zeroed 0 : ALIGN(64) { *(.bss .bss.*) }\n"
    "  %1$s_constructors 0 : {\n"
    "    *(.preinit_array*) *(SORT(.init_array.*)) *(.init_array) *(.ctors*)\n"
    "  }\n"
    "  /DISCARD/ : { *(.init .fini .fini_array* .dtors* .interp submission_info) }\n"
    "}\n";

static const char *const interface[] = {
    "mm_init", "mm_malloc", "mm_free", "mm_realloc", "mm_calloc", "mm_checkheap",
};

static bool gather_sections(const struct build_options *options, const char *name, char **messages)
{
    char *path = must_format("%s/%s.ld", options->folder, name);
    char *script = must_format(script_format, name);
    if (!write_file(path, script, strlen(script)))
        fatal_errno("cannot write %s", path);

    struct command command = {0};
    command_add_words(&command, options->cc);
    command_add_words(&command, "-r -nostdlib -Wl,--build-id=none -T");
    command_add(&command, "%s", path);
    command_add(&command, "%s/%s.raw.o", options->folder, name);
    command_add(&command, "-o%s/%s.o", options->folder, name);
    free(script);
    free(path);
    return tool_run(&command, messages);
}

static void add_exports(struct command *objcopy, enum build_kind build)
{
    const char *suffix = build_rows[build].suffix;
    for (size_t i = 0; i < COUNT_OF(interface); i++) {
        if (*suffix)
            command_add(objcopy, "--redefine-sym=%s=%s%s", interface[i], interface[i], suffix);
        command_add(objcopy, "--keep-global-symbol=%s%s", interface[i], suffix);
    }
}

bool isolate(const struct build_options *options, enum build_kind build, char **messages)
{
    if (!gather_sections(options, build_rows[build].name, messages))
        return false;
    free(*messages);

    struct command command = {0};
    command_add_words(&command, options->objcopy);
    add_exports(&command, build);
    if (build != BUILD_PLAIN) {
        add_hooked_calls(&command);
    } else {
        command_add(&command, "--add-section=submission_info=%s/info", options->folder);
        command_add(&command, "--set-section-flags=submission_info=alloc,load,readonly,data");
    }
    command_add(&command, "%s/%s.o", options->folder, build_rows[build].name);
    return tool_run(&command, messages);
}
