/*
 * Runs the compiler on a submission.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compile/compile.h"
#include "config.h"
#include "util/util.h"

#define STAGED_FILE "%s/source/submission.c"

/* Files were written for the compilers of their day, whose warnings must not turn into errors. */
#define DIALECT                                                                                    \
    "-std=gnu17 -fno-common -Wno-error=implicit-function-declaration "                             \
    "-Wno-error=implicit-int -Wno-error=int-conversion -Wno-error=incompatible-pointer-types"

#define ROW(constant, name, ...) {#name, __VA_ARGS__},
const struct build_row build_rows[BUILD_COUNT] = {FOR_EACH_BUILD(ROW)};

/* Frees `text`. */
static void stage_header(const struct build_options *options, const char *name, char *text)
{
    char *path = must_format("%s/source/%s", options->folder, name);
    if (!write_file(path, text, strlen(text)))
        fatal_errno("cannot write %s", path);
    free(text);
    free(path);
}

/* A file that includes config.h wants these two names from the old labs' one. */
static void stage_headers(const struct build_options *options)
{
    stage_header(options, "mm.h", must_format("#include \"%s/mm.h\"\n", options->home));
    stage_header(options, "memlib.h", must_format("#include \"%s/memlib.h\"\n", options->home));
    stage_header(options, "config.h",
                 must_format("#ifndef ALIGNMENT\n#define ALIGNMENT %s\n#endif\n"
                             "#ifndef MAX_HEAP\n#define MAX_HEAP (%d * (1L << 20))\n#endif\n",
                             options->alignment, LAB_HEAP_LIMIT_MIB));
}

/*
 * A compiler looks for "mm.h" beside the file first, and a file in an old lab's folder would get
 * that lab's header whatever the edition. So it is compiled through a link, beside ours.
 */
void stage_source(const struct build_options *options)
{
    char *stage = must_format("%s/source", options->folder);
    char *link = must_format(STAGED_FILE, options->folder);
    char *target = realpath(options->source, NULL);

    if (!target || access(target, R_OK) != 0)
        fatal_errno("cannot read %s", options->source);
    if (!remove_tree(stage) || !make_folders(stage) || symlink(target, link) != 0)
        fatal_errno("cannot prepare %s", stage);
    stage_headers(options);
    free(target);
    free(link);
    free(stage);
}

static void add_fit(struct command *command, const char *fit)
{
    char *name = must_copy(fit);
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    command_add(command, "-DMM_FIT=MM_FIT_%s", name);
    free(name);
}

/*
 * The dialect in which a plain `inline` function always links is the one in which an `extern
 * inline` function need not. So each file gets the one that suits its habit.
 */
static bool says_extern_inline(const struct build_options *options)
{
    enum { LONGEST_SEARCHED = 2 << 20 };
    size_t length;
    char *text = read_file(options->source, LONGEST_SEARCHED, &length);
    bool says = text && memmem(text, length, "extern inline", strlen("extern inline"));
    free(text);
    return says;
}

static struct command start_command(const struct build_options *options, enum build_kind build)
{
    struct command command = {0};
    command_add_words(&command, options->cc);
    command_add(&command, "%s",
                options->debug && build != BUILD_UNOPTIMIZED ? "-Og"
                                                             : build_rows[build].optimization);
    command_add_words(&command,
                      "-g -fno-strict-aliasing -fno-pie -fdiagnostics-color=never " DIALECT);
    if (!says_extern_inline(options))
        command_add(&command, "-fgnu89-inline");
    command_add(&command, "-ffile-prefix-map=" STAGED_FILE "=%s", options->folder, options->source);
    return command;
}

struct command compiler_command(const struct build_options *options)
{
    struct command command = start_command(options, BUILD_PLAIN);
    char *own_folder = folder_of(options->source);

    /* Without fortification, memcpy keeps its name, and is timed the same on every system. */
    command_add_words(&command, "-DDRIVER -U_FORTIFY_SOURCE");
    if (options->debug)
        command_add(&command, "-DDEBUG");
    command_add(&command, "-DMM_EDITION=%d", options->edition->year);
    command_add(&command, "-DMM_ALIGNMENT=%s", options->alignment);
    if (options->fit)
        add_fit(&command, options->fit);
    command_add(&command, "-iquote%s", own_folder);
    command_add(&command, "-I%s", options->home);
    command_add(&command, "-I%s/src/compile/include", options->home);
    command_add(&command, STAGED_FILE, options->folder);
    free(own_folder);
    return command;
}

static char *text_path(const struct build_options *options, enum build_kind build)
{
    const struct build_row *row = &build_rows[build];
    return must_format("%s/%s.i", options->folder, row->definition ? row->name : "submission");
}

struct running_tool start_preprocessor(const struct build_options *options, enum build_kind build)
{
    struct command command = compiler_command(options);
    char *path = text_path(options, build);
    if (build_rows[build].definition)
        command_add(&command, "-D%s", build_rows[build].definition);
    command_add_words(&command, options->edition->warnings);
    command_add_words(&command, "-E -o");
    command_add(&command, "%s", path);
    free(path);
    return tool_start(&command);
}

char *read_preprocessed(const struct build_options *options, enum build_kind build)
{
    char *path = text_path(options, build), *text = read_file(path, SIZE_MAX / 4, NULL);
    if (!text)
        fatal_errno("cannot read %s", path);
    free(path);
    return text;
}

struct running_tool start_compiling(const struct build_options *options, enum build_kind build)
{
    struct command command = start_command(options, build);
    char *path = text_path(options, build);
    if (build == BUILD_PLAIN)
        command_add_words(&command, options->edition->warnings);
    else
        add_instrumentation(&command, options);
    command_add(&command, "%s", path);
    command_add_words(&command, "-pipe -c -o");
    command_add(&command, "%s/%s.raw.o", options->folder, build_rows[build].name);
    free(path);
    return tool_start(&command);
}

char *source_messages(const struct build_options *options)
{
    struct command command = compiler_command(options);
    char *messages;
    command_add_words(&command, options->edition->warnings);
    command_add_words(&command, "-g0 -S -o /dev/null");
    tool_run(&command, &messages);
    return unstage_messages(options, messages);
}

char *unstage_messages(const struct build_options *options, char *messages)
{
    char *staged = must_format(STAGED_FILE, options->folder);
    char *result, *rest = messages;
    size_t length;
    FILE *out = open_memstream(&result, &length);
    if (!out)
        fatal("out of memory");

    for (char *found; (found = strstr(rest, staged)); rest = found + strlen(staged))
        fprintf(out, "%.*s%s", (int)(found - rest), rest, options->source);
    fputs(rest, out);
    if (fclose(out) != 0)
        fatal("out of memory");
    free(staged);
    free(messages);
    return result;
}

/* Asks the compiler, which sees through comments and into included files. */
bool offers_fit(const struct build_options *options)
{
    struct build_options without_fit = *options;
    without_fit.fit = NULL;
    char *texts[2];

    for (int i = 0; i < 2; i++) {
        struct command command = compiler_command(&without_fit);
        command_add_words(&command, "-E -w");
        /* A value that changes the output of any line that uses it. */
        if (i == 1)
            command_add(&command, "-DMM_FIT=)");
        tool_run(&command, &texts[i]);
    }
    bool differs = strcmp(texts[0], texts[1]) != 0;
    free(texts[0]);
    free(texts[1]);
    return differs;
}

static bool compiles(const struct build_options *options)
{
    struct command command = compiler_command(options);
    command_add(&command, "-fsyntax-only");
    return tool_run(&command, NULL);
}

static char *describe(const struct build_options *given, const struct build_options *working)
{
    int year = working->edition->year;
    char *settings = must_format("EDITION=%d%s", year, working->cc != given->cc ? " CC=clang" : "");
    char *advice = suggest_make(settings, given->source);
    char *hint =
        working->edition == given->edition
            ? must_format("This file compiles with clang, so %s", advice)
            : must_format("This file compiles under the %d edition. If that is your lab, %s", year,
                          advice);
    free(advice);
    free(settings);
    return hint;
}

static char *try_editions(const struct build_options *given, const char *cc)
{
    struct build_options other = *given;
    other.cc = cc;
    if (cc != given->cc && compiles(&other))
        return describe(given, &other);
    for (int i = 0; i < EDITION_COUNT; i++) {
        other.edition = &editions[i];
        if (other.edition != given->edition && compiles(&other))
            return describe(given, &other);
    }
    return NULL;
}

char *find_build_hint(const struct build_options *options)
{
    /* If its syntax is fine as it is, then the trouble lies elsewhere. */
    if (compiles(options))
        return NULL;
    char *hint = try_editions(options, options->cc);
    if (!hint && !strstr(options->cc, "clang") && tool_exists("clang"))
        hint = try_editions(options, "clang");
    return hint;
}

/* The text of a string literal that starts after its opening quote. */
static char *unquote(const char *text, const char *end)
{
    char *result = must_calloc((size_t)(end - text) + 1, 1), *out = result;
    for (; text < end; text++) {
        unsigned code;
        int digits = 0;
        if (*text == '\\' && sscanf(++text, "%3o%n", &code, &digits) == 1)
            text += digits - 1;
        *out++ = digits ? (char)code : *text;
    }
    return result;
}

/* A line marker, # 1 "path" 1, tells of each header. A system header's has a 3 as well. */
char *list_inputs(const struct build_options *options)
{
    static const char start[] = "# 1 \"", finish[] = "\" 1";
    char *text = read_preprocessed(options, BUILD_PLAIN), *inputs = must_copy("");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (!starts_with(line, start) || !ends_with(line + strlen(start), finish))
            continue;
        char *path = unquote(line + strlen(start), line + strlen(line) - strlen(finish));
        add_input(&inputs, path);
        free(path);
    }
    free(text);
    return inputs;
}
