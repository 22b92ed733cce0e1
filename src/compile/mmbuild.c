/*
 * mmbuild: from one mm.c to a program. make and the grader both build through it.
 *
 *     mmbuild --source FILE --folder DIR --home DIR --cc CC --objcopy PATH --objdump PATH
 *             --edition YEAR --alignment N [--course DIR] [--fit POLICY] [--debug]
 *             [--if-changed TEXT] -- LINK_ARGUMENT... -o PROGRAM
 *
 * Leaves what it learned in DIR/info. Exits with 1 if the file is at fault, and 2 if it is not.
 */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compile/compile.h"
#include "util/util.h"

static struct build_options read_build_options(int argc, char **argv)
{
    enum {
        SOURCE,
        FOLDER,
        HOME,
        CC,
        OBJCOPY,
        OBJDUMP,
        EDITION,
        ALIGNMENT,
        FIT,
        DEBUG,
        COURSE,
        IF_CHANGED,
        COUNT
    };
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
        {"course", 1, NULL, COURSE},
        {"if-changed", 1, NULL, IF_CHANGED},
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
    if (argc - optind < 2 || strcmp(argv[argc - 2], "-o") != 0)
        fatal("the arguments must end with -o PROGRAM");
    argv[argc - 2] = NULL;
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
        .course = given[COURSE] ? given[COURSE] : "",
        .if_changed = given[IF_CHANGED],
        .output = argv[argc - 1],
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

/* A submission is usable without such a build, so its errors are not shown. */
static bool finish_instrumented(const struct build_options *options, enum build_kind build)
{
    struct object object = object_read(options, build);
    char *messages = NULL;
    bool usable = has_known_hooks(&object) && isolate(options, build, &messages);
    free(messages);
    object_free(&object);
    return usable;
}

static bool examine(const struct build_options *options, const char *messages,
                    struct build_info *info)
{
    struct object object = object_read(options, BUILD_PLAIN);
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
    snprintf(info->course, sizeof info->course, "%s", options->course);
    object_free(&object);
    return linkable;
}

static bool has_own_text(const struct build_options *options, enum build_kind build)
{
    if (!tool_finish(start_preprocessor(options, build), NULL))
        return false;
    char *own = read_preprocessed(options, build), *usual = read_preprocessed(options, BUILD_PLAIN);
    bool differs = strcmp(own, usual) != 0;
    free(own);
    free(usual);
    return differs;
}

static bool reject_uncompiled(const struct build_options *options)
{
    char *hint = find_build_hint(options);
    if (hint)
        show(false, must_format("\n%s\n\n", hint));
    free(hint);
    return false;
}

static bool compile(const struct build_options *options, struct build_info *info)
{
    struct running_tool compilers[BUILD_COUNT];
    char *early, *messages;

    if (!tool_finish(start_preprocessor(options, BUILD_PLAIN), &early))
        return show(false, unstage_messages(options, early)) || reject_uncompiled(options);
    for (enum build_kind build = 0; build < BUILD_COUNT; build++)
        if ((info->has_build[build] =
                 !build_rows[build].definition || has_own_text(options, build)))
            compilers[build] = start_compiling(options, build);

    bool compiled = tool_finish(compilers[BUILD_PLAIN], &messages);
    if (*early || *messages) {
        free(messages);
        messages = source_messages(options);
    }
    print_lines(stderr, "", messages);
    bool usable = compiled ? examine(options, messages, info) : reject_uncompiled(options);
    for (enum build_kind build = BUILD_PLAIN + 1; build < BUILD_COUNT; build++)
        info->has_build[build] = info->has_build[build] && tool_finish(compilers[build], NULL) &&
                                 usable && finish_instrumented(options, build);
    free(early);
    free(messages);
    return usable;
}

/* The program takes its name only once it is whole. */
static bool run_linker(const struct build_options *options, const struct build_info *info,
                       char **messages)
{
    struct command command = {0};
    char *draft = must_format("%s.draft", options->output);
    command_add_words(&command, options->cc);
    for (enum build_kind build = 0; build < BUILD_COUNT; build++)
        if (info->has_build[build])
            command_add(&command, "%s/%s.o", options->folder, build_rows[build].name);
    for (char *const *argument = options->link_arguments; *argument; argument++)
        command_add(&command, "%s", *argument);
    command_add(&command, "-o%s", draft);

    bool linked = tool_run(&command, messages);
    if (linked && rename(draft, options->output) != 0)
        fatal_errno("cannot write %s", options->output);
    free(draft);
    return linked;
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

static bool drop_last_build(struct build_info *info)
{
    for (enum build_kind build = BUILD_COUNT - 1; build > BUILD_PLAIN; build--)
        if (info->has_build[build]) {
            info->has_build[build] = false;
            return true;
        }
    return false;
}

static bool link_program(const struct build_options *options, struct build_info *info)
{
    char *path = must_format("%s/info", options->folder), *messages;
    info->has_instrumented = info->has_build[BUILD_INSTRUMENTED];
    if (!write_file(path, info, sizeof *info))
        fatal_errno("cannot write %s", path);
    free(path);

    if (!isolate(options, BUILD_PLAIN, &messages))
        return show(false, messages);
    free(messages);
    if (run_linker(options, info, &messages))
        return show(true, messages);

    /* An instrumented build must never be what stops a file, or repeat its errors. */
    if (!drop_last_build(info))
        return reject_unlinked(options, info, messages);
    free(messages);
    return link_program(options, info);
}

static bool is_current(const char *record)
{
    char *inputs = read_file(record, 1 << 20, NULL);
    char *changed = inputs ? find_changed_input(inputs) : NULL;
    bool current = inputs && !changed;
    free(changed);
    free(inputs);
    return current;
}

/* What shapes the program, but for the headers: which those are is known only afterwards. */
static char *known_inputs(const struct build_options *options, char **argv)
{
    char *inputs = NULL, *command = NULL, *path = must_format("%s/command", options->folder);
    for (; *argv; argv++)
        append(&command, "%s\n", *argv);
    if (!write_file(path, command, strlen(command)))
        fatal_errno("cannot write %s", path);
    add_input(&inputs, path);
    add_input(&inputs, "/proc/self/exe");
    add_input(&inputs, options->source);
    for (char *const *argument = options->link_arguments; *argument; argument++)
        add_input(&inputs, *argument);
    free(command);
    free(path);
    return inputs;
}

static bool build(const struct build_options *options)
{
    struct build_info info = {0};

    /* The old program goes first, so that a failed build cannot be mistaken for a good one. */
    if (unlink(options->output) != 0 && errno != ENOENT)
        fatal_errno("cannot replace %s", options->output);
    if (options->fit && !offers_fit(options))
        return reject(options, "this allocator offers no choice of placement, so leave out FIT=",
                      options->fit);
    return compile(options, &info) && link_program(options, &info);
}

static bool build_if_changed(const struct build_options *options, char **argv)
{
    char *record = must_format("%s/inputs", options->folder), *inputs = known_inputs(options, argv);
    bool built = is_current(record);
    if (!built && *options->if_changed) {
        puts(options->if_changed);
        finish_output();
    }
    if (!built && (built = build(options))) {
        char *included = list_inputs(options);
        append(&inputs, "%s", included);
        add_input(&inputs, options->output);
        if (!write_file(record, inputs, strlen(inputs)))
            fatal_errno("cannot write %s", record);
        free(included);
    }
    free(inputs);
    free(record);
    return built;
}

int main(int argc, char **argv)
{
    struct build_options options = read_build_options(argc, argv);
    stage_source(&options);
    bool built = options.if_changed ? build_if_changed(&options, argv) : build(&options);
    return built ? STATUS_PASSED : STATUS_FAILED;
}
