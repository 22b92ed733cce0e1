/*
 * grade.sh's command line.
 */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "grader/grader.h"

static const char help[] =
    "Usage: grade.sh [options] FILE_OR_FOLDER...\n"
    "Grades each student in a bulk download, a folder or an archive, as `mdriver -p` would.\n"
    "\n"
    "  -o DIR            where the grades and reports go (default: grades)\n"
    "  --course DIR      use this course's policy, traces, seed, roster and adjustments\n"
    "  --checkpoint      grade by the checkpoint's score\n"
    "  --seed-file FILE  grade on hidden variants of the traces, made from its first line\n"
    "  --seed TEXT       the same, but ps shows it to other users\n"
    "  --public          grade on the public traces, though there is or was a seed\n"
    "  --calibrate       also propose a scale that fits these files and traces\n"
    "  --layout NAME     how the download names students, where that is not clear\n"
    "  -j N              how many to grade at once (default and most: one for each core)\n"
    "  --single FORM     grade one student's file or folder, and print the report as\n"
    "                    text, autolab or gradescope (DIR is then build/single)\n"
    "  -h, --help        show this\n"
    "  --version         show the lab's version\n"
    "\n"
    "DIR remembers these until you give them again, or give \"none\":\n"
    "  --roster FILE     the platform's export, to be filled in as gradebook.csv\n"
    "  --column TEXT     part of the heading of the roster's column to fill in\n"
    "  --out-of POINTS   the grade that earns all of that column's points\n"
    "  --due TIME        the deadline, such as 2026-11-30T23:59-05:00\n"
    "  --adjust FILE     your own points, overrides, extensions, teams and comments\n"
    "  --against DIR     also compare with the files in DIR; may be repeated\n"
    "  --traces DIR      use every *.rep in DIR in place of the course's traces\n"
    "\n"
    "Run it again to go on after an interruption, to add late work, or to rescore.\n"
    "FORMULA=2002, 2015 or 2017 in the environment scores by that year's formula.\n"
    "Exits with 0 whatever the grades, and with 2 if the grader itself failed.\n"
    "--single text exits with 1 unless the status is ok. docs/grading.md is the guide.\n"
    "\n"
    "  ./grade.sh submissions.zip\n"
    "  ./grade.sh -o final --course ~/cs213 submissions.zip late/jdoe.c\n";

enum {
    SEED = 256,
    SEED_FILE,
    PUBLIC,
    COURSE,
    CHECKPOINT,
    CALIBRATE,
    LAYOUT,
    SINGLE,
    VERSION,
    KEPT
};

static const struct option long_options[] = {
    [KEPT_TRACES] = {"traces", required_argument, NULL, KEPT + KEPT_TRACES},
    [KEPT_AGAINST] = {"against", required_argument, NULL, KEPT + KEPT_AGAINST},
    [KEPT_ROSTER] = {"roster", required_argument, NULL, KEPT + KEPT_ROSTER},
    [KEPT_ADJUST] = {"adjust", required_argument, NULL, KEPT + KEPT_ADJUST},
    [KEPT_COLUMN] = {"column", required_argument, NULL, KEPT + KEPT_COLUMN},
    [KEPT_OUT_OF] = {"out-of", required_argument, NULL, KEPT + KEPT_OUT_OF},
    [KEPT_DUE] = {"due", required_argument, NULL, KEPT + KEPT_DUE},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {"seed", required_argument, NULL, SEED},
    {"seed-file", required_argument, NULL, SEED_FILE},
    {"public", no_argument, NULL, PUBLIC},
    {"course", required_argument, NULL, COURSE},
    {"checkpoint", no_argument, NULL, CHECKPOINT},
    {"calibrate", no_argument, NULL, CALIBRATE},
    {"layout", required_argument, NULL, LAYOUT},
    {"single", required_argument, NULL, SINGLE},
    {NULL, 0, NULL, 0},
};

const char *kept_option_name(enum kept_option option)
{
    return long_options[option].name;
}

char *course_file(const struct grading_options *options, const char *name)
{
    char *path = options->course ? must_format("%s/%s", options->course, name) : NULL;
    if (path && access(path, F_OK) != 0 && errno == ENOENT)
        set_text(&path, NULL);
    return path;
}

static char *absolute_path(const char *path)
{
    char *absolute = realpath(path, NULL);
    if (!absolute && access(path, R_OK) != 0)
        fatal_errno("cannot read %s", path);
    return absolute ? absolute : must_copy(path); /* a pipe has no other name */
}

const char *short_path(const char *path)
{
    char *here = getcwd(NULL, 0);
    size_t length = here && starts_with(path, here) ? strlen(here) : 0;
    free(here);
    return length > 0 && path[length] == '/' ? path + length + 1 : path;
}

static unsigned read_jobs(const char *text)
{
    uint64_t jobs;
    if (!parse_count(text, &jobs) || jobs == 0 || jobs > UINT16_MAX)
        fatal("-j takes a whole number from 1 up, not '%s'", text);
    return (unsigned)jobs;
}

static enum single read_single(const char *text)
{
    static const char *const forms[] = {
        [SINGLE_TEXT] = "text", [SINGLE_AUTOLAB] = "autolab", [SINGLE_GRADESCOPE] = "gradescope"};
    for (size_t single = SINGLE_TEXT; single < COUNT_OF(forms); single++)
        if (strcmp(text, forms[single]) == 0)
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

static void take_kept(struct grading_options *options, enum kept_option which, const char *text)
{
    char **kept = &options->kept[which];
    if (!*text)
        fatal("--%s is empty", kept_option_name(which));
    char *value = strcmp(text, "none") == 0 ? must_copy("")
                  : which <= KEPT_ADJUST    ? absolute_path(text)
                                            : must_copy(text);
    if (which == KEPT_AGAINST && *kept && **kept && *value)
        set_text(&value, must_format("%s\n%s", *kept, value));
    set_text(kept, value);
}

static _Noreturn void print_and_exit(const char *text)
{
    fputs(text, stdout);
    finish_output();
    exit(STATUS_PASSED);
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
    case PUBLIC:
        options->public = true;
        break;
    case COURSE:
        set_text(&options->course, absolute_path(optarg));
        break;
    case CALIBRATE:
        options->calibrate = true;
        break;
    case CHECKPOINT:
        options->checkpoint = true;
        break;
    case LAYOUT:
        options->layout = optarg;
        break;
    case SINGLE:
        options->single = read_single(optarg);
        break;
    case 'h':
        print_and_exit(help);
    case VERSION:
        print_and_exit("grade.sh " LAB_VERSION "\n");
    case '?':
        fatal("-h lists the options");
    default:
        take_kept(options, (enum kept_option)(option - KEPT), optarg);
    }
}

static void check_usage(const struct grading_options *options)
{
    if (options->input_count == 0 && (options->single || !is_store(options->output)))
        fatal("name a folder, a .zip or the files to grade; -h lists the options");
    if (options->single && options->input_count > 1)
        fatal("--single takes one file or folder");
    for (enum kept_option which = 0; which < KEPT_COUNT && options->single; which++)
        if (which != KEPT_TRACES && options->kept[which])
            fatal("--%s is for a class, and does not go with --single", kept_option_name(which));
    if (options->public && options->seed)
        fatal("--public does not go with a seed");
    for (size_t i = 0; i < options->input_count; i++)
        if (access(options->inputs[i], F_OK) != 0)
            fatal_errno("cannot read %s", options->inputs[i]);
}

struct grading_options read_grading_options(int argc, char **argv)
{
    struct grading_options options = {0};
    for (int option; (option = getopt_long(argc, argv, "ho:j:", long_options, NULL)) != -1;)
        take_option(&options, option);
    if (!options.output)
        options.output = options.single ? "build/single" : "grades";
    options.inputs = argv + optind;
    options.input_count = (size_t)(argc - optind);
    check_usage(&options);

    char *seed_file = course_file(&options, "seed");
    if (seed_file && !options.seed && !options.public)
        take_seed(&options, read_first_line(seed_file));
    free(seed_file);
    return options;
}

void grading_options_free(struct grading_options *options)
{
    for (size_t i = 0; i < KEPT_COUNT; i++)
        free(options->kept[i]);
    free(options->seed);
    free(options->course);
}
