/*
 * mmbuild: from one mm.c to a program. make and the grader both build through it.
 *
 *     mmbuild --source FILE --folder DIR --home DIR --cc CC --objcopy PATH --objdump PATH
 *             --edition YEAR --alignment N [--fit POLICY] [--debug] -- LINK_ARGUMENT...
 *
 * Leaves what it learned in DIR/info. Exits with 1 if the file is at fault, and 2 if it is not.
 */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"
#include "util/util.h"

static struct build_options read_build_options(int argc, char **argv)
{
    enum { SOURCE, FOLDER, HOME, CC, OBJCOPY, OBJDUMP, EDITION, ALIGNMENT, FIT, DEBUG, COUNT };
    static const struct option names[] = {
        {"source", 1, NULL, SOURCE},
        {"folder", 1, NULL, FOLDER},
        {"home", 1, NULL, HOME},
        {"cc", 1, NULL, CC},
        {"objcopy", 1, NULL, OBJCOPY},
        {"objdump", 1, NULL, OBJDUMP},
        {"edition", 1, NULL, EDITION},
        {"alignment", 1, NULL, ALIGNMENT},
        {"fit", 1, NULL, FIT},
        {"debug", 0, NULL, DEBUG},
        {NULL, 0, NULL, 0},
    };
    const char *given[COUNT] = {0};

    for (int option; (option = getopt_long(argc, argv, "", names, NULL)) != -1;) {
        if (option >= COUNT)
            exit(STATUS_FAULT);
        given[option] = optarg ? optarg : "";
    }
    for (int option = 0; option < FIT; option++)
        if (!given[option])
            fatal("--%s is required", names[option].name);
    return (struct build_options){
        .source = given[SOURCE],
        .folder = given[FOLDER],
        .home = given[HOME],
        .cc = given[CC],
        .objcopy = given[OBJCOPY],
        .objdump = given[OBJDUMP],
        .edition = edition_of((int)strtol(given[EDITION], NULL, 10)),
        .alignment = given[ALIGNMENT],
        .fit = given[FIT],
        .debug = given[DEBUG] != NULL,
        .link_arguments = argv + optind,
    };
}

static bool show(bool succeeded, char *messages)
{
    print_lines(stderr, "", messages);
    free(messages);
    return succeeded;
}

static bool reject(const struct build_options *options, const char *reason, const char *name)
{
    return show(false, must_format("%s: error: %s%s\n", options->source, reason, name));
}

static bool is_linkable(const struct build_options *options, const struct object *object)
{
    static const char *const required[] = {"mm_init", "mm_malloc", "mm_free", "mm_realloc"};
    for (size_t i = 0; i < COUNT_OF(required); i++)
        if (!object_exports(object, required[i]))
            return reject(options, "the file does not define ", required[i]);
    for (size_t i = 0; i < object->table.symbol_count; i++)
        if (object->table.symbols[i].indirect)
            return reject(options, "an indirect function would run outside the driver's watch: ",
                          object->table.symbols[i].name);
    return true;
}

/* A submission is usable without this build, so its errors are not shown. */
static bool finish_instrumented(const struct build_options *options)
{
    struct object object = object_read(options, VARIANT_INSTRUMENTED);
    char *messages = NULL;
    bool usable = has_known_hooks(&object) && isolate(options, VARIANT_INSTRUMENTED, &messages);
    free(messages);
    object_free(&object);
    return usable;
}

static bool examine(const struct build_options *options, const char *messages,
                    struct build_info *info)
{
    struct object object = object_read(options, VARIANT_PLAIN);
    bool linkable = is_linkable(options, &object);

    /* The warnings of a build that is never scored break no rule. */
    check_rules(&object, options->debug ? "" : messages, info);
    find_uncounted_work(&object, info);
    info->debug = options->debug;
    info->has_checker = options->edition->has_checker && object_exports(&object, "mm_checkheap");
    info->has_calloc = options->edition->has_calloc && object_exports(&object, "mm_calloc");
    info->cuts_pointers = strstr(messages, "pointer-to-int-cast]") ||
                          strstr(messages, "int-to-pointer-cast]") ||
                          strstr(messages, "int-to-void-pointer-cast]");
    snprintf(info->fit, sizeof info->fit, "%s", options->fit ? options->fit : "");
    snprintf(info->source, sizeof info->source, "%s", options->source);
    snprintf(info->home, sizeof info->home, "%s", options->home);
    object_free(&object);
    return linkable;
}

static bool compile(const struct build_options *options, struct build_info *info)
{
    struct running_tool plain = start_compiling(options, VARIANT_PLAIN);
    struct running_tool instrumented = start_compiling(options, VARIANT_INSTRUMENTED);
    char *messages;

    bool compiled = tool_finish(plain, &messages);
    messages = unstage_messages(options, messages);
    print_lines(stderr, "", messages);
    char *hint = compiled ? NULL : find_build_hint(options);
    if (hint)
        show(false, must_format("\n%s\n\n", hint));

    bool usable = compiled && examine(options, messages, info);
    info->has_instrumented =
        tool_finish(instrumented, NULL) && usable && finish_instrumented(options);
    free(hint);
    free(messages);
    return usable;
}

static bool run_linker(const struct build_options *options, bool with_instrumented, char **messages)
{
    struct command command = {0};
    command_add_words(&command, options->cc);
    command_add(&command, "%s/plain.o", options->folder);
    if (with_instrumented)
        command_add(&command, "%s/instrumented.o", options->folder);
    for (char *const *argument = options->link_arguments; *argument; argument++)
        command_add(&command, "%s", *argument);
    return tool_run(&command, messages);
}

/* Code reaches its globals by 32-bit addresses, and the linker's complaint names none of them. */
static bool reject_unlinked(const struct build_options *options, const struct build_info *info,
                            char *messages)
{
    enum { SURELY_LINKABLE_BYTES = 1 << 30 };
    if (info->static_bytes <= SURELY_LINKABLE_BYTES || !*info->broken[RULE_STATIC_DATA])
        return show(false, messages);
    free(messages);
    return reject(options, "too large to link: ", info->broken[RULE_STATIC_DATA]);
}

static bool link_program(const struct build_options *options, const struct build_info *info)
{
    char *path = must_format("%s/info", options->folder), *messages;
    if (!write_file(path, info, sizeof *info))
        fatal_errno("cannot write %s", path);
    free(path);

    if (!isolate(options, VARIANT_PLAIN, &messages))
        return show(false, messages);
    free(messages);
    if (run_linker(options, info->has_instrumented, &messages))
        return show(true, messages);
    if (!info->has_instrumented)
        return reject_unlinked(options, info, messages);

    /* The instrumented build must never be what stops a file, or repeat its errors. */
    struct build_info without = *info;
    without.has_instrumented = false;
    free(messages);
    return link_program(options, &without);
}

int main(int argc, char **argv)
{
    struct build_options options = read_build_options(argc, argv);
    struct build_info info = {0};

    stage_source(&options);
    if (options.fit && !offers_fit(&options)) {
        reject(&options,
               "this allocator offers no choice of placement, so leave out FIT=", options.fit);
        return STATUS_FAILED;
    }
    return compile(&options, &info) && link_program(&options, &info) ? STATUS_PASSED
                                                                     : STATUS_FAILED;
}
