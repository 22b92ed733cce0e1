/*
 * Takes one submission through the steps that compile.h lists, and says why if it does not build.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compile/compile.h"

enum { MAX_UNITS = 16, MAX_MESSAGE_BYTES = 64 << 10 };

struct build_progress {
    const struct build_options *options;
    struct unit units[MAX_UNITS];
    size_t unit_count;
    char *messages; /* the compiler's, for the plain build of the first unit */
    struct build_info info;
};

static void show(const struct build_options *options, const char *messages)
{
    if (options->product == PRODUCT_TRIAL)
        return;
    char *start = must_format("%.*s", MAX_MESSAGE_BYTES, messages);
    print_lines(stderr, "", start);
    if (strlen(messages) > MAX_MESSAGE_BYTES)
        fprintf(stderr, "\n[%zu bytes left out]\n", strlen(messages) - MAX_MESSAGE_BYTES);
    free(start);
}

/* Returns false, for `return reject()`. */
static bool reject(const struct build_options *options, const char *reason, const char *name)
{
    char *message = must_format("%s: error: %s%s\n", options->source, reason, name);
    show(options, message);
    free(message);
    return false;
}

/* A compiler complains of each NUL byte in turn, and UTF-16 has one in every character. */
const char *find_encoding_fault(const char *path)
{
    size_t length, zeros = 0;
    char *bytes = read_file(path, MAX_SOURCE_BYTES, &length);
    if (!bytes)
        fatal_errno("cannot read %s", path);
    for (size_t i = 0; i < length; i++)
        zeros += bytes[i] == '\0';
    bool has_mark = starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff");
    free(bytes);
    if (has_mark)
        return "the file is saved as UTF-16; save it as UTF-8";
    return zeros > length / 100 ? "the file is not text, or is UTF-16; save your C source as UTF-8"
                                : NULL;
}

/* Asks the preprocessor, which sees through comments and into included files. */
static bool offers_fit(const struct build_options *options)
{
    struct build_options without = *options;
    struct unit units[2] = {{.source = must_copy(options->source)},
                            {.source = must_copy(options->source)}};
    without.fit = NULL;
    /* A value that changes any line that uses it. */
    command_add(&units[1].flags, "-DMM_FIT=)");
    bool differs = !preprocess(&without, &units[0], BUILD_PLAIN, NULL) ||
                   !preprocess(&without, &units[1], BUILD_PLAIN, NULL) ||
                   strcmp(units[0].text.own, units[1].text.own) != 0;
    unit_free(&units[0]);
    unit_free(&units[1]);
    return differs ||
           reject(options,
                  "this allocator offers no choice of placement, so leave out FIT=", options->fit);
}

static bool is_read_already(const struct build_progress *progress, const char *real_path)
{
    bool found = false;
    for (size_t u = 0; u < progress->unit_count; u++) {
        const struct text *text = &progress->units[u].text;
        for (size_t i = 0; !found && i < text->file_count; i++) {
            char *other = text->files[i].is_own ? realpath(text->files[i].path, NULL) : NULL;
            found = other && strcmp(other, real_path) == 0;
            free(other);
        }
    }
    return found;
}

/* list.c, if `header` is list.h and has that beside it. It may well be no part of the allocator. */
static void add_supporting_source(struct build_progress *progress, const char *header)
{
    struct unit unit = {must_format("%.*s.c", (int)strlen(header) - 2, header),
                        .number = progress->unit_count};
    char *real = realpath(unit.source, NULL), *messages = NULL;
    bool wanted = real && !is_read_already(progress, real);
    if (wanted && tool_finish(start_checking(progress->options, &unit, true), &messages) &&
        preprocess(progress->options, &unit, BUILD_PLAIN, NULL)) {
        progress->units[progress->unit_count++] = unit;
    } else {
        show(progress->options, messages ? messages : "");
        unit_free(&unit);
    }
    free(messages);
    free(real);
}

static void find_supporting_sources(struct build_progress *progress)
{
    for (size_t u = 0; u < progress->unit_count; u++)
        for (size_t i = 0; i < progress->units[u].text.file_count; i++) {
            const struct text_file *file = &progress->units[u].text.files[i];
            if (file->is_own && file->is_included && ends_with(file->path, ".h") &&
                !matches(file_name(file->path), "^(mm|memlib)\\.h$", NULL) &&
                progress->unit_count < MAX_UNITS)
                add_supporting_source(progress, file->path);
        }
}

/* Makes the texts for a build that has a definition. False if they are no different. */
static bool has_own_texts(const struct build_progress *progress, enum build_kind build)
{
    bool succeeded = true, differs = false;
    for (size_t u = 0; succeeded && u < progress->unit_count; u++) {
        struct unit unit = {must_copy(progress->units[u].source), .number = u};
        succeeded = preprocess(progress->options, &unit, build, NULL);
        differs |= !have_same_code(&unit.text, &progress->units[u].text);
        unit_free(&unit);
    }
    return succeeded && differs;
}

static bool wants_build(const struct build_progress *progress, enum build_kind build)
{
    const struct build_options *options = progress->options;
    if (build == BUILD_PLAIN || options->product != PRODUCT_DRIVER)
        return build == BUILD_PLAIN;
    return build != BUILD_DEBUG ||
           (options->header->edition->has_checker && has_own_texts(progress, build));
}

/*
 * Messages about the source are clearer than those about its preprocessed text, and the same but
 * for a few that concern macros and layout. They take another compilation, so a quick check goes
 * first. If the file hides warnings, only the text, from which that has been removed, shows them.
 */
static void choose_messages(struct build_progress *progress, struct running_tool check,
                            bool compiled)
{
    const struct unit *unit = &progress->units[0];
    char *messages;
    tool_finish(check, &messages);
    if ((*messages || *progress->messages) && !may_hide_warnings(unit)) {
        free(messages);
        if (tool_finish(start_checking(progress->options, unit, false), &messages) == compiled) {
            free(progress->messages);
            progress->messages = must_copy(messages);
        }
    }
    free(messages);
}

/* Every compiler starts before any is waited for. True if the plain build was made. */
static bool compile_builds(struct build_progress *progress)
{
    const struct build_options *options = progress->options;
    struct running_tool compilers[BUILD_COUNT][MAX_UNITS];
    uint8_t *has_build = progress->info.has_build;

    for (enum build_kind build = 0; build < BUILD_COUNT; build++) {
        has_build[build] = wants_build(progress, build);
        for (size_t u = 0; has_build[build] && u < progress->unit_count; u++)
            compilers[build][u] = start_compiling(options, &progress->units[u], build);
    }
    bool checks = options->product != PRODUCT_TRIAL;
    struct running_tool check = {0};
    if (checks)
        check = start_checking(options, &progress->units[0], true);

    for (enum build_kind build = 0; build < BUILD_COUNT; build++) {
        bool started = has_build[build];
        for (size_t u = 0; started && u < progress->unit_count; u++)
            has_build[build] &= tool_finish(
                compilers[build][u], build == BUILD_PLAIN && u == 0 ? &progress->messages : NULL);
        if (build == BUILD_PLAIN && checks)
            choose_messages(progress, check, has_build[build]);
    }
    show(options, progress->messages);
    return has_build[BUILD_PLAIN];
}

static bool gather_builds(struct build_progress *progress)
{
    char *messages;
    bool gathered = gather(progress->options, progress->unit_count, BUILD_PLAIN, &messages);
    show(progress->options, messages);
    free(messages);
    for (enum build_kind build = BUILD_PLAIN + 1; gathered && build < BUILD_COUNT; build++)
        if (progress->info.has_build[build])
            progress->info.has_build[build] =
                gather(progress->options, progress->unit_count, build, NULL);
    return gathered;
}

/* The linker would let a file reach its other builds by these, or report work that it never did. */
#define DRIVERS_NAMES "^(__start_|__stop_|hook_|__tsan_|__sanitizer_cov_|mm_\\w+\\.)"

static bool is_linkable(const struct build_options *options, const struct object *object)
{
    static const char *const required[] = {"mm_init", "mm_malloc", "mm_free", "mm_realloc"};
    bool needs_realloc = !options->settings_chosen && !options->header->no_realloc;
    for (size_t i = 0; i < COUNT_OF(required) - !needs_realloc; i++)
        if (!object_exports(object, required[i]))
            return reject(options, "the file does not define ", required[i]);
    for (size_t i = 0; i < object->table.symbol_count; i++) {
        const struct symbol *symbol = &object->table.symbols[i];
        if (symbol->indirect)
            return reject(options, "an indirect function would run outside the driver's watch: ",
                          symbol->name);
        if (!symbol->defined && symbol->global && matches(symbol->name, DRIVERS_NAMES, NULL))
            return reject(options, "this name belongs to the driver: ", symbol->name);
    }
    return true;
}

static bool examine(struct build_progress *progress)
{
    const struct build_options *options = progress->options;
    const struct edition *edition = options->header->edition;
    struct build_info *info = &progress->info;
    struct object object = read_gathered(options, BUILD_PLAIN);
    bool linkable = is_linkable(options, &object);

    if (linkable && options->product == PRODUCT_DRIVER) {
        const struct unit *unit = &progress->units[0];
        char *disguise = find_disguise(options, unit);
        /* A build for debugging has code in it that the scored one lacks. */
        if (!options->debug) {
            check_rules(&object, info);
            check_warnings(&object, unit, disguise, progress->messages, info);
        }
        find_uncounted_work(&object, &unit->text, disguise, info);
        free(disguise);
    }
    info->has_checker = edition->has_checker && object_exports(&object, "mm_checkheap");
    info->has_calloc = edition->has_calloc && object_exports(&object, "mm_calloc");
    info->has_realloc = !options->header->no_realloc && object_exports(&object, "mm_realloc");
    object_free(&object);
    return linkable;
}

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", (text) ? (text) : "")

static void describe(const struct build_options *options, struct build_info *info)
{
    char *flags = NULL;
    for (char *const *flag = options->flags; *flag; flag++)
        append(&flags, "%s%s", flags ? " " : "", *flag);
    info->debug = options->debug;
    SET_TEXT(info->flags, flags);
    SET_TEXT(info->edition, options->header->name);
    SET_TEXT(info->fit, options->fit);
    SET_TEXT(info->source, options->source);
    SET_TEXT(info->home, options->home);
    SET_TEXT(info->course, options->course);
    SET_TEXT(info->hint, options->note);
    SET_TEXT(info->make, options->make);
    free(flags);
}

/* The driver gets the submission's own files, to notice when it is out of date. */
static void list_inputs(struct build_progress *progress, char **inputs)
{
    char *own = NULL;
    for (size_t u = 0; u < progress->unit_count; u++) {
        text_add_inputs(&progress->units[u].text, true, &own);
        text_add_inputs(&progress->units[u].text, false, inputs);
    }
    SET_TEXT(progress->info.inputs, own);
    free(own);
}

/* Code reaches its globals by 32-bit addresses, and the linker's complaint names none of them. */
static bool link_builds(struct build_progress *progress)
{
    enum { SURELY_LINKABLE_BYTES = 1 << 30 };
    struct build_info *info = &progress->info;
    char *messages;
    bool linked = link_program(progress->options, info, &messages);
    if (!linked && info->static_bytes > SURELY_LINKABLE_BYTES)
        reject(progress->options, "too large to link: ", info->broken[RULE_STATIC_DATA]);
    else
        show(progress->options, messages);
    free(messages);
    return linked;
}

static bool take_steps(struct build_progress *progress, char **inputs)
{
    const struct build_options *options = progress->options;
    char *messages;
    bool preprocessed = preprocess(options, &progress->units[0], BUILD_PLAIN, &messages);
    if (!preprocessed)
        show(options, messages);
    free(messages);
    if (!preprocessed || (options->settings_chosen && find_other_lab(progress->units[0].text.own)))
        return false;

    find_supporting_sources(progress);
    describe(options, &progress->info);
    if (inputs)
        list_inputs(progress, inputs);
    return compile_builds(progress) && gather_builds(progress) && examine(progress) &&
           link_builds(progress);
}

bool build_program(const struct build_options *options, char **inputs)
{
    /* The old program goes first, so that a failed build cannot be mistaken for a good one. */
    if (unlink(options->output) != 0 && errno != ENOENT)
        fatal_errno("cannot replace %s", options->output);
    const char *fault = find_encoding_fault(options->source);
    if (fault)
        return reject(options, fault, "");
    if (options->fit && !offers_fit(options))
        return false;

    struct build_progress progress = {
        options, {{.source = must_copy(options->source)}}, .unit_count = 1};
    bool built = take_steps(&progress, inputs);
    char *hint = built || options->product == PRODUCT_TRIAL
                     ? NULL
                     : find_build_hint(options, progress.units[0].text.own);
    if (built && *progress.info.hint)
        hint = must_copy(progress.info.hint);
    if (hint) {
        fputc('\n', stderr);
        print_paragraph(stderr, "", hint);
        fputc('\n', stderr);
    }
    for (size_t u = 0; u < progress.unit_count; u++)
        unit_free(&progress.units[u]);
    free(progress.messages);
    free(hint);
    return built;
}
