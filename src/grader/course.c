/*
 * Finds the tools and the traces, makes the hidden variants, and fingerprints them all.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "grader/grader.h"

static void add_file(struct digest *digest, const char *path)
{
    char bytes[1 << 16];
    FILE *in = fopen(path, "rbe");
    for (size_t length; in && (length = fread(bytes, 1, sizeof bytes, in)) > 0;)
        digest_add(digest, bytes, length);
    if (!in || ferror(in) || fclose(in) != 0)
        fatal_errno("cannot read %s", path);
    digest_add_text(digest, file_name(path));
}

static char *read_part(const char *folder, const char *name)
{
    char *path = must_format("%s/%s", folder, name), *text = read_file(path, SOURCE_LIMIT, NULL);
    if (!text)
        fatal_errno("cannot read %s, which `make grader` writes", path);
    free(path);
    return text;
}

/* ---- The handout's own allocators ---- */

static const char *after_comment(const char *text)
{
    const char *end = starts_with(text, "/*") ? strstr(text + 2, "*/") : NULL;
    return end ? end + 2 : starts_with(text, "//") ? text + strcspn(text, "\n") : text;
}

/* Filling in the team's names, or reformatting, is not yet work on the lab. */
static struct digest_text hash_of_code(const char *text)
{
    struct digest digest = digest_start();
    for (const char *end; *text; text = end) {
        if ((end = after_comment(text)) != text)
            continue;
        end = token_end(text);
        if (*text != '"' && *text != '\\' && !(*text & 0x80) && !isspace((unsigned char)*text))
            digest_add(&digest, text, (size_t)(end - text));
    }
    return digest_text(digest);
}

bool is_starter(const struct course *course, const char *text)
{
    struct digest_text hash = hash_of_code(text);
    for (size_t i = 0; i < course->starters.count; i++)
        if (strcmp(hash.text, hash_of_code(course->starters.list[i]).text) == 0)
            return true;
    return false;
}

/* ---- The course ---- */

static void add_starter(struct course *course, const char *folder, const char *name)
{
    char *text = read_part(folder, name);
    digest_add_text(&course->fingerprint, text);
    if (*text)
        strings_add(&course->starters, text);
    else
        free(text);
}

/* make leaves them beside this program. */
static void find_parts(struct course *course)
{
    char *program = program_path(), *folder = folder_of(program);
    char *sources = read_part(folder, "checksums");
    course->tools = must_format("%s/tools", folder);
    course->home = read_part(folder, "home");
    course->supplied = read_part(folder, "supplied");
    course->jail_options = read_part(folder, "jail-options");
    course->build_options = read_part(folder, "build-options");
    add_starter(course, folder, "starter-naive");
    add_starter(course, folder, "starter-textbook");
    add_starter(course, folder, "starter-course");
    digest_add_text(&course->fingerprint, sources);

    /* What --single prints is stored as it is, so there the policy counts too. */
    if (course->options->single)
        add_file(&course->fingerprint, program);
    free(sources);
    free(folder);
    free(program);
}

static void add_settings(struct course *course)
{
    const struct grading_options *options = course->options;
    const double settings[] = {
        LAB_MEASURING_SETTINGS,
        is_huge_graded(),
        options->single,
        options->single && options->checkpoint,
    };
    digest_add(&course->fingerprint, settings, sizeof settings);
    digest_add_text(&course->fingerprint, options->seed ? options->seed : "");
    digest_add_text(&course->fingerprint, course->failure_prefix ? course->failure_prefix : "");
    for (size_t i = 0; i < course->public.count; i++) {
        const struct trace *trace = &course->public.traces[i];
        add_file(&course->fingerprint, trace->path);
        digest_add(&course->fingerprint, &trace->weight, sizeof trace->weight);
    }
}

/* A student who worked out one trace's number would learn nothing of the seed, or of the others. */
static uint64_t seed_for(const char *name, const char *seed)
{
    struct digest digest = digest_start();
    digest_add_text(&digest, file_name(name));
    digest_add_text(&digest, seed);
    return digest_number(digest);
}

static struct suite hide(const struct suite *public, const char *seed)
{
    struct suite hidden = {must_calloc(public->count, sizeof *hidden.traces), public->count};
    for (size_t i = 0; i < public->count; i++)
        hidden.traces[i] =
            trace_variant(&public->traces[i], seed_for(public->traces[i].path, seed));
    return hidden;
}

struct course course_open(const struct grading_options *options)
{
    struct course course = {.options = options, .fingerprint = digest_start()};
    find_parts(&course);
    if (kept_option(options, KEPT_TRACES))
        suite_add_folder(&course.public, kept_option(options, KEPT_TRACES));
    else
        load_course_suite(&course.public, course.home, options->course);
    if (options->single == SINGLE_TEXT)
        course.failure_prefix = must_format("%s/reports/", options->output);
    if (options->seed) {
        course.hidden = hide(&course.public, options->seed);
        course.checker_seed = seed_for("the checker", options->seed);
    }
    add_settings(&course);
    return course;
}

void course_close(struct course *course)
{
    strings_free(&course->starters);
    suite_free(&course->hidden);
    suite_free(&course->public);
    free(course->failure_prefix);
    free(course->build_options);
    free(course->jail_options);
    free(course->tools);
    free(course->supplied);
    free(course->home);
}
