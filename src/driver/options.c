/*
 * mdriver's command line.
 */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "config.h"
#include "driver/options.h"
#include "editions/edition.h"
#include "mm.h"
#include "util/util.h"
#include "worker/heap.h"

static const char usage[] =
    "Usage: mdriver [options] [TRACE...]\n"
    "Replays traces on the allocator that make built in, checks it, and scores it.\n"
    "\n"
    "What to run (the default suite, unless a trace is named)\n"
    "  -f FILE            this trace; may repeat\n"
    "  -c FILE            this trace once, for correctness only\n"
    "  -t DIR             every *.rep in DIR\n"
    "  -p                 the full test, as graded: rules, heap checker and grade\n"
    "  -A                 as -p, with the grade in Autolab's form as the last line\n"
    "  --huge             test 64-bit sizes, on traces of its own unless some are named\n"
    "\n"
    "Checks and limits\n"
    "  -d 0               alignment, bounds and overlap\n"
    "  -d 1               also every payload byte, and mm_checkheap now and then (default)\n"
    "  -d 2, -D           mm_checkheap and all payloads after every request\n"
    "  -s SECS            limit the whole run\n"
    "  --heap-limit SIZE  in bytes, or with K, M or G (default %dM)\n"
    "\n"
    "What to show\n"
    "  --story FILE       tell a short trace request by request, with the heap after each\n"
    "  --map[=LINE]       draw the heap at its peak, or after that line of the trace\n"
    "  --html FILE        write a page with pictures of every heap\n"
    "  --compare FILE.c   this allocator and that one, side by side\n"
    "  --cost             count work instead of timing it, and show the costliest lines\n"
    "  --latency          median, 99th percentile and worst time of each kind of request\n"
    "  --json             one JSON document, and nothing else\n"
    "  -l                 the C library's malloc too\n"
    "  -V                 more detail, such as where each heap's bytes went\n"
    "  --version          the lab's version\n";

static const struct {
    const char *letters, *help;
} edition_options[] = {
    {"v:", "-v N               0: the score alone; 1: the table (default); 2: as -V"},
    {"vg", "-v                 the table (default)"},
    {"g", "-g                 add the lines correct:N and perfidx:N"},
    {"a", "-a                 accepted; the team is never checked"},
    {"C", "-C                 the checkpoint score"},
    {"T", "-T                 the table with tabs between its columns"},
};

static const char examples[] =
    "\n"
    "Examples\n"
    "  ./mdriver                        score the allocator\n"
    "  ./mdriver -D -c FILE             find the first request that damages the heap\n"
    "  ./mdriver --map=6 -c FILE        see the heap after line 6\n"
    "  gdb --args ./mdriver -c FILE     then: break mm_malloc\n"
    "\n"
    "Exit status: 0 every trace passed; 1 the allocator failed, or with -p broke a rule;\n"
    "2 bad usage, a bad trace or a fault of the driver.\n";

void print_help(void)
{
    printf(usage, LAB_HEAP_LIMIT_MIB);
    for (size_t i = 0; i < COUNT_OF(edition_options); i++)
        if (strstr(edition_of(MM_EDITION)->own_options, edition_options[i].letters))
            printf("  %s\n", edition_options[i].help);
    fputs(examples, stdout);
}

enum {
    OPERAND = 1,
    JSON = 256,
    HEAP_LIMIT,
    HTML,
    MAP,
    STORY,
    COST,
    LATENCY,
    HUGE_SIZES,
    COMPARE,
    FIGURES,
    VERSION
};

static const struct option long_options[] = {
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {"json", no_argument, NULL, JSON},
    {"heap-limit", required_argument, NULL, HEAP_LIMIT},
    {"html", required_argument, NULL, HTML},
    {"map", optional_argument, NULL, MAP},
    {"story", required_argument, NULL, STORY},
    {"cost", no_argument, NULL, COST},
    {"latency", no_argument, NULL, LATENCY},
    {"huge", no_argument, NULL, HUGE_SIZES},
    {"compare", required_argument, NULL, COMPARE},
    {"figures", no_argument, NULL, FIGURES},
    {NULL, 0, NULL, 0},
};

static uint32_t read_number(const char *option, const char *text, uint32_t least, uint32_t most)
{
    uint64_t number;
    if (!parse_count(text, &number) || number < least || number > most)
        fatal("%s takes a whole number from %u to %u, not '%s'", option, least, most, text);
    return (uint32_t)number;
}

static double read_seconds(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds < 1e9))
        fatal("-s takes a number of seconds, not '%s'", text);
    return seconds;
}

static uint64_t read_heap_limit(const char *text)
{
    uint64_t bytes;
    if (!parse_size(text, &bytes) || bytes == 0 || bytes > HEAP_LIMIT_MAX)
        fatal("--heap-limit takes a size up to %s, such as 65536, 512K or 100M, not '%s'",
              size_text(HEAP_LIMIT_MAX).text, text);
    return bytes;
}

/* With the page's name forgotten, the next word is a trace or the student's only mm.c. */
static const char *read_page_name(const char *path)
{
    struct stat status;
    bool has_contents = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    if (has_contents && !strcasestr(file_name(path), ".htm"))
        fatal("--html would replace %s; give the page a name that ends in .html", path);
    return path;
}

static _Noreturn void reject_option(void)
{
    for (int i = 0; i < EDITION_COUNT; i++)
        if (editions[i].year != MM_EDITION && optopt > ':' && optopt < JSON && optopt != 'v' &&
            strchr(editions[i].own_options, optopt))
            fatal("-%c belongs to the %d edition; add EDITION=%d to your make command", optopt,
                  editions[i].year, editions[i].year);
    fatal("-h lists the options");
}

/* False if `option` is not about what to run. */
static bool take_run_option(struct options *options, int option)
{
    struct settings *settings = &options->settings;
    switch (option) {
    case STORY:
        options->story = true;
        /* fall through */
    case 'c':
        settings->timed = false;
        /* fall through */
    case 'f':
    case OPERAND:
        suite_add_file(&options->suite, optarg);
        return true;
    case 't':
        suite_add_folder(&options->suite, optarg);
        return true;
    case 'A':
        options->autolab = true;
        /* fall through */
    case 'p':
        return settings->graded = true;
    case 'd':
        settings->level = read_number("-d", optarg, CHECK_PLACEMENT, CHECK_ALWAYS);
        return true;
    case 'D':
        settings->level = CHECK_ALWAYS;
        return true;
    case 's':
        options->time_limit = read_seconds(optarg);
        return true;
    case HEAP_LIMIT:
        options->heap_limit = read_heap_limit(optarg);
        return true;
    case HUGE_SIZES:
        return options->huge = true;
    case COST:
        return settings->cost = true;
    case LATENCY:
        return settings->latency = true;
    default:
        return option == 'a'; /* skips the check of the team, which we never make */
    }
}

/* False if `option` is not about what to show. */
static bool take_output_option(struct options *options, int option)
{
    struct text_style *style = &options->style;
    switch (option) {
    case 'v':
        style->verbosity = optarg ? read_number("-v", optarg, 0, 9) : VERBOSITY_TABLE;
        return true;
    case 'V':
        style->verbosity++;
        return true;
    case 'l':
        return style->with_libc = true;
    case 'g':
        return style->with_autograder_lines = true;
    case 'C':
        return style->with_checkpoint = true;
    case 'T':
        return style->tab_separated = true;
    case JSON:
        return options->json = true;
    case COMPARE:
        options->compare = optarg;
        return true;
    case FIGURES:
        return options->figures = true;
    case HTML:
        options->html = read_page_name(optarg);
        return true;
    case MAP:
        options->map_line = optarg ? read_number("--map", optarg, 1, UINT32_MAX) : 0;
        return options->map = true;
    default:
        return false;
    }
}

static void check_combination(const struct options *options)
{
    const struct settings *settings = &options->settings;
    if (options->huge &&
        (settings->graded || settings->cost || settings->latency || options->map || options->html))
        fatal("--huge only checks, so it cannot go with -p, --cost, --latency, --map or --html");
    if (options->compare && (options->json || options->autolab || options->map || options->html))
        fatal(
            "--compare prints a table of its own, so it cannot go with --json, -A, --map or "
            "--html");
    if (settings->graded && !settings->timed)
        fatal("-c checks correctness only, so it cannot give a grade; name the trace with -f");
    if (settings->graded && settings->level == CHECK_PLACEMENT)
        fatal("a grade needs the checks that -d 0 leaves out");
    if (options->story && (options->json || options->compare))
        fatal("--story prints a report of its own, so it cannot go with --json or --compare");
    if (options->json && (options->autolab || options->map))
        fatal("--json prints nothing else, so it cannot go with %s", options->map ? "--map" : "-A");
}

struct options read_options(int argc, char **argv)
{
    struct options options = {
        .settings = {.level = CHECK_PAYLOADS, .timed = true},
        .style = {.verbosity = VERBOSITY_TABLE, .colour = wants_colour(stdout)},
        .heap_limit = DEFAULT_HEAP_LIMIT,
    };
    char letters[32];
    snprintf(letters, sizeof letters, "-hpAf:c:t:lVd:Ds:%s", edition_of(MM_EDITION)->own_options);

    for (int option; (option = getopt_long(argc, argv, letters, long_options, NULL)) != -1;) {
        if (option == 'h' || option == VERSION) {
            if (option == 'h')
                print_help();
            else
                puts("mdriver " LAB_VERSION);
            finish_output();
            exit(STATUS_PASSED);
        }
        if (!take_run_option(&options, option) && !take_output_option(&options, option))
            reject_option();
    }
    while (optind < argc)
        suite_add_file(&options.suite, argv[optind++]);
    check_combination(&options);
    options.style.is_part_of_suite = options.suite.count > 0;
    options.settings.skips_split = !options.json && !options.map && !options.html &&
                                   options.style.verbosity < VERBOSITY_DETAIL;
    options.settings.record_growth = options.map || options.html;
    return options;
}
