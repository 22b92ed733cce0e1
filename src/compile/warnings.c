/*
 * The rule against compiler warnings, and which warnings it counts.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"

/*
 * What courses' starter files cause: assertions that are switched off with a comma, constants for
 * a later step, and a doubled const. Then an array whose size is a const, which is why some
 * courses need clang, and a macro that our headers have too. None is a sign of a bug.
 */
#define HARMLESS                                                                                   \
    "operand of comma|-Wunused-const-variable|-Wduplicate-decl-specifier|-Wgnu-folding-constant|"  \
    "\" redefined$"

/* A file with more warnings than this has all of the rest counted, unexamined. */
enum { MAX_EXAMINED = 1000 };

/* The lines of one function. */
struct function_lines {
    const char *file;
    unsigned first, last;
};

struct functions {
    struct function_lines *list;
    size_t count;
};

static void add_function(struct functions *functions, const struct text *text, size_t start,
                         size_t end)
{
    const struct text_line *first = text_line_at(text, start), *last = text_line_at(text, end);
    if (first->file != last->file)
        return;
    functions->list = make_room(functions->list, functions->count, sizeof *functions->list);
    functions->list[functions->count++] =
        (struct function_lines){text->files[first->file].path, first->number, last->number};
}

/* A function is a declaration whose outermost brace follows a parenthesis. */
static struct functions find_functions(const struct text *text)
{
    struct functions functions = {0};
    size_t depth = 0, start = 0;
    char previous = ';';
    bool is_function = false, between = true;

    for (size_t at = 0; text->own[at]; at++) {
        char character = text->own[at];
        if (isspace((unsigned char)character))
            continue;
        start = between ? at : start;
        if (character == '{' && depth++ == 0)
            is_function = previous == ')';
        bool closes = character == '}' && depth > 0 && --depth == 0 && is_function;
        if (closes)
            add_function(&functions, text, start, at);
        between = closes || (character == ';' && depth == 0);
        previous = character;
    }
    return functions;
}

/* Where a message points: "mm.c:88:5: warning: ...". */
struct position {
    char *file;
    unsigned line;
};

/* `file` is NULL unless the output is a message of that kind. A very long line has no column. */
static struct position read_message(const char *line, const char *kind)
{
    char *pattern = must_format("^(.*[^0-9:]|[^:]*):([0-9]+)(:[0-9]+)?: %s", kind);
    regmatch_t parts[4];
    struct position position = {0};
    if (strstr(line, kind) && matches(line, pattern, parts))
        position = (struct position){must_format("%.*s", (int)parts[1].rm_eo, line),
                                     (unsigned)strtoul(line + parts[2].rm_so, NULL, 10)};
    free(pattern);
    return position;
}

/* gcc points into a macro's definition, and its notes then lead out to where it was used. */
static void follow_expansions(struct position *position, const char *rest)
{
    while (rest && *rest) {
        char *line = must_format("%.*s", (int)strcspn(rest, "\n"), rest);
        struct position use = read_message(line, "note: in expansion of macro");
        bool is_next = strstr(line, ": warning: ") != NULL;
        free(line);
        if (is_next)
            return;
        if (use.file) {
            free(position->file);
            *position = use;
        }
        rest = strchr(rest, '\n') ? strchr(rest, '\n') + 1 : NULL;
    }
}

/* Functions may share a line, and then it must be so of them all. */
static bool is_uncalled(struct object *object, const struct functions *functions,
                        struct position position)
{
    bool is_in_function = false;
    for (size_t i = 0; i < functions->count; i++) {
        const struct function_lines *function = &functions->list[i];
        if (strcmp(function->file, position.file) != 0 || position.line < function->first ||
            position.line > function->last)
            continue;
        if (object_has_lines(object, file_name(function->file), function->first, function->last))
            return false;
        is_in_function = true;
    }
    return is_in_function;
}

static bool is_supplied(const struct build_options *options, const char *path)
{
    char *folder = folder_of(path);
    bool supplied = options->supplied && strcmp(folder, options->supplied) == 0;
    free(folder);
    return supplied;
}

static void count_warnings(struct object *object, const struct text *text, char *messages,
                           struct build_info *info)
{
    struct functions functions = find_functions(text);
    const char *first = NULL;
    size_t count = 0, examined = 0;

    for (char *rest = messages, *line; (line = strsep(&rest, "\n"));) {
        struct position position = read_message(line, "warning: ");
        bool counts = position.file && !matches(line, HARMLESS, NULL);
        /* The preprocessed text has lost the comments that excuse these. */
        counts = counts && !(text->was_silenced && strstr(line, "-Wimplicit-fallthrough"));
        if (counts && examined++ < MAX_EXAMINED) {
            follow_expansions(&position, rest);
            counts = !is_supplied(object->options, position.file) &&
                     !is_uncalled(object, &functions, position);
        }
        if (counts && count++ == 0)
            first = line;
        free(position.file);
    }
    if (count > 0)
        snprintf(info->broken[RULE_WARNINGS], sizeof *info->broken,
                 "%zu compiler warning%s, starting with %s", count, plural(count), first);
    free(functions.list);
}

/* From gcc's note, if the warning that `rest` follows has one; or 0. */
static unsigned find_declaration(const char *rest)
{
    const char *note = rest ? strstr(rest, "was declared here") : NULL;
    if (!note || memmem(rest, (size_t)(note - rest), "warning: ", strlen("warning: ")))
        return 0;
    const char *start = memrchr(rest, '\n', (size_t)(note - rest));
    start = start ? start + 1 : rest;
    char *line = must_format("%.*s", (int)(note - start), start);
    struct position position = read_message(line, "note: ");
    free(position.file);
    free(line);
    return position.line;
}

/* A diagnosis needs these for a failure that only the optimized build has. */
static void note_unset_values(const char *messages, const char *source, struct build_info *info)
{
    char *copy = must_copy(messages);
    size_t count = 0;
    for (char *rest = copy, *line;
         count < COUNT_OF(info->unset_values) && (line = strsep(&rest, "\n"));) {
        regmatch_t parts[4];
        bool is_variable = strstr(line, "uninitialized]") &&
                           matches(line, "warning: (variable )?[^A-Za-z_]+(\\w+)", parts);
        bool is_return = strstr(line, "end of non-void") ||
                         strstr(line, "does not return a value") ||
                         strstr(line, "no return statement");
        struct position position =
            is_variable || is_return ? read_message(line, "warning: ") : (struct position){0};
        if (position.file)
            follow_expansions(&position, rest);
        if (position.file && strcmp(file_name(position.file), file_name(source)) == 0) {
            struct unset_value *unset = &info->unset_values[count++];
            unset->line = position.line;
            unset->declared = find_declaration(rest);
            if (is_variable)
                snprintf(unset->variable, sizeof unset->variable, "%.*s",
                         (int)(parts[2].rm_eo - parts[2].rm_so), line + parts[2].rm_so);
        }
        free(position.file);
    }
    free(copy);
}

void check_warnings(struct object *object, const struct unit *unit, const char *disguise,
                    const char *messages, struct build_info *info)
{
    note_unset_values(messages, unit->source, info);
    if (!object->options->header->edition->forbids_warnings)
        return;
    char *copy = must_copy(messages);
    if (disguise)
        snprintf(info->broken[RULE_WARNINGS], sizeof *info->broken,
                 "has %s, which can hide warnings; remove it", disguise);
    else if (*messages)
        count_warnings(object, &unit->text, copy, info);
    free(copy);
}
