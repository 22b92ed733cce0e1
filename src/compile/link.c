/*
 * Makes each build of a submission fit to link with the driver, and links the program.
 */
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"

/*
 * Gathers each kind of section under a name that starts with the build's, so that the final link
 * marks its ends as __start_NAME and __stop_NAME. Sections are told apart by their flags, since a
 * file can give them any name. Constructors become a plain table. Code starts on a boundary of its
 * own, so that its speed does not depend on what is linked before it. .interp goes, or the kernel
 * would load whatever file it names. The last rule takes sections that do not ask to be loaded, but
 * that the final link would load for their names' sake.
 */
static const char driver_script[] =
    "FORCE_COMMON_ALLOCATION\n"
    "SECTIONS {\n"
    "  %1$s_constructors 0 : {\n"
    "    KEEP(*(.preinit_array)) KEEP(*(SORT(.init_array.*))) KEEP(*(.init_array .ctors))\n"
    "  }\n"
    "  /DISCARD/ : { *(.init .fini .fini_array .fini_array.* .dtors .interp submission_info) }\n"
    "  %1$s_zeroed 0 : ALIGN(64) { *(.bss) *(SORT_BY_ALIGNMENT(.bss.*)) *(COMMON) }\n"
    "  %1$s_data 0 : ALIGN(64) {\n"
    "    INPUT_SECTION_FLAGS(SHF_ALLOC & SHF_WRITE) *(SORT_BY_ALIGNMENT(*))\n"
    "  }\n"
    "  %1$s_code 0 : ALIGN(4096) {\n"
    "    %2$s INPUT_SECTION_FLAGS(SHF_ALLOC & SHF_EXECINSTR) *(*)\n"
    "  }\n"
    "  .eh_frame 0 : { KEEP(*(.eh_frame)) }\n"
    "  %1$s_constants 0 : { INPUT_SECTION_FLAGS(SHF_ALLOC) *(*) }\n"
    "  unloaded 0 : { *(.data* .got* .t* .ro* .dynamic *_code *_data *_zeroed *_constants) }\n"
    "}\n";

/* What an edition may lack comes last. */
static const char *const interface[] = {
    "mm_init", "mm_malloc", "mm_free", "mm_realloc", "mm_calloc", "mm_checkheap",
};
static const char *const return_types[] = {"mm_init_returns", "mm_checkheap_returns"};

static char *gathered_path(const struct build_options *options, enum build_kind build)
{
    return must_format("%s/%s.o", options->folder, build_rows[build].name);
}

struct object read_gathered(const struct build_options *options, enum build_kind build)
{
    return object_read(options, gathered_path(options, build));
}

static bool is_in_edition(const struct edition *edition, const char *function)
{
    return (edition->has_calloc || strcmp(function, "mm_calloc") != 0) &&
           (edition->has_checker || strcmp(function, "mm_checkheap") != 0);
}

/* A global variable counts against the rules even if no code uses it. A team's names never do. */
static void keep_globals(struct command *linker, const struct build_options *options)
{
    struct object object = object_read(options, object_path(options, 0, BUILD_PLAIN));
    for (size_t i = 0; i < object.table.symbol_count; i++) {
        const struct symbol *symbol = &object.table.symbols[i];
        bool is_variable =
            starts_with(symbol->section, ".bss.") || starts_with(symbol->section, ".data.");
        if (symbol->global && is_variable && !matches(symbol->name, "^(team|student)$", NULL))
            command_add(linker, "-Wl,-u,%s", symbol->name);
    }
    object_free(&object);
}

static void add_script(struct command *linker, const struct build_options *options,
                       enum build_kind build)
{
    /* In a debugger, a function that nothing calls is there to be called by hand. */
    bool keeps_all = options->debug && build == BUILD_PLAIN;
    char *path = must_format("%s/%s.ld", options->folder, build_rows[build].name);
    char *script = must_format(driver_script, build_rows[build].name,
                               keeps_all ? "KEEP(*(.text .text.*))" : "");
    if (!write_file(path, script, strlen(script)))
        fatal_errno("cannot write %s", path);
    command_add(linker, "-T");
    command_add(linker, "%s", path);
    free(script);
    free(path);
}

/* A supporting source comes after the submission, and gives way to it. */
bool gather(const struct build_options *options, size_t units, enum build_kind build,
            char **messages)
{
    struct command command = {0};
    command_add_words(&command, options->compiler.command);
    command_add_words(&command, "-r -nostdlib -Wl,--build-id=none,--gc-sections,-z,muldefs");
    for (size_t i = 0; i < COUNT_OF(interface); i++)
        if (is_in_edition(options->header->edition, interface[i]))
            command_add(&command, "-Wl,-u,%s", interface[i]);
    for (size_t i = 0; i < COUNT_OF(return_types); i++)
        command_add(&command, "-Wl,-u,%s", return_types[i]);
    if (options->product == PRODUCT_DRIVER && build == BUILD_PLAIN)
        keep_globals(&command, options);
    if (options->product != PRODUCT_LIBRARY)
        add_script(&command, options, build);

    for (size_t unit = 0; unit <= units; unit++) {
        char *path =
            unit < units ? object_path(options, unit, build) : gathered_path(options, build);
        command_add(&command, "%s%s", unit < units ? "" : "-o", path);
        free(path);
    }
    return tool_run(&command, messages);
}

bool is_hooked(const char *function)
{
    return matches(function, "^(v?f?printf|dprintf|f?puts|f?putc|putchar|f?write|perror)$", NULL) ||
           matches(function, "^(memcpy|memmove|memset|bzero|exit|_exit|abort|__assert_fail)$",
                   NULL) ||
           (starts_with(function, "mem_") &&
            !matches(function, "^mem_(init|reset_brk|deinit)$", NULL));
}

static void add_hooks(struct command *objcopy, const struct object *object)
{
    for (size_t i = 0; i < object->table.symbol_count; i++) {
        const char *name = object->table.symbols[i].name;
        if (is_import(&object->table.symbols[i]) && is_hooked(name))
            command_add(objcopy, "--redefine-sym=%s=hook_%s", name, name);
    }
}

/* A name that the file lacks is only there because the linker was asked for it. */
static void add_export(struct command *objcopy, const struct object *object, const char *name,
                       const char *suffix)
{
    if (!object_exports(object, name)) {
        command_add(objcopy, "--strip-unneeded-symbol=%s", name);
        return;
    }
    if (*suffix)
        command_add(objcopy, "--redefine-sym=%s=%s%s", name, name, suffix);
    command_add(objcopy, "--keep-global-symbol=%s%s", name, suffix);
}

/* Leaves the result as FOLDER/NAME.hidden.o. The plain build gets FOLDER/info as a section. */
static bool hide_names(const struct build_options *options, enum build_kind build, char **messages)
{
    struct command command = {0};
    struct object object = read_gathered(options, build);
    command_add_words(&command, options->objcopy);
    for (size_t i = 0; i < COUNT_OF(interface); i++)
        add_export(&command, &object, interface[i], build_rows[build].suffix);
    for (size_t i = 0; i < COUNT_OF(return_types); i++)
        add_export(&command, &object, return_types[i], build_rows[build].suffix);
    /* The compiler's own helpers, of which the linker keeps one copy. */
    if (options->product == PRODUCT_LIBRARY)
        command_add_words(&command, "--wildcard --keep-global-symbol=__x86.*");
    if (build != BUILD_PLAIN) {
        add_hooks(&command, &object);
    } else if (options->product == PRODUCT_DRIVER) {
        command_add(&command, "--add-section=submission_info=%s/info", options->folder);
        command_add(&command, "--set-section-flags=submission_info=alloc,load,readonly,data");
    }
    command_add(&command, "%s", object.path);
    command_add(&command, "%s/%s.hidden.o", options->folder, build_rows[build].name);
    object_free(&object);
    return tool_run(&command, messages);
}

/* The program takes its name only once it is whole. */
static bool run_linker(const struct build_options *options, const struct build_info *info,
                       char **messages)
{
    struct command command = {0};
    char *draft = must_format("%s.draft", options->output);
    command_add_words(&command, options->compiler.command);
    for (enum build_kind build = 0; build < BUILD_COUNT; build++)
        if (info->has_build[build])
            command_add(&command, "%s/%s.hidden.o", options->folder, build_rows[build].name);
    for (char *const *argument = options->link_arguments; *argument; argument++)
        command_add(&command, "%s", *argument);
    /* So that no call waits for the loader while it is being timed. */
    command_add(&command, "-Wl,-z,now");
    command_add(&command, "-o%s", draft);

    bool linked = tool_run(&command, messages);
    if (linked && rename(draft, options->output) != 0)
        fatal_errno("cannot write %s", options->output);
    free(draft);
    return linked;
}

static bool link_once(const struct build_options *options, struct build_info *info, char **messages)
{
    char *path = must_format("%s/info", options->folder);
    if (!write_file(path, info, sizeof *info))
        fatal_errno("cannot write %s", path);
    free(path);

    if (!hide_names(options, BUILD_PLAIN, messages))
        return false;
    free(*messages);
    return run_linker(options, info, messages);
}

/* An instrumented build must never be what stops a file, or repeat its errors. */
bool link_program(const struct build_options *options, struct build_info *info, char **messages)
{
    for (enum build_kind build = BUILD_PLAIN + 1; build < BUILD_COUNT; build++)
        info->has_build[build] = info->has_build[build] && hide_names(options, build, NULL);

    for (enum build_kind last = BUILD_COUNT - 1; !link_once(options, info, messages);) {
        while (!info->has_build[last])
            last--;
        if (last == BUILD_PLAIN)
            return false;
        info->has_build[last] = false;
        free(*messages);
    }
    return true;
}
