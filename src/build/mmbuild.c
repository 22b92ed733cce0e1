/*
 * mmbuild: from one mm.c to a program. make and the grader both build through it.
 *
 *     mmbuild --source FILE --folder DIR --home DIR --cc CC --objcopy PATH --objdump PATH
 *             --edition YEAR --alignment N [--fit POLICY] [--debug] -- LINK_ARGUMENT...
 *
 * Leaves what it learned in DIR/facts. Exits with 1 if the file is at fault, and 2 if it is not.
 */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "build/compile.h"
#include "build/hint.h"
#include "build/instrument.h"
#include "build/isolate.h"
#include "build/rules.h"
#include "build/uncounted.h"

static struct recipe read_recipe(int argc, char **argv)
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
    return (struct recipe){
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

static bool reject(const struct recipe *recipe, const char *reason, const char *name)
{
    return show(false, must_format("%s: error: %s%s\n", recipe->source, reason, name));
}

static bool is_linkable(const struct recipe *recipe, const struct object *object)
{
    static const char *const required[] = {"mm_init", "mm_malloc", "mm_free", "mm_realloc"};
    for (size_t i = 0; i < COUNT_OF(required); i++)
        if (!object_exports(object, required[i]))
            return reject(recipe, "the file does not define ", required[i]);
    for (size_t i = 0; i < object->symbol_count; i++)
        if (object->symbols[i].indirect)
            return reject(recipe, "an indirect function would run outside the driver's watch: ",
                          object->symbols[i].name);
    return true;
}

/* A submission is usable without this build, so its errors are not shown. */
static bool finish_inspected(const struct recipe *recipe)
{
    struct object object = object_read(recipe, VARIANT_INSPECTED);
    char *messages = NULL;
    bool usable = has_known_hooks(&object) && isolate(recipe, VARIANT_INSPECTED, &messages);
    free(messages);
    object_free(&object);
    return usable;
}

static bool examine(const struct recipe *recipe, const char *messages, struct build_facts *facts)
{
    struct object object = object_read(recipe, VARIANT_PLAIN);
    bool linkable = is_linkable(recipe, &object);

    /* The warnings of a build that is never scored break no rule. */
    check_rules(&object, recipe->debug ? "" : messages, facts);
    find_uncounted_work(&object, facts);
    facts->debug = recipe->debug;
    facts->has_checker = recipe->edition->has_checker && object_exports(&object, "mm_checkheap");
    facts->has_calloc = recipe->edition->has_calloc && object_exports(&object, "mm_calloc");
    facts->cuts_pointers = strstr(messages, "pointer-to-int-cast]") ||
                           strstr(messages, "int-to-pointer-cast]") ||
                           strstr(messages, "int-to-void-pointer-cast]");
    snprintf(facts->fit, sizeof facts->fit, "%s", recipe->fit ? recipe->fit : "");
    snprintf(facts->source, sizeof facts->source, "%s", recipe->source);
    snprintf(facts->home, sizeof facts->home, "%s", recipe->home);
    object_free(&object);
    return linkable;
}

static bool compile(const struct recipe *recipe, struct build_facts *facts)
{
    struct running_tool plain = start_compiling(recipe, VARIANT_PLAIN);
    struct running_tool inspected = start_compiling(recipe, VARIANT_INSPECTED);
    char *messages;

    bool compiled = tool_finish(plain, &messages);
    messages = unstage_messages(recipe, messages);
    print_lines(stderr, "", messages);
    char *hint = compiled ? NULL : find_build_hint(recipe);
    if (hint)
        show(false, must_format("\n%s\n\n", hint));

    bool usable = compiled && examine(recipe, messages, facts);
    facts->has_inspected = tool_finish(inspected, NULL) && usable && finish_inspected(recipe);
    free(hint);
    free(messages);
    return usable;
}

static bool run_linker(const struct recipe *recipe, bool with_inspected, char **messages)
{
    struct command command = {0};
    command_add_words(&command, recipe->cc);
    command_add(&command, "%s/plain.o", recipe->folder);
    if (with_inspected)
        command_add(&command, "%s/inspected.o", recipe->folder);
    for (char *const *argument = recipe->link_arguments; *argument; argument++)
        command_add(&command, "%s", *argument);
    return tool_run(&command, messages);
}

/* Code reaches its globals by 32-bit addresses, and the linker's complaint names none of them. */
static bool reject_unlinked(const struct recipe *recipe, const struct build_facts *facts,
                            char *messages)
{
    enum { SURELY_LINKABLE_BYTES = 1 << 30 };
    if (facts->static_bytes <= SURELY_LINKABLE_BYTES || !*facts->broken[RULE_STATIC_DATA])
        return show(false, messages);
    free(messages);
    return reject(recipe, "too large to link: ", facts->broken[RULE_STATIC_DATA]);
}

static bool link_program(const struct recipe *recipe, const struct build_facts *facts)
{
    char *path = must_format("%s/facts", recipe->folder), *messages;
    if (!write_file(path, facts, sizeof *facts))
        fatal_errno("cannot write %s", path);
    free(path);

    if (!isolate(recipe, VARIANT_PLAIN, &messages))
        return show(false, messages);
    free(messages);
    if (run_linker(recipe, facts->has_inspected, &messages))
        return show(true, messages);
    if (!facts->has_inspected)
        return reject_unlinked(recipe, facts, messages);

    /* The instrumented build must never be what stops a file, or repeat its errors. */
    struct build_facts without = *facts;
    without.has_inspected = false;
    free(messages);
    return link_program(recipe, &without);
}

int main(int argc, char **argv)
{
    struct recipe recipe = read_recipe(argc, argv);
    struct build_facts facts = {0};

    stage_source(&recipe);
    if (recipe.fit && !offers_fit(&recipe)) {
        reject(&recipe,
               "this allocator offers no choice of placement, so leave out FIT=", recipe.fit);
        return STATUS_FAILED;
    }
    return compile(&recipe, &facts) && link_program(&recipe, &facts) ? STATUS_PASSED
                                                                     : STATUS_FAILED;
}
