/*
 * Works out the edition, the word size and the compiler that a file needs.
 *
 * The edition comes from signs in the file's text, confirmed by compiling it. What no text shows,
 * such as whether a pointer is assumed to fit in 4 bytes, is found by running it on trial/trial.c.
 */
#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compile/compile.h"

enum { NATIVE_BITS = sizeof(void *) * CHAR_BIT, MAX_HEADER_BYTES = 1 << 20 };

/* How far the trial got. */
enum outcome { CANNOT_RUN, FAILS, PASSES_BUT_FOR_CORNERS, PASSES };

struct build_settings {
    const struct edition_header *header;
    struct compiler compiler;
    int bits;
    bool lacks_32_bits; /* it was meant for them, and this machine cannot run such a program */
};

/* What a file's text, and the files beside it, say of the lab that it came from. */
struct edition_signs {
    char *code;          /* its own, with the paths of its own headers, and white space squeezed */
    bool has_own_header; /* an mm.h that is not ours */
};

static struct edition_header *headers;
static size_t header_count;

/* The text after "#define NAME ", or NULL. The caller frees it. */
static char *definition_of(const char *text, const char *name)
{
    char *pattern = must_format("(^|\n)#define %s\\b *([^\n]*)", name);
    regmatch_t parts[4];
    bool found = matches(text, pattern, parts);
    free(pattern);
    return found
               ? must_format("%.*s", (int)(parts[2].rm_eo - parts[2].rm_so), text + parts[2].rm_so)
               : NULL;
}

static int number_of(const char *text, const char *name, int otherwise)
{
    char *value = definition_of(text, name);
    int number = value ? (int)strtol(value, NULL, 10) : otherwise;
    free(value);
    return number;
}

static char *read_beside(const char *folder, const char *name)
{
    char *path = must_format("%s/%s", folder, name);
    char *text = read_file(path, MAX_HEADER_BYTES, NULL);
    free(path);
    return text ? text : must_copy("");
}

static void add_header(const char *folder, const char *name)
{
    char *text = read_beside(folder, name), *sign = definition_of(text, "MM_SIGN");
    int year = ends_with(name, ".h") ? number_of(text, "MM_EDITION", 0) : 0;
    if (year) {
        headers = make_room(headers, header_count, sizeof *headers);
        headers[header_count++] = (struct edition_header){
            .name = must_format("%.*s", (int)strlen(name) - 2, name),
            .edition = edition_of(year),
            .alignment = number_of(text, "MM_OWN_ALIGNMENT", 8),
            .bits = number_of(text, "MM_OWN_BITS", 0),
            .sign = sign ? unquote(sign, token_end(sign)) : NULL,
            .no_realloc = number_of(text, "MM_NO_REALLOC", 1) == 0,
        };
    }
    free(sign);
    free(text);
}

/* Courses before years, since a course's files also bear the signs of the year that it follows. */
static int by_precedence(const struct dirent **a, const struct dirent **b)
{
    int years = !!isdigit((unsigned char)*(*a)->d_name) - !!isdigit((unsigned char)*(*b)->d_name);
    return years ? years : strcmp((*a)->d_name, (*b)->d_name);
}

static void read_headers(const char *home)
{
    char *folder = must_format("%s/editions", home);
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, by_precedence);
    if (count < 0)
        fatal_errno("cannot read %s", folder);
    for (int i = 0; i < count; i++) {
        add_header(folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    free(folder);
}

const struct edition_header *find_edition(const char *home, const char *name)
{
    if (!headers)
        read_headers(home);
    for (size_t i = 0; i < header_count; i++)
        if (strcmp(headers[i].name, name) == 0)
            return &headers[i];
    fatal("there is no %s edition", name);
}

static struct edition_signs collect_evidence(const struct build_options *options, char **inputs)
{
    struct build_options usual = *options;
    struct unit unit = {.source = must_copy(options->source)};
    usual.header = find_edition(options->home, DEFAULT_EDITION);
    /* A header that is missing now may be there next time, so such a choice is never current. */
    if (!preprocess(&usual, &unit, BUILD_PLAIN, NULL) && inputs)
        add_input(inputs, "\n");
    if (inputs)
        text_add_inputs(&unit.text, false, inputs);

    struct edition_signs evidence = {squeeze(unit.text.own), false};
    for (size_t i = 0; i < unit.text.file_count; i++) {
        const struct text_file *file = &unit.text.files[i];
        if (!file->is_own || !file->is_included)
            continue;
        append(&evidence.code, " /%s", file_name(file->path));
        evidence.has_own_header |= strcmp(file_name(file->path), "mm.h") == 0;
    }
    unit_free(&unit);
    return evidence;
}

static bool bears_sign(const char *code, const char *sign)
{
    const char *more = strstr(sign, " && ");
    char *first = must_format("%.*s", more ? (int)(more - sign) : INT_MAX, sign);
    bool found = matches(code, first, NULL);
    free(first);
    return found && (!more || bears_sign(code, more + strlen(" && ")));
}

static struct build_options options_for(const struct build_options *options,
                                        struct build_settings choice)
{
    struct build_options changed = *options;
    changed.header = choice.header;
    changed.alignment = choice.header->alignment;
    changed.note = NULL;
    changed.compiler = choice.compiler;
    changed.fit = NULL;
    changed.product = PRODUCT_TRIAL;
    return changed;
}

/* Unless NULL, `messages` gets the compiler's, which the caller frees. */
static bool compile_with(const struct build_options *options, struct build_settings choice,
                         char **messages)
{
    struct build_options changed = options_for(options, choice);
    struct unit unit = {.source = must_copy(options->source)};
    bool compiled = preprocess(&changed, &unit, BUILD_PLAIN, NULL) &&
                    tool_finish(start_checking(&changed, &unit, true), messages);
    unit_free(&unit);
    return compiled;
}

static bool compiles(const struct build_options *options, struct build_settings choice)
{
    return compile_with(options, choice, NULL);
}

/* Editions differ only in what they declare, so none of them mends a missing semicolon. */
static bool lacks_declarations(const struct build_options *options, struct build_settings choice)
{
    char *messages = NULL;
    compile_with(options, choice, &messages);
    bool lacks = messages &&
                 matches(messages, "undeclared|unknown type|conflicting types|redefinition", NULL);
    free(messages);
    return lacks;
}

/* Changes `choice` to clang if only that compiles it. */
static bool some_compiler_does(const struct build_options *options, struct build_settings *choice,
                               bool any_cc)
{
    if (compiles(options, *choice))
        return true;
    if (!any_cc || choice->compiler.is_clang || !tool_exists("clang"))
        return false;
    struct build_settings with_clang = *choice;
    with_clang.compiler = find_compiler("clang");
    if (!compiles(options, with_clang))
        return false;
    *choice = with_clang;
    return true;
}

/* The 2002 edition's mm.h is the only one without calloc. */
static const struct edition_header *likeliest_edition(const struct build_options *options,
                                                      const struct edition_signs *evidence)
{
    for (size_t i = 0; i < header_count; i++)
        if (headers[i].sign && bears_sign(evidence->code, headers[i].sign))
            return &headers[i];
    bool is_old = evidence->has_own_header && !strstr(evidence->code, "mm_calloc");
    return find_edition(options->home, is_old ? "2002" : DEFAULT_EDITION);
}

/* Sets the edition and the compiler. If nothing compiles it, the likeliest gives the best errors.
 */
static bool find_compilable(const struct build_options *options,
                            const struct edition_signs *evidence, bool any_cc,
                            struct build_settings *choice)
{
    choice->header = likeliest_edition(options, evidence);
    if (some_compiler_does(options, choice, any_cc))
        return true;
    if (!lacks_declarations(options, *choice))
        return false;
    /* The years first this time: no sign speaks for a course. */
    for (size_t i = header_count; i-- > 0;) {
        struct build_settings other = *choice;
        other.header = &headers[i];
        if (other.header != choice->header && compiles(options, other)) {
            *choice = other;
            return true;
        }
    }
    return false;
}

static enum outcome try(const struct build_options *options, struct build_settings choice)
{
    struct build_options changed = options_for(options, choice);
    char *cc = choice.bits == NATIVE_BITS
                   ? must_copy(choice.compiler.command)
                   : must_format("%s -m%d", choice.compiler.command, choice.bits);
    char *program = must_format("%s/trial", options->folder), *output = NULL;
    char *link[] = {must_format("%s/src/compile/trial/trial.c", options->home),
                    must_format("-I%s/src", options->home), "-no-pie", "-lm", NULL};
    changed.compiler.command = cc;
    changed.link_arguments = link;
    changed.output = program;
    changed.debug = false;
    changed.settings_chosen = true;

    /* Through a shell, since it is no fault of ours if this kind of program cannot start here. */
    if (build_program(&changed, NULL)) {
        struct command command = {0};
        command_add_words(&command, "/bin/sh -c");
        command_add(&command, "exec \"$0\" %d", changed.alignment);
        command_add(&command, "%s", program);
        tool_run(&command, &output);
    }
    size_t stages = output ? strspn(output, "+") : 0;
    free(output);
    free(link[0]);
    free(link[1]);
    free(program);
    free(cc);
    return stages < PASSES ? (enum outcome)stages : PASSES;
}

/* Whether the file's own folder has a Makefile, and it builds for this machine. */
static bool was_built_natively(const struct build_options *options)
{
    char *folder = folder_of(options->source), *makefile = read_beside(folder, "Makefile");
    bool native = *makefile && !matches(makefile, "(^|\n)[^#\n]*-m32", NULL);
    free(makefile);
    free(folder);
    return native;
}

/* For an edition that was written for 32 bits, and that many courses have since moved to 64. */
static void find_bits(const struct build_options *options, int first, struct build_settings *choice)
{
    struct build_settings other = *choice;
    choice->bits = first;
    other.bits = first == 32 ? NATIVE_BITS : 32;
    enum outcome outcome = other.bits == first ? PASSES : try(options, *choice);
    if (outcome > FAILS)
        return;
    enum outcome second = try(options, other);
    if (second > FAILS || (second > outcome && first == 32))
        *choice = other;
    choice->lacks_32_bits = first == 32 ? outcome == CANNOT_RUN && second == FAILS
                                        : outcome == FAILS && second == CANNOT_RUN;
}

/* Such a file compiles under both 2002 and 2015. If it fails as the one, it may be the other. */
static bool could_be_2002(const struct edition_signs *evidence, struct build_settings choice)
{
    return strcmp(choice.header->name, DEFAULT_EDITION) == 0 &&
           !matches(evidence->code, "\\bmm_(calloc|checkheap)\\b", NULL);
}

static bool works(const struct build_options *options, struct build_settings choice)
{
    return try(options, choice) >=
           (choice.header->edition->has_corner_cases ? PASSES : PASSES_BUT_FOR_CORNERS);
}

static struct build_settings choose_freely(const struct build_options *options,
                                           const struct edition_signs *evidence, bool any_cc)
{
    struct build_settings choice = {.compiler = options->compiler, .bits = NATIVE_BITS};
    bool compiled = find_compilable(options, evidence, any_cc, &choice);
    if (choice.header->bits) {
        bool native = evidence->has_own_header && was_built_natively(options);
        find_bits(options, native ? NATIVE_BITS : choice.header->bits, &choice);
    } else if (compiled && could_be_2002(evidence, choice) && !works(options, choice)) {
        struct build_settings older = choice;
        older.header = find_edition(options->home, "2002");
        find_bits(options, older.header->bits, &older);
        if (works(options, older))
            return older;
    }
    return choice;
}

static struct build_settings choose(const struct build_options *options,
                                    const struct edition_signs *evidence,
                                    struct given_settings given)
{
    struct build_settings choice = {given.header, options->compiler,
                                    given.bits ? given.bits : NATIVE_BITS, false};
    if (!given.header && !given.bits)
        return choose_freely(options, evidence, !given.compiler);
    if (!given.header)
        find_compilable(options, evidence, !given.compiler, &choice);
    else if (!given.compiler)
        some_compiler_does(options, &choice, true);
    if (!given.bits && choice.header->bits)
        find_bits(options, choice.header->bits, &choice);
    return choice;
}

/* An old lab's folder says in its config.h how its driver wanted payloads aligned. */
static int find_alignment(const struct build_options *options, const struct edition_signs *evidence,
                          struct build_settings choice)
{
    char *folder = folder_of(options->source), *config = read_beside(folder, "config.h");
    bool wide = evidence->has_own_header && number_of(config, "ALIGNMENT", 0) == 16;
    free(config);
    free(folder);
    return wide ? 16 : choice.header->alignment;
}

/* Settings that the user gave are obeyed. If they fail where others work, the report says so. */
static void print_alternative(FILE *out, const struct build_options *options,
                              const struct edition_signs *evidence, struct build_settings choice)
{
    if ((!choice.header->bits && !could_be_2002(evidence, choice)) || works(options, choice))
        return;
    struct build_settings other = choose_freely(options, evidence, false);
    if ((other.header != choice.header || other.bits != choice.bits) && works(options, other))
        fprintf(out,
                "CHOSEN_NOTE := This file fails under these settings, and works with: make "
                "EDITION=%s BITS=%d\n",
                other.header->name, other.bits);
}

static void print_choice(FILE *out, const struct build_options *options,
                         const struct edition_signs *evidence, struct given_settings given)
{
    struct build_settings choice = choose(options, evidence, given);
    if (!given.header)
        fprintf(out, "CHOSEN_EDITION := %s\n", choice.header->name);
    if (!given.header && !given.alignment)
        fprintf(out, "CHOSEN_ALIGNMENT := %d\n", find_alignment(options, evidence, choice));
    if (!given.bits && (!given.header || choice.header->bits))
        fprintf(out, "CHOSEN_BITS := %d\n", choice.bits);
    if (choice.compiler.is_clang != options->compiler.is_clang)
        fputs("CHOSEN_CC := clang\n", out);
    if (choice.lacks_32_bits)
        fputs("LACKS_32_BITS := yes\n", out);
    if (given.bits || (given.header && !choice.header->bits))
        print_alternative(out, options, evidence, choice);
}

/* The file is left alone if nothing has changed, since make starts again whenever its date moves.
 */
void write_choice(const struct build_options *options, struct given_settings given, char **inputs)
{
    struct text_stream text;
    FILE *out = text_open(&text);
    if (access(options->source, R_OK) == 0 && !find_encoding_fault(options->source)) {
        struct edition_signs evidence = collect_evidence(options, inputs);
        print_choice(out, options, &evidence, given);
        free(evidence.code);
    }
    char *choice = text_close(&text), *old = read_file(options->output, MAX_HEADER_BYTES, NULL);
    if ((!old || strcmp(old, choice) != 0) && !write_file(options->output, choice, strlen(choice)))
        fatal_errno("cannot write %s", options->output);
    free(old);
    free(choice);
}

/* Courses whose assignments have another interface altogether. */
static const struct {
    const char *sign, *course;
} other_labs[] = {
    {"\\bumalloc\\s*\\( && \\bufree\\s*\\(", "UT Austin's, with umalloc"},
    {"\\bheap_info_t\\s+mm_checkheap\\b", "NYU's, with heap_info_t"},
    {"\\bmem_map\\s*\\( && \\bmem_(unmap|pagesize)\\b", "Utah's, with mem_map"},
};

const char *find_other_lab(const char *code)
{
    for (size_t i = 0; i < COUNT_OF(other_labs); i++)
        if (bears_sign(code, other_labs[i].sign))
            return other_labs[i].course;
    return NULL;
}

/* These files include headers that may well be missing, and then there is only the raw source. */
static char *describe_other_lab(const struct build_options *options, const char *code)
{
    char *source = read_file(options->source, MAX_HEADER_BYTES, NULL);
    const char *course = find_other_lab(*code || !source ? code : source);
    free(source);
    return course ? must_format(
                        "This file is for another kind of malloc lab (%s), whose interface "
                        "this one does not support.",
                        course)
                  : NULL;
}

static char *describe_remedy(const struct build_options *options, struct build_settings working)
{
    const char *name = working.header->name;
    char *file = shell_word(options->source);
    char *hint =
        working.header == options->header
            ? must_copy("This file compiles with clang, so")
            : must_format("This file compiles under the %s edition. If that is your lab,", name);
    append(&hint, " try: make EDITION=%s", name);
    if (working.compiler.is_clang != options->compiler.is_clang)
        append(&hint, " CC=clang");
    if (strcmp(file, "mm.c") != 0)
        append(&hint, " MM=%s", file);
    if (options->product == PRODUCT_LIBRARY)
        append(&hint, " libmm.so");
    free(file);
    return hint;
}

char *find_build_hint(const struct build_options *options, const char *code)
{
    char *hint = describe_other_lab(options, code);
    struct build_settings choice = {options->header, options->compiler, NATIVE_BITS, false};
    /* If make chose the settings, it has tried the others. If it compiles, they would not help. */
    if (hint || options->settings_chosen || compiles(options, choice))
        return hint;
    struct edition_signs evidence = collect_evidence(options, NULL);
    if (some_compiler_does(options, &choice, true) ||
        find_compilable(options, &evidence, true, &choice))
        hint = describe_remedy(options, choice);
    free(evidence.code);
    return hint;
}
