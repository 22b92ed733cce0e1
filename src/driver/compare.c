/*
 * Compares the figures of two runs: of one allocator before and after a change, or of two.
 */
#include "driver/history.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Utilization is exact, so any change that shows in the table is real. */
#define MIN_UTILIZATION_CHANGE 0.001

/* The stated uncertainty leaves out what differs between runs, such as where the code lies. */
#define MIN_TRACE_SPEED_CHANGE 0.20
#define MIN_MEAN_SPEED_CHANGE 0.06
#define MIN_UNCERTAINTIES 3

enum { CHANGES_SHOWN = 6 };

static uint64_t hash_trace(const struct trace_result *trace)
{
    uint64_t hash = hash_bytes(trace->name, strlen(trace->name));
    return scramble(scramble(hash + trace->trace->count) + trace->trace->peak_bytes);
}

static struct figures figures_of_trace(const struct trace_result *trace)
{
    bool is_timed = !is_too_short_to_time(trace->trace);
    return (struct figures){
        .id = trace->outcome == OUTCOME_UNFINISHED ? 0 : hash_trace(trace),
        .passed = !has_failure(trace),
        .utilization = counts_as_passed(trace) ? trace->utilization : NAN,
        .speed = is_timed ? trace->speed.libc_seconds / trace->speed.seconds : NAN,
        .uncertainty = trace->speed.uncertainty,
    };
}

struct run_figures figures_of(const struct run *run, const struct result *result)
{
    const struct scores *scores = &result->scores;
    struct run_figures figures = {
        .program = hash_file(run->binary.path),
        .index = scores->index,
        .whole = {0, result_is_valid(result), scores->utilization, scores->speed,
                  scores->speed_uncertainty},
        .traces = must_calloc(result->trace_count, sizeof *figures.traces),
        .trace_count = result->trace_count,
    };
    for (size_t i = 0; i < result->trace_count; i++) {
        figures.traces[i] = figures_of_trace(&result->traces[i]);
        figures.whole.id += figures.traces[i].id;
    }
    return figures;
}

const struct figures *find_figures(const struct run_figures *figures, uint64_t id)
{
    for (size_t i = 0; i < figures->trace_count; i++)
        if (figures->traces[i].id == id)
            return &figures->traces[i];
    return NULL;
}

/*
 * As text.
 */

static void print_line(FILE *out, const char *label, const struct figures *figures)
{
    fprintf(out, "%s %016" PRIx64 " %d %g %g %g\n", label, figures->id, figures->passed,
            figures->utilization, figures->speed, figures->uncertainty);
}

void print_figures(FILE *out, const struct run_figures *figures)
{
    fprintf(out, "program %016" PRIx64 " %g\n", figures->program, figures->index);
    for (size_t i = 0; i < figures->trace_count; i++)
        print_line(out, "trace", &figures->traces[i]);
    print_line(out, "whole", &figures->whole);
}

static struct figures parse_line(const char *numbers)
{
    char *rest;
    struct figures figures = {.id = strtoull(numbers, &rest, 16)};
    figures.passed = strtol(rest, &rest, 10) != 0;
    figures.utilization = strtod(rest, &rest);
    figures.speed = strtod(rest, &rest);
    figures.uncertainty = strtod(rest, &rest);
    return figures;
}

bool parse_figures(const char *text, struct run_figures *figures)
{
    *figures = (struct run_figures){.index = NAN};
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *numbers = line + strcspn(line, " \n");
        char *rest;
        if (starts_with(line, "program ")) {
            figures->program = strtoull(numbers, &rest, 16);
            figures->index = strtod(rest, NULL);
        } else if (starts_with(line, "trace ")) {
            figures->traces =
                make_room(figures->traces, figures->trace_count, sizeof *figures->traces);
            figures->traces[figures->trace_count++] = parse_line(numbers);
        } else if (starts_with(line, "whole ")) {
            figures->whole = parse_line(numbers);
            return true;
        }
    }
    free(figures->traces);
    *figures = (struct run_figures){.index = NAN};
    return false;
}

/*
 * Before and after.
 */

struct figure_change {
    const char *name;
    const struct figures *before, *now;
    bool in_utilization, in_speed;
    double size; /* only to sort by */
};

static struct figure_change find_change(const char *name, const struct figures *before,
                                        const struct figures *now, double min_speed_change)
{
    double utilization = fabs(now->utilization - before->utilization);
    double speed = fabs(log(now->speed / before->speed));
    double noise = MIN_UNCERTAINTIES * hypot(now->uncertainty, before->uncertainty);
    struct figure_change change = {name,
                                   before,
                                   now,
                                   utilization >= MIN_UTILIZATION_CHANGE,
                                   speed > fmax(noise, min_speed_change),
                                   0};
    /* Twice the speed is worth about as much as ten points of utilization. */
    change.size = (change.in_utilization ? utilization : 0) + (change.in_speed ? speed / 7 : 0);
    return change;
}

static int largest_first(const void *a, const void *b)
{
    const struct figure_change *first = a, *second = b;
    return (first->size < second->size) - (first->size > second->size);
}

static void add_change(struct table *table, const struct figure_change *change)
{
    const struct figures *before = change->before, *now = change->now;
    table_row(table, change->name);
    if (change->in_utilization) {
        table_cell(table, "%.1f%% -> %.1f%%", 100 * before->utilization, 100 * now->utilization);
        table_colour(table, now->utilization > before->utilization ? COLOUR_GOOD : COLOUR_BAD);
    } else {
        table_cell(table, "same");
    }
    if (change->in_speed) {
        table_cell(table, "%#.3gx -> %#.3gx", before->speed, now->speed);
        table_colour(table, now->speed > before->speed ? COLOUR_GOOD : COLOUR_BAD);
    } else {
        table_cell(table, isnan(now->speed + before->speed) ? "-" : "same");
    }
}

/* Fills `changes`, which has room for every trace, and returns how many there are. */
static size_t find_changes(struct figure_change *changes, const struct result *result,
                           const struct run_figures *before, const struct run_figures *now,
                           double min_speed_change)
{
    size_t count = 0;
    for (size_t i = 0; i < now->trace_count; i++) {
        const struct figures *earlier = find_figures(before, now->traces[i].id);
        if (!earlier)
            continue;
        changes[count] =
            find_change(result->traces[i].name, earlier, &now->traces[i], min_speed_change);
        count += changes[count].size > 0;
    }
    qsort(changes, count, sizeof *changes, largest_first);
    return count;
}

static bool is_same_test(const struct run_figures *a, const struct run_figures *b)
{
    return a->whole.id == b->whole.id && a->whole.passed && b->whole.passed;
}

/* False if there are none. */
static bool print_new_figures(FILE *out, const struct result *result,
                              const struct run_figures *before, const struct run_figures *now,
                              const struct text_style *style)
{
    double unless_same = before->program == now->program ? INFINITY : 0;
    struct figure_change *changes = must_calloc(now->trace_count, sizeof *changes);
    size_t count = find_changes(changes, result, before, now, MIN_TRACE_SPEED_CHANGE + unless_same);
    struct figure_change mean =
        find_change("mean", &before->whole, &now->whole, MIN_MEAN_SPEED_CHANGE + unless_same);
    bool in_mean = is_same_test(before, now) && now->trace_count > 1 && mean.size > 0;

    bool any = count > 0 || in_mean;
    if (any) {
        size_t shown =
            count < CHANGES_SHOWN || style->verbosity >= VERBOSITY_DETAIL ? count : CHANGES_SHOWN;
        struct table table = {0};
        fputc('\n', out);
        table_row(&table, "since the last run");
        table_cell(&table, "util");
        table_cell(&table, "vs libc");
        for (size_t i = 0; i < shown; i++)
            add_change(&table, &changes[i]);
        if (in_mean)
            add_change(&table, &mean);
        table_print(out, &table, style);
        if (shown < count)
            fprintf(out, "%zu more changed less.\n", count - shown);
        if (in_mean && !isnan(before->index + now->index))
            fprintf(out, "The index went from %.0f to %.0f.\n", before->index, now->index);
    }
    free(changes);
    return any;
}

void print_run_changes(FILE *out, const struct result *result, const struct run_figures *before,
                       const struct run_figures *now, const struct text_style *style)
{
    size_t seen = 0, mended = 0, broken = 0;
    for (size_t i = 0; i < now->trace_count; i++) {
        const struct figures *earlier = find_figures(before, now->traces[i].id);
        seen += earlier != NULL;
        mended += earlier && !earlier->passed && now->traces[i].passed;
        broken += earlier && earlier->passed && !now->traces[i].passed;
    }
    if (mended || broken)
        fprintf(out, "Since the last run: %zu trace%s newly passed, %zu newly failed.\n", mended,
                plural(mended), broken);
    if (seen && now->whole.passed && !print_new_figures(out, result, before, now, style) && !mended)
        fputs("Nothing has changed since the last run, beyond noise.\n", out);
}

/*
 * Two allocators.
 */

#define OTHER_DRIVER "build/other/mdriver"

static char *run_or_fail(struct command *command, const char *action, const char *file)
{
    char *output;
    if (!tool_run(command, &output)) {
        print_lines(stderr, "", output);
        fatal("cannot %s %s", action, file);
    }
    return output;
}

/* Under this driver's settings, so that both files are on one scale. The caller frees its path. */
static char *build_other(const struct build_info *info, const char *file)
{
    char *path = realpath(file, NULL), *folder = NULL;
    if (!path)
        fatal_errno("cannot read %s", file);
    if (unsetenv("MAKEFLAGS") != 0)
        fatal_errno("cannot run make");

    struct command command = {0};
    for (const char *word = info->make; *word; word += *word == '\n') {
        int length = (int)strcspn(word, "\n");
        if (command.count > 0 && strcmp(command.words[command.count - 1], "-C") == 0 && !folder)
            folder = must_format("%.*s", length, word);
        command_add(&command, "%.*s", length, word);
        word += length;
    }
    if (!folder)
        fatal("this driver does not know how it was built; run make again");
    command_add(&command, "MM=%s", path);
    command_add(&command, OTHER_DRIVER);
    free(run_or_fail(&command, "build", file));
    free(path);
    append(&folder, "/" OTHER_DRIVER);
    return folder;
}

static struct run_figures measure_other(const struct run *run, const char *file, char **arguments)
{
    char *driver = build_other(run->info, file);
    struct command command = {0};
    command_add(&command, "%s", driver);
    command_add(&command, "--figures");
    free(driver);
    for (char **argument = arguments; *argument; argument++)
        command_add(&command, "%s", *argument);
    char *output = run_or_fail(&command, "run", file);
    struct run_figures figures;
    if (!parse_figures(output, &figures))
        fatal("the driver for %s gave no figures", file);
    free(output);
    return figures;
}

static void add_utilization(struct table *table, const struct figures *figures)
{
    if (figures && !figures->passed)
        table_cell(table, "fails");
    else
        table_number(table, figures ? 100 * figures->utilization : NAN, 1, "%");
}

static void add_pair(struct table *table, const char *name, const struct figures *own,
                     const struct figures *other, double min_speed_change)
{
    struct figure_change change = {0};
    if (other)
        change = find_change(name, other, own, min_speed_change);
    table_row(table, name);
    add_utilization(table, own);
    if (change.in_utilization)
        table_colour(table, own->utilization > other->utilization ? COLOUR_GOOD : COLOUR_BAD);
    add_utilization(table, other);
    table_number(table, own->speed, 3, "x");
    if (change.in_speed)
        table_colour(table, own->speed > other->speed ? COLOUR_GOOD : COLOUR_BAD);
    table_number(table, other ? other->speed : NAN, 3, "x");
}

static void print_contender(FILE *out, char letter, const char *file,
                            const struct run_figures *figures)
{
    fprintf(out, "%c: ", letter);
    print_text(out, file);
    if (!figures->whole.passed)
        fputs(", which fails", out);
    else if (!isnan(figures->index))
        fprintf(out, ", with an index of %.0f", figures->index);
    fputc('\n', out);
}

static void print_comparison(FILE *out, const struct result *result, const struct run_figures *own,
                             const char *other_file, const struct run_figures *other,
                             const struct text_style *style)
{
    static const char *const headings[] = {"util A", "util B", "vs libc A", "vs libc B"};
    struct table table = {0};
    table_row(&table, "trace");
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_cell(&table, "%s", headings[i]);
    for (size_t i = 0; i < own->trace_count; i++)
        add_pair(&table, result->traces[i].name, &own->traces[i],
                 find_figures(other, own->traces[i].id), MIN_TRACE_SPEED_CHANGE);
    if (own->trace_count > 1)
        add_pair(&table, "mean", &own->whole, &other->whole, MIN_MEAN_SPEED_CHANGE);
    table_print(out, &table, style);
    fputc('\n', out);
    print_contender(out, 'A', result->info->source, own);
    print_contender(out, 'B', other_file, other);
}

/* Neither side of a comparison needs advice, or its failures explained. */
static struct result evaluate_plainly(struct run *run, const struct suite *suite)
{
    run->settings.failure_folder = run->settings.advice_folder = NULL;
    struct result result = evaluate(run, suite);
    clear_progress();
    return result;
}

bool compare_with(FILE *out, struct run *run, const struct options *options, char **arguments)
{
    struct run_figures other = measure_other(run, options->compare, arguments);
    struct result result = evaluate_plainly(run, &options->suite);
    struct run_figures own = figures_of(run, &result);
    print_comparison(out, &result, &own, options->compare, &other, &options->style);
    if (options->style.is_part_of_suite && !isnan(own.index))
        fputs("These are the indexes of the traces that you named, not the real ones.\n", out);
    free(own.traces);
    free(other.traces);
    result_free(&result);
    return own.whole.passed;
}

void serve_comparison(FILE *out, struct run *run, const struct suite *suite)
{
    struct result result = evaluate_plainly(run, suite);
    struct run_figures figures = figures_of(run, &result);
    fputc('\n', out); /* ends any line that the allocator has left open */
    print_figures(out, &figures);
    free(figures.traces);
    result_free(&result);
}
