#include "build/isolate.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/tool.h"
#include "build/instrument.h"

/*
 * Gathers each kind of section under a name that starts with the variant's, so that the final link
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
    "  /DISCARD/ : { *(.init .fini .fini_array* .dtors* .interp submission_facts) }\n"
    "}\n";

static const char *const interface[] = {
    "mm_init", "mm_malloc", "mm_free", "mm_realloc", "mm_calloc", "mm_checkheap",
};

static bool gather_sections(const struct recipe *recipe, const char *name, char **messages)
{
    char *path = must_format("%s/%s.ld", recipe->folder, name);
    char *script = must_format(script_format, name);
    if (!write_file(path, script, strlen(script)))
        fatal_errno("cannot write %s", path);

    struct command command = {0};
    command_add_words(&command, recipe->cc);
    command_add_words(&command, "-r -nostdlib -Wl,--build-id=none -T");
    command_add(&command, "%s", path);
    command_add(&command, "%s/%s.raw.o", recipe->folder, name);
    command_add(&command, "-o%s/%s.o", recipe->folder, name);
    free(script);
    free(path);
    return tool_run(&command, messages);
}

static void add_exports(struct command *objcopy, enum variant variant)
{
    const char *prefix = variant == VARIANT_INSPECTED ? "inspected_" : "";
    for (size_t i = 0; i < COUNT_OF(interface); i++) {
        if (*prefix)
            command_add(objcopy, "--redefine-sym=%s=%s%s", interface[i], prefix, interface[i]);
        command_add(objcopy, "--keep-global-symbol=%s%s", prefix, interface[i]);
    }
}

bool isolate(const struct recipe *recipe, enum variant variant, char **messages)
{
    if (!gather_sections(recipe, variant_name(variant), messages))
        return false;
    free(*messages);

    struct command command = {0};
    command_add_words(&command, recipe->objcopy);
    add_exports(&command, variant);
    if (variant == VARIANT_INSPECTED) {
        add_hooked_calls(&command);
    } else {
        command_add(&command, "--add-section=submission_facts=%s/facts", recipe->folder);
        command_add(&command, "--set-section-flags=submission_facts=alloc,load,readonly,data");
    }
    command_add(&command, "%s/%s.o", recipe->folder, variant_name(variant));
    return tool_run(&command, messages);
}
