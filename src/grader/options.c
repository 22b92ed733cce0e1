/*
 * grade.sh's command line.
 */
#include "grader/course.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/util.h"

static const char help[] =
    "Usage: grade.sh [options] FILE_OR_FOLDER...\n"
    "Grades each student in a bulk download, a folder or a .zip, as `mdriver -p` would.\n"
    "\n"
    "  -o DIR            where grades.csv, summary.txt and reports/ go (default: grades)\n"
    "  -j N              how many to grade at once (default and most: one for each core)\n"
    "  --seed TEXT       grade on hidden variants of the traces, made from this secret\n"
    "  --seed-file FILE  the same, with the first line of FILE, which ps does not show\n"
    "  --traces DIR      use every *.rep in DIR in place of the default suite\n"
    "  --single FORM     grade one student's file or folder, and print the report as\n"
    "                    text, autolab or gradescope (DIR is then build/single)\n"
    "  -h, --help        show this\n"
    "\n"
    "Run it again to go on after an interruption, or to regrade what has changed.\n"
    "Exits with 0 whatever the grades, and with 2 if the grader itself failed.\n"
    "--single text exits with 1 unless the status is ok. docs/grading.md is the guide.\n"
    "\n"
    "  ./grade.sh submissions.zip\n"
    "  ./grade.sh -o final --seed-file secret.txt downloads/ late/jdoe.c\n";

enum { SEED = 256, SEED_FILE, TRACES, SINGLE };

static unsigned read_jobs(const char *text)
{
    uint64_t jobs;
    if (!parse_count(text, &jobs) || jobs == 0 || jobs > UINT16_MAX)
        fatal("-j takes a whole number from 1 up, not '%s'", text);
    return (unsigned)jobs;
}

static enum single read_single(const char *text)
{
    static const char *const names[] = {
        [SINGLE_TEXT] = "text", [SINGLE_AUTOLAB] = "autolab", [SINGLE_GRADESCOPE] = "gradescope"};
    for (size_t single = SINGLE_TEXT; single < COUNT_OF(names); single++)
        if (strcmp(text, names[single]) == 0)
            return single;
    fatal("--single takes text, autolab or gradescope, not '%s'", text);
}

static char *read_first_line(const char *path)
{
    char *text = read_file(path, 1 << 16, NULL);
    if (!text)
        fatal_errno("cannot read the seed from %s", path);
    text[strcspn(text, "\r\n")] = '\0';
    return text;
}

/* An unset shell variable must not quietly become a seed that anyone can guess. */
static void take_seed(struct grading_options *options, char *seed)
{
    if (!*seed)
        fatal("the seed is empty");
    free(options->seed);
    options->seed = seed;
}

static void take_option(struct grading_options *options, int option)
{
    switch (option) {
    case 'o':
        options->output = optarg;
        break;
    case 'j':
        options->jobs = read_jobs(optarg);
        break;
    case SEED:
        take_seed(options, must_copy(optarg));
        break;
    case SEED_FILE:
        take_seed(options, read_first_line(optarg));
        break;
    case TRACES:
        options->traces = optarg;
        break;
    case SINGLE:
        options->single = read_single(optarg);
        break;
    case 'h':
        fputs(help, stdout);
        finish_output();
        exit(STATUS_PASSED);
    default:
        fatal("-h lists the options");
    }
}

struct grading_options read_grading_options(int argc, char **argv)
{
    static const struct option names[] = {
        {"help", no_argument, NULL, 'h'},
        {"seed", required_argument, NULL, SEED},
        {"seed-file", required_argument, NULL, SEED_FILE},
        {"traces", required_argument, NULL, TRACES},
        {"single", required_argument, NULL, SINGLE},
        {NULL, 0, NULL, 0},
    };
    struct grading_options options = {0};

    for (int option; (option = getopt_long(argc, argv, "ho:j:", names, NULL)) != -1;)
        take_option(&options, option);
    if (!options.output)
        options.output = options.single ? "build/single" : "grades";
    options.inputs = argv + optind;
    options.input_count = (size_t)(argc - optind);
    if (options.input_count == 0)
        fatal("name a folder, a .zip or the files to grade; -h lists the options");
    if (options.single && options.input_count > 1)
        fatal("--single takes one file or folder");
    for (size_t i = 0; i < options.input_count; i++)
        if (access(options.inputs[i], F_OK) != 0)
            fatal_errno("cannot read %s", options.inputs[i]);
    return options;
}
