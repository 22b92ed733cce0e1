/*
 * Runs the compiler on a submission: once to preprocess it, and then once for each build.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"
#include "compile/interface.h"
#include "config.h"

#define ROW(constant, name, ...) {#name, __VA_ARGS__},
const struct build_row build_rows[BUILD_COUNT] = {FOR_EACH_BUILD(ROW)};

/* Asks it, since cc may be either. */
struct compiler find_compiler(const char *command)
{
    struct command probe = {0};
    char *macros;
    command_add_words(&probe, command);
    command_add_words(&probe, "-E -dM -x c /dev/null");
    tool_run(&probe, &macros);

    const char *clang = strstr(macros, "__clang_major__ "), *gcc = strstr(macros, "__GNUC__ ");
    const char *version = clang ? clang : gcc;
    struct compiler compiler = {command, clang != NULL,
                                version ? (int)strtol(strchr(version, ' '), NULL, 10) : 0};
    free(macros);
    return compiler;
}

/*
 * Files were written for the compilers of their day, whose warnings must not turn into errors, and
 * under which a plain `inline` function always links.
 */
static void add_dialect(struct command *command, const struct compiler *compiler)
{
    command_add_words(command, "-std=gnu11 -fgnu89-inline -fno-common -fno-strict-aliasing");
    if (compiler->is_clang)
        command_add_words(command,
                          "-Qunused-arguments -Wno-unknown-warning-option -Wno-error=implicit-int "
                          "-Wno-error=implicit-function-declaration -Wno-error=int-conversion "
                          "-Wno-error=incompatible-pointer-types -Wno-error=return-type "
                          "-Wno-error=incompatible-function-pointer-types "
                          "-Wno-error=return-mismatch");
    else
        command_add_words(command, compiler->version >= 14 ? "-fmax-errors=20 -fpermissive"
                                                           : "-fmax-errors=20");
}

/* It borrows ThreadSanitizer's calls, without its runtime. */
static void add_instrumentation(struct command *command, const struct compiler *compiler)
{
    /*
     * Lines are kept from sharing code, such as a call of exit, which would be blamed on just one.
     * gcc would expand some calls of memcpy out of the hooks' sight. clang's driver refuses the
     * sanitizer at 32 bits. In DWARF 5, addr2line loses inlined functions, and mixes up files.
     */
    command_add_words(command, compiler->is_clang
                                   ? "-mllvm -enable-tail-merge=false -mllvm "
                                     "-sink-common-insts=false -mllvm -hoist-common-insts=false "
                                     "-mllvm -tsan-instrument-read-before-write -Xclang"
                                   : "-fno-crossjumping -fno-tree-tail-merge -fno-builtin "
                                     "-fno-var-tracking -fno-schedule-insns2");
    command_add_words(command, "-fsanitize=thread -fsanitize-coverage=trace-pc -gdwarf-4 -g1 -w");
    /* So that every caller stays on the stack. */
    command_add(command, "-fno-optimize-sibling-calls");
}

static struct command start_command(const struct build_options *options, enum build_kind build)
{
    const struct compiler *compiler = &options->compiler;
    struct command command = {0};

    command_add_words(&command, compiler->command);
    add_dialect(&command, compiler);
    if (options->product == PRODUCT_TRIAL) {
        command_add(&command, "-O0");
    } else {
        command_add(&command, options->lines_only ? "-g1" : "-g");
        command_add_words(&command, options->debug ? "-O0 -g3" : build_rows[build].optimization);
    }
    command_add_words(&command, options->product == PRODUCT_LIBRARY ? "-fPIC -fvisibility=hidden"
                                                                    : "-fno-pie");
    /* A section for each, so that the linker can drop what nothing uses. */
    command_add_words(&command, "-ffunction-sections -fdata-sections -fdiagnostics-color=never");
    command_add_words(&command, options->header->edition->warnings);
    for (char *const *flag = options->flags; *flag; flag++)
        command_add(&command, "%s", *flag);
    if (build == BUILD_PLAIN)
        return command;

    /* The user's flags must not undo what this build is for. */
    command_add(&command, "%s", build_rows[build].optimization);
    add_instrumentation(&command, compiler);
    if (build == BUILD_UNOPTIMIZED && compiler->version >= (compiler->is_clang ? 8 : 12))
        command_add(&command, "-ftrivial-auto-var-init=pattern");
    return command;
}

static void add_fit(struct command *command, const char *fit)
{
    char *name = must_copy(fit);
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    command_add(command, "-DMM_FIT=MM_FIT_%s", name);
    free(name);
}

/* A header is looked for beside the file, then among the course's files, and then among ours. */
static struct command source_command(const struct build_options *options, const struct unit *unit)
{
    struct command command = start_command(options, BUILD_PLAIN);

    /* Without fortification, memcpy keeps its name, and is timed the same on every system. */
    command_add_words(&command, "-DDRIVER -U_FORTIFY_SOURCE");
    /* There is one thread, and the driver must know where all of the file's variables are. */
    command_add_words(&command, "-D__thread= -D_Thread_local=");
    command_add(&command, "-DMM_EDITION_NAME=%s", options->header->name);
    command_add(&command, "-DMM_ALIGNMENT=%d", options->alignment);
    command_add(&command, "-DMM_HEAP_LIMIT_MIB=%d", LAB_HEAP_LIMIT_MIB);
    if (options->fit)
        add_fit(&command, options->fit);
    /* Older systems' headers gave offsetof without being asked. */
    command_add_words(&command, "-include stddef.h -include");
    command_add(&command, "%s/editions/%s.h", options->home, options->header->name);
    if (options->supplied)
        command_add(&command, "-I%s", options->supplied);
    command_add(&command, "-I%s/editions/include", options->home);
    command_add(&command, "-I%s", options->home);
    for (size_t i = 0; i < unit->flags.count; i++)
        command_add(&command, "%s", unit->flags.words[i]);
    command_add_words(&command, "-x c");
    command_add(&command, "%s%s", *unit->source == '-' ? "./" : "", unit->source);
    return command;
}

/* FOLDER/NAME.EXTENSION. A supporting source has its number after the name. */
static char *unit_path(const struct build_options *options, size_t unit, const char *name,
                       const char *extension)
{
    return unit == 0 ? must_format("%s/%s.%s", options->folder, name, extension)
                     : must_format("%s/%s-%zu.%s", options->folder, name, unit, extension);
}

static char *text_path(const struct build_options *options, size_t unit, enum build_kind build)
{
    const struct build_row *row = &build_rows[build];
    return unit_path(options, unit, row->definition ? row->name : "submission", "i");
}

char *object_path(const struct build_options *options, size_t unit, enum build_kind build)
{
    return unit_path(options, unit, build_rows[build].name, "raw.o");
}

/* In the dialect in which `inline` always links, `extern inline` never does. */
static void drop_extern_before_inline(struct text *text)
{
    for (char *word = text->own; (word = strstr(word, "extern")); word += strlen("extern")) {
        const char *next = word + strlen("extern");
        next += strspn(next, " \t");
        next += starts_with(next, "__") ? 2 : 0;
        if (word > text->own && !is_word_character(word[-1]) && starts_with(next, "inline") &&
            (!is_word_character(next[strlen("inline")]) || starts_with(next, "inline__")))
            memset(text->all + (word - text->own), ' ', strlen("extern"));
    }
}

/* If it fails, the unit's text is empty. */
static bool preprocess_to(const char *path, const struct build_options *options, struct unit *unit,
                          enum build_kind build, char **messages)
{
    struct command command = source_command(options, unit);
    if (build_rows[build].definition)
        command_add(&command, "-D%s", build_rows[build].definition);
    command_add_words(&command, "-E -o");
    command_add(&command, "%s", path);

    bool succeeded = tool_run(&command, messages);
    char *all = succeeded ? read_file(path, SIZE_MAX / 4, NULL) : must_copy("");
    if (!all)
        fatal_errno("cannot read %s", path);
    text_free(&unit->text);
    unit->text = text_parse(all, options->home);
    drop_extern_before_inline(&unit->text);
    return succeeded;
}

/* A file may write bool before anything has defined it. */
static const char *type_at(const char *code, regmatch_t part)
{
    if (part.rm_so < 0)
        return "";
    return code[part.rm_so] == 'v' ? "void" : (code[part.rm_so] == 'i' ? "int" : "_Bool");
}

/* Lets mm.h declare mm_checkheap as the file defines it, whatever the edition expects. */
static void follow_checker(struct unit *unit)
{
#define TYPE "(void|int|bool|_Bool)"
    char *code = squeeze(unit->text.own);
    regmatch_t parts[4];
    if (matches(code, "(static )?\\b" TYPE " mm_checkheap ?\\( ?" TYPE "?( \\w+)? ?\\) ?\\{",
                parts))
        command_add(&unit->flags, "-DMM_OWN_CHECKER=%s%s mm_checkheap(%s)",
                    parts[1].rm_so < 0 ? "" : "static ", type_at(code, parts[2]),
                    type_at(code, parts[3]));
    free(code);
}

/* A file in the lab's root that asks for the old labs' config.h finds the course's instead. */
static void follow_config(const struct build_options *options, struct unit *unit)
{
    char *config = must_format("%s/config.h", options->home), *real = realpath(config, NULL);
    for (size_t i = 0; real && i < unit->text.file_count; i++) {
        char *included =
            unit->text.files[i].is_own ? realpath(unit->text.files[i].path, NULL) : NULL;
        if (included && strcmp(included, real) == 0) {
            command_add(&unit->flags, "-include");
            command_add(&unit->flags, "%s/editions/include/config.h", options->home);
        }
        free(included);
    }
    free(real);
    free(config);
}

/* Defines the constant that interface.h reads. */
static void add_return_type(FILE *out, const struct text *text, const char *function)
{
    static const char *const arguments[] = {"void", "int", "_Bool"};
    char *word = must_format("\\b%s\\s*\\(", function);
    bool is_declared = matches(text->own, word, NULL);
    fprintf(out, "const unsigned char %s_returns = 0", function);
    for (size_t i = 0; is_declared && i < COUNT_OF(arguments); i++)
        fprintf(
            out,
            " | _Generic(&%s, int (*)(%s): %d, _Bool (*)(%s): %d, void (*)(%s): %d, default: 0)",
            function, arguments[i], RETURNS_INT, arguments[i], RETURNS_BOOL, arguments[i],
            RETURNS_VOID);
    fputs(";\n", out);
    free(word);
}

static void save_text(const char *path, const struct build_options *options,
                      const struct unit *unit)
{
    FILE *out = fopen(path, "we");
    if (!out)
        fatal_errno("cannot write %s", path);
    fprintf(out, "%s\n# 1 \"<built-in>\" 3\n", unit->text.all);
    if (unit->number == 0)
        add_return_type(out, &unit->text, "mm_init");
    if (unit->number == 0 && options->header->edition->has_checker)
        add_return_type(out, &unit->text, "mm_checkheap");
    if (ferror(out) || fclose(out) != 0)
        fatal_errno("cannot write %s", path);
}

bool preprocess(const struct build_options *options, struct unit *unit, enum build_kind build,
                char **messages)
{
    bool is_first = !unit->text.all;
    size_t flags = unit->flags.count;
    char *path = text_path(options, unit->number, build);
    bool succeeded = preprocess_to(path, options, unit, build, messages);
    if (succeeded && is_first) {
        follow_checker(unit);
        follow_config(options, unit);
    }
    if (unit->flags.count > flags)
        succeeded = preprocess_to(path, options, unit, build, NULL);
    if (succeeded)
        save_text(path, options, unit);
    free(path);
    return succeeded;
}

struct text preprocess_copy(const struct build_options *options, const struct unit *unit,
                            const char *copy, size_t length, char **messages)
{
    struct unit other = {.source = unit_path(options, unit->number, "copy", "c")};
    char *folder = folder_of(unit->source), *path = unit_path(options, unit->number, "copy", "i");
    if (!write_file(other.source, copy, length))
        fatal_errno("cannot write %s", other.source);
    for (size_t i = 0; i < unit->flags.count; i++)
        command_add(&other.flags, "%s", unit->flags.words[i]);
    command_add(&other.flags, "-iquote%s", folder);

    preprocess_to(path, options, &other, BUILD_PLAIN, messages);
    if (remove(other.source) != 0)
        fatal_errno("cannot remove %s", other.source);
    struct text text = other.text;
    other.text = (struct text){0};
    unit_free(&other);
    free(path);
    free(folder);
    return text;
}

void unit_free(struct unit *unit)
{
    for (size_t i = 0; i < unit->flags.count; i++)
        free(unit->flags.words[i]);
    free(unit->flags.words);
    free(unit->source);
    text_free(&unit->text);
}

struct running_tool start_compiling(const struct build_options *options, const struct unit *unit,
                                    enum build_kind build)
{
    struct command command = start_command(options, build);
    char *text = text_path(options, unit->number, build);
    char *object = object_path(options, unit->number, build);
    command_add(&command, "%s", text);
    command_add_words(&command, "-pipe -c -o");
    command_add(&command, "%s", object);
    free(object);
    free(text);
    return tool_start(&command);
}

struct running_tool start_checking(const struct build_options *options, const struct unit *unit,
                                   bool quick)
{
    struct command command = source_command(options, unit);
    command_add_words(&command, quick ? "-fsyntax-only" : "-g0 -S -o /dev/null");
    return tool_start(&command);
}
