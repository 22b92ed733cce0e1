/*
 * mmbuild: from one mm.c to a program. make and the grader both build through it.
 *
 *     mmbuild SETTING... [-- COMPILER_FLAG...] -- LINK_ARGUMENT... -o PROGRAM
 *
 * The table below has the settings. It leaves what it learned in FOLDER/info, and exits with 1 if
 * the file is at fault, and 2 if it is not. With --choose, the output is not a program but the
 * settings that the file needs, for make to include.
 */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"

/* clang-format off */
enum setting {
    SOURCE, FOLDER, HOME, CC, OBJCOPY, OBJDUMP, EDITION, ALIGNMENT, COURSE, SUPPLIED, FIT, NOTE,
    MAKE, DEBUG, LINES_ONLY, CHOSEN, LIBRARY, IF_CHANGED, CHOOSE, BITS, ANY_CC, SETTING_COUNT
};
/* clang-format on */

/* The first six are required. struct build_options explains most. */
static const struct option setting_names[] = {
    {"source", required_argument, NULL, SOURCE},
    {"folder", required_argument, NULL, FOLDER},
    {"home", required_argument, NULL, HOME},
    {"cc", required_argument, NULL, CC},
    {"objcopy", required_argument, NULL, OBJCOPY},
    {"objdump", required_argument, NULL, OBJDUMP},
    {"edition", required_argument, NULL, EDITION},
    {"alignment", required_argument, NULL, ALIGNMENT},
    {"course", required_argument, NULL, COURSE},
    {"supplied", required_argument, NULL, SUPPLIED},
    {"fit", required_argument, NULL, FIT},
    {"note", required_argument, NULL, NOTE},
    {"make", required_argument, NULL, MAKE},
    {"debug", no_argument, NULL, DEBUG},
    {"lines-only", no_argument, NULL, LINES_ONLY},
    {"chosen", no_argument, NULL, CHOSEN},
    {"library", no_argument, NULL, LIBRARY},
    {"if-changed", required_argument, NULL, IF_CHANGED}, /* what to print if it does build */
    {"choose", no_argument, NULL, CHOOSE},
    {"bits", required_argument, NULL, BITS},
    {"any-cc", no_argument, NULL, ANY_CC},
    {NULL, 0, NULL, 0},
};

static void read_settings(int argc, char **argv, const char **given)
{
    for (int option; (option = getopt_long(argc, argv, "+", setting_names, NULL)) != -1;) {
        if (option >= SETTING_COUNT)
            exit(STATUS_FAULT);
        given[option] = optarg ? optarg : "";
    }
    for (int option = 0; option <= OBJDUMP; option++)
        if (!given[option])
            fatal("--%s is required", setting_names[option].name);
}

static int number(const char *text)
{
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static struct build_options make_options(const char **given)
{
    const struct edition_header *header =
        find_edition(given[HOME], given[EDITION] ? given[EDITION] : DEFAULT_EDITION);
    return (struct build_options){
        .source = given[SOURCE],
        .folder = given[FOLDER],
        .home = given[HOME],
        .course = given[COURSE],
        .supplied = given[SUPPLIED],
        .compiler = {.command = given[CC]},
        .objcopy = given[OBJCOPY],
        .objdump = given[OBJDUMP],
        .header = header,
        .alignment = given[ALIGNMENT] ? number(given[ALIGNMENT]) : header->alignment,
        .fit = given[FIT],
        .note = given[NOTE],
        .make = given[MAKE],
        .debug = given[DEBUG] != NULL,
        .lines_only = given[LINES_ONLY] != NULL,
        .settings_chosen = given[CHOSEN] != NULL,
        .product = given[LIBRARY] ? PRODUCT_LIBRARY : PRODUCT_DRIVER,
    };
}

/* Cuts `words`, which follow the first "--", into the three parts of the usage line. */
static void read_arguments(struct build_options *options, char **words, int count)
{
    if (count < 2 || strcmp(words[count - 2], "-o") != 0)
        fatal("the arguments must end with -o PROGRAM");
    options->output = words[count - 1];
    words[count - 2] = NULL;
    options->flags = &words[count - 2];
    options->link_arguments = words;
    for (char **word = words; *word; word++)
        if (strcmp(*word, "--") == 0) {
            *word = NULL;
            options->flags = words;
            options->link_arguments = word + 1;
            return;
        }
}

/* What shapes the program, but for the files that the source leads to. */
static char *known_inputs(const struct build_options *options, const char *command)
{
    char *inputs = NULL, *path = must_format("%s/command", options->folder);
    char *beside = folder_of(options->source);
    if (!write_file(path, command, strlen(command)))
        fatal_errno("cannot write %s", path);
    add_input(&inputs, path);
    add_input(&inputs, "/proc/self/exe");
    add_input(&inputs, options->source);
    for (char *const *argument = options->link_arguments; *argument; argument++)
        add_input(&inputs, *argument);

    /* A header that appears in either place would be used instead of ours. */
    static const char *const usual[] = {"mm.h", "memlib.h", "config.h", "contracts.h"};
    for (size_t i = 0; i < 2 * COUNT_OF(usual); i++) {
        const char *folder = i % 2 && options->supplied ? options->supplied : beside;
        char *header = must_format("%s/%s", folder, usual[i / 2]);
        add_input(&inputs, header);
        free(header);
    }
    free(beside);
    free(path);
    return inputs;
}

static bool is_current(const char *record)
{
    char *inputs = read_file(record, 1 << 20, NULL);
    char *changed = inputs ? find_changed_input(inputs, ".") : NULL;
    bool current = inputs && !changed;
    free(changed);
    free(inputs);
    return current;
}

static bool make_output(struct build_options *options, const char **given, char **inputs)
{
    options->compiler = find_compiler(given[CC]);
    if (!given[CHOOSE])
        return build_program(options, inputs);
    write_choice(options,
                 (struct given_settings){given[EDITION] ? options->header : NULL,
                                         number(given[BITS]), number(given[ALIGNMENT]),
                                         !given[ANY_CC]},
                 inputs);
    return true;
}

static bool make_if_changed(struct build_options *options, const char **given, const char *command)
{
    char *record = must_format("%s/inputs", options->folder);
    char *inputs = known_inputs(options, command);
    bool made = is_current(record);
    if (!made && *given[IF_CHANGED]) {
        print_paragraph(stdout, "", given[IF_CHANGED]);
        finish_output();
    }
    if (!made && (made = make_output(options, given, &inputs))) {
        add_input(&inputs, options->output);
        if (!write_file(record, inputs, strlen(inputs)))
            fatal_errno("cannot write %s", record);
    }
    free(inputs);
    free(record);
    return made;
}

/* Everything that was asked for, but not how it is to be announced. */
static char *join_command(char **argv, const char *announcement)
{
    char *command = NULL;
    for (; *argv; argv++)
        append(&command, "%s\n", *argv == announcement ? "" : *argv);
    return command;
}

int main(int argc, char **argv)
{
    const char *given[SETTING_COUNT] = {0};
    read_settings(argc, argv, given);
    struct build_options options = make_options(given);
    if (!make_folders(options.folder))
        fatal_errno("cannot make %s", options.folder);

    char *command = join_command(argv, given[IF_CHANGED]);
    read_arguments(&options, argv + optind, argc - optind);
    bool built = given[IF_CHANGED] ? make_if_changed(&options, given, command)
                                   : make_output(&options, given, NULL);
    free(command);
    return built ? STATUS_PASSED : STATUS_FAILED;
}
