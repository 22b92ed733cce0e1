/*
 * Keeps a student's history: the last figures, the best file, and traces that once failed.
 * It lies outside build/, so that make clean spares it. A run goes on if it cannot be written.
 */
#include "driver/history.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HISTORY_FOLDER ".mdriver"

enum { MAX_FILE_BYTES = 16 << 20 };

/* All of them are replayed at every run, which must stay quick. */
enum { MAX_KEPT_TRACES = 50, MAX_KEPT_BYTES = 8 << 10 };

/* The caller frees it. A path makes one folder, whose name cannot lead elsewhere or be a pattern.
 */
static char *path_of(const struct build_info *info, const char *name)
{
    enum { MAX_NAME = 200 };
    const char *source = info->source + (starts_with(info->source, "./") ? 2 : 0);
    size_t length = strlen(source);
    char *folder = must_format("%s%s%s", source + (length > MAX_NAME ? length - MAX_NAME : 0),
                               *info->fit ? "-" : "", info->fit);
    for (char *unsafe = folder; (unsafe = strpbrk(unsafe, "/\\*?["));)
        *unsafe = '_';
    char *path = must_format(HISTORY_FOLDER "/%s/%s", folder, name);
    free(folder);
    return path;
}

static bool save(const char *path, const void *bytes, size_t length)
{
    char *folder = folder_of(path);
    bool saved = make_folders(folder) && write_file(path, bytes, length);
    if (!saved && errno != EACCES && errno != EROFS)
        warning("cannot write %s: %m", path);
    free(folder);
    return saved;
}

static struct run_figures load_figures(const char *path)
{
    struct run_figures figures;
    char *text = read_file(path, MAX_FILE_BYTES, NULL);
    parse_figures(text ? text : "", &figures);
    free(text);
    return figures;
}

static void save_figures(const char *path, const struct run_figures *figures)
{
    struct text_stream text;
    print_figures(text_open(&text), figures);
    char *lines = text_close(&text);
    save(path, lines, text.length);
    free(lines);
}

/* Each best has a name of its own, so that none is lost when the scale or the suite changes. */
static char *best_file(const struct build_info *info, double index)
{
    char name[32];
    snprintf(name, sizeof name, "best-%.0f.c", index);
    return path_of(info, name);
}

/* make ran where the driver is, which may not be where we run. */
static char *read_source(const struct run *run, size_t *length)
{
    const char *source = run->info->source;
    char *folder = folder_of(run->binary.path);
    char *path = must_format("%s/%s", *source == '/' ? "" : folder, source);
    char *text = read_file(path, MAX_FILE_BYTES, length);
    free(path);
    free(folder);
    return text;
}

static bool keep_source(const struct run *run, const char *path)
{
    size_t length;
    char *text = read_source(run, &length);
    bool kept = text && save(path, text, length);
    free(text);
    return kept;
}

static void record_best(FILE *out, const struct run *run, const struct run_figures *now)
{
    const struct build_info *info = run->info;
    char *path = path_of(info, "best");
    struct run_figures best = load_figures(path);
    bool has_best = best.whole.id == now->whole.id;
    bool is_other_program = !has_best || best.program != now->program;
    bool is_better = now->whole.passed && (!has_best || now->index > best.index);
    char *file = best_file(info, is_better ? now->index : best.index);

    if (is_other_program && is_better && keep_source(run, file)) {
        save_figures(path, now);
        fputs("This is your best index so far. The file is kept as ", out);
        print_paragraph(out, "", file);
    } else if (is_other_program && has_best && now->whole.passed && best.index >= now->index + 1) {
        fprintf(out, "Your best index so far is %.0f. That file is kept as ", best.index);
        print_paragraph(out, "", file);
    }
    free(file);
    free(best.traces);
    free(path);
}

/* A run of a few traces leaves the whole suite's figures for the next whole run to compare with. */
void record_progress(FILE *out, const struct run *run, const struct result *result,
                     const struct text_style *style)
{
    /* These results are not those of the file that is there now. */
    char *edited_since = find_stale_source(run->info);
    if (edited_since) {
        free(edited_since);
        return;
    }
    bool is_whole_suite = !style->is_part_of_suite;
    char *whole_path = path_of(run->info, "last"), *part_path = path_of(run->info, "last-part");
    bool has_part = !is_whole_suite && access(part_path, F_OK) == 0;
    struct run_figures before = load_figures(has_part ? part_path : whole_path);
    struct run_figures now = figures_of(run, result);

    print_run_changes(out, result, &before, &now, style);
    save_figures(is_whole_suite ? whole_path : part_path, &now);
    if (is_whole_suite && access(part_path, F_OK) == 0 && unlink(part_path) != 0)
        warning("cannot remove %s: %m", part_path);
    if (is_whole_suite && now.index > 0 && !*run->info->flags)
        record_best(out, run, &now);

    free(now.traces);
    free(before.traces);
    free(part_path);
    free(whole_path);
}

/*
 * Regression tests.
 */

static glob_t find_kept(const struct build_info *info)
{
    glob_t found = {0};
    char *pattern = path_of(info, "*.rep");
    if (glob(pattern, 0, NULL, &found) == GLOB_NOSPACE)
        fatal("out of memory");
    free(pattern);
    return found;
}

/* Named by its requests, so that a bug that shows on every run is kept once. */
static void keep_trace(const struct build_info *info, const char *reproducer)
{
    size_t length;
    char *text = read_file(reproducer, MAX_KEPT_BYTES, &length);
    if (!text)
        return;
    const char *requests = text;
    while (*requests == '#')
        requests += strcspn(requests, "\n") + (strchr(requests, '\n') != NULL);

    char name[32];
    snprintf(name, sizeof name, "%08" PRIx32 ".rep",
             (uint32_t)hash_bytes(requests, strlen(requests)));
    char *path = path_of(info, name);
    save(path, text, length);
    free(path);
    free(text);
}

void keep_reproducers(const struct result *result)
{
    glob_t kept = find_kept(result->info);
    for (size_t i = 0; i < result->trace_count && kept.gl_pathc < MAX_KEPT_TRACES; i++) {
        const struct failure *failure = &result->traces[i].failure;
        if (failure->reproducer && !failure->same_as)
            keep_trace(result->info, failure->reproducer);
    }
    globfree(&kept);
}

/* The caller frees both the suite and the result. */
static struct result run_kept(const struct run *run, struct suite *suite, bool explained)
{
    glob_t kept = find_kept(run->info);
    for (size_t i = 0; i < kept.gl_pathc; i++)
        suite_add_file(suite, kept.gl_pathv[i]);
    globfree(&kept);

    struct run quick = *run;
    quick.settings = (struct settings){
        .level = run->settings.level,
        .skips_split = true,
        .jobs = run->settings.jobs,
        .failure_folder = explained ? run->settings.failure_folder : NULL,
        .driver = run->settings.driver,
    };
    return suite->count ? evaluate(&quick, suite) : result_new(run->info, NULL, 0);
}

/* Of the first that fails, or NULL. */
static const struct trace_result *first_failed_trace(const struct result *result)
{
    for (size_t i = 0; i < result->trace_count; i++)
        if (has_failure(&result->traces[i]))
            return &result->traces[i];
    return NULL;
}

bool replay_kept_traces(FILE *out, const struct run *run, const struct text_style *style)
{
    struct suite suite = {0};
    struct result result = run_kept(run, &suite, false);
    const struct trace_result *failure = first_failed_trace(&result);
    if (failure) {
        print_coloured(out, style, COLOUR_BAD, "A trace kept from an earlier bug fails: ");
        print_paragraph(out, "", failure->trace->path);
    } else if (suite.count > 0) {
        fprintf(out, "Traces kept from earlier bugs: %zu of %zu pass.\n", suite.count, suite.count);
    }
    result_free(&result);
    suite_free(&suite);
    return !failure;
}

void explain_kept_failure(FILE *out, const struct run *run, const struct text_style *style)
{
    struct suite suite = {0};
    struct result result = run_kept(run, &suite, true);
    const struct trace_result *failure = first_failed_trace(&result);
    if (failure) {
        fputs("\nThe suite passes, but a trace kept from an earlier bug does not.\n\n", out);
        print_failure(out, failure, style);
    }
    result_free(&result);
    suite_free(&suite);
}
