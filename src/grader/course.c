/*
 * Finds the tools and the traces, makes the hidden variants, and fingerprints them all.
 */
#include "grader/course.h"

#include <stdlib.h>
#include <string.h>

#include "trace/trace.h"
#include "util/util.h"

const char *const public_headers[] = {
    "mm.h", "memlib.h", "config.h", "src/compile/include/contracts.h", NULL,
};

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

static void add_files(struct digest *digest, const char *folder, const char *const *names)
{
    for (; *names; names++) {
        char *path = must_format("%s/%s", folder, *names);
        add_file(digest, path);
        free(path);
    }
}

static char *read_part(const char *folder, const char *name)
{
    char *path = must_format("%s/%s", folder, name), *text = read_file(path, 1 << 16, NULL);
    if (!text)
        fatal_errno("cannot read %s, which `make grader` writes", path);
    free(path);
    return text;
}

/* make leaves them beside this program. */
static void find_parts(struct course *course)
{
    static const char *const parts[] = {
        "grader",       "compiler-version", "tools/mmbuild",
        "tools/mmjail", "tools/worker.o",   "tools/ignored_calls.o",
        NULL,
    };
    char *program = program_path(), *folder = folder_of(program);
    course->tools = must_format("%s/tools", folder);
    course->home = read_part(folder, "home");
    course->jail_options = read_part(folder, "jail-options");
    course->build_options = read_part(folder, "build-options");
    add_files(&course->fingerprint, folder, parts);
    add_files(&course->fingerprint, course->home, public_headers);
    free(folder);
    free(program);
}

/* A student who worked out one trace's number would learn nothing of the seed, or of the others. */
static uint64_t seed_for(const struct trace *trace, const char *seed)
{
    struct digest digest = digest_start();
    digest_add_text(&digest, file_name(trace->path));
    digest_add_text(&digest, seed);
    return digest_number(digest);
}

static struct suite hide(const struct suite *public, const char *seed)
{
    struct suite hidden = {must_calloc(public->count, sizeof *hidden.traces), public->count};
    for (size_t i = 0; i < public->count; i++)
        hidden.traces[i] = trace_variant(&public->traces[i], seed_for(&public->traces[i], seed));
    return hidden;
}

struct course course_open(const struct grading_options *options)
{
    struct course course = {.single = options->single, .fingerprint = digest_start()};
    find_parts(&course);
    if (options->traces)
        suite_add_folder(&course.public, options->traces);
    else
        suite_add_default(&course.public, course.home);
    if (options->single == SINGLE_TEXT)
        course.failure_prefix = must_format("%s/reports/", options->output);
    if (options->seed)
        course.hidden = hide(&course.public, options->seed);

    for (size_t i = 0; i < course.public.count; i++)
        add_file(&course.fingerprint, course.public.traces[i].path);
    digest_add_text(&course.fingerprint, options->seed ? options->seed : "");
    digest_add(&course.fingerprint, &course.single, sizeof course.single);
    digest_add_text(&course.fingerprint, course.failure_prefix ? course.failure_prefix : "");
    return course;
}

void course_close(struct course *course)
{
    suite_free(&course->hidden);
    suite_free(&course->public);
    free(course->failure_prefix);
    free(course->build_options);
    free(course->jail_options);
    free(course->tools);
    free(course->home);
}
