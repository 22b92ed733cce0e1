/*
 * mmtrace suite: a course's traces, wherever they lie, as one folder that needs nothing else.
 */
#include <stdlib.h>

#include "mmtrace/mmtrace.h"
#include "util/util.h"

static void print_suite_help(void)
{
    puts(
        "Usage: mmtrace suite --lab FOLDER -o FOLDER COURSE\n"
        "Copies the traces that COURSE/" SUITE_LIST
        " lists, and lists them with their weights.\n"
        "The handout and the platforms' bundles get their traces this way.\n"
        "\n"
        "      --lab FOLDER     the lab's own traces, which a course with no list uses\n"
        "  -o, --output FOLDER  where to put the copies\n"
        "\n"
        "Example:\n"
        "  mmtrace suite --lab traces -o copies ../my-course");
}

/* Byte for byte, so that a line number in a report means the same line in every copy. */
static void copy_into(const char *folder, const char *path)
{
    char *copy = must_format("%s/%s", folder, file_name(path));
    size_t length;
    char *bytes = read_file(path, SIZE_MAX / 4, &length);
    if (!bytes || !write_file(copy, bytes, length))
        fatal_errno("cannot copy %s to %s", path, copy);
    free(bytes);
    free(copy);
}

static void copy_suite(const struct suite *suite, const char *folder)
{
    char *path = must_format("%s/" SUITE_LIST, folder);
    struct new_file list;
    if (!make_folders(folder) || !new_file_open(&list, path))
        fatal_errno("cannot write %s", path);
    for (const struct trace *trace = suite->traces; trace < suite->traces + suite->count; trace++) {
        copy_into(folder, trace->path);
        fprintf(list.stream, "%s %d\n", file_name(trace->path), trace->weight);
    }
    if (!new_file_commit(&list))
        fatal_errno("cannot write %s", path);
    free(path);
}

void suite_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"lab", required_argument, NULL, 'l'},
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    static const struct syntax syntax = {":ho:", options, print_suite_help};
    const char *lab = NULL, *output = NULL;
    for (int option; (option = next_option(argc, argv, &syntax)) != -1;)
        *(option == 'l' ? &lab : &output) = optarg;
    const char *course = only_operand(argc, argv, "course");
    if (!lab || !output)
        fatal("suite needs both --lab and -o; try: mmtrace suite --help");

    char *old_list = must_format("%s/" SUITE_LIST, course);
    char *new_list = must_format("%s/" SUITE_LIST, output);
    protect_input(old_list, new_list);
    free(old_list);
    free(new_list);

    struct suite suite = {0};
    suite_add_course(&suite, course, lab);
    copy_suite(&suite, output);
    suite_free(&suite);
}
