/*
 * Lists the sections, symbols and code of an object file.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"

struct object object_read(const struct build_options *options, char *path)
{
    struct object object = {.options = options, .path = path};
    struct command objdump = {0};
    command_add_words(&objdump, options->objdump);
    if (!read_symbols(&objdump, path, &object.table))
        fatal("cannot list %s: %.500s", path, object.table.listing);
    return object;
}

void object_free(struct object *object)
{
    free(object->path);
    free_symbols(&object->table);
    free(object->lines);
}

bool object_exports(const struct object *object, const char *name)
{
    const struct symbol *symbol = find_symbol(&object->table, name);
    return symbol && symbol->defined && symbol->global;
}

/*
 * What only dropped code needed, the linker leaves as a local symbol. It also lists the names of
 * the interface that it was asked to keep, and did not find.
 */
bool is_import(const struct symbol *symbol)
{
    return !symbol->defined && symbol->global && !starts_with(symbol->name, "mm_");
}

static char *disassemble(const struct object *object, const char *path, const char *flags)
{
    struct command command = {0};
    char *output;
    command_add_words(&command, object->options->objdump);
    command_add_words(&command, "--disassemble --reloc --no-show-raw-insn");
    command_add_words(&command, flags);
    command_add(&command, "%s", path);
    if (!tool_run(&command, &output))
        fatal("cannot list %s: %.500s", path, output);
    return output;
}

/* Whether `line` is a function's label, "0000 <name>:". If so, sets whether `object` kept it. */
static bool read_label(const struct object *object, char *line, bool *kept)
{
    char *name = strchr(line, '<');
    if (!isxdigit((unsigned char)*line) || !name || !ends_with(line, ">:"))
        return false;
    line[strlen(line) - strlen(">:")] = '\0';
    *kept = find_symbol(&object->table, name + 1) != NULL;
    return true;
}

/*
 * Its code with source positions, which stand on lines of their own as "/path/mm.c:88". They come
 * from the compiler's own object, since gathering leaves dropped code's lines on top of the rest.
 */
static const char *listing(struct object *object)
{
    if (object->lines)
        return object->lines;
    char *raw = object_path(object->options, 0, BUILD_PLAIN);
    char *all = disassemble(object, raw, "--line-numbers");
    char *out = object->lines = must_calloc(strlen(all) + 2, 1);
    bool kept = false;
    for (char *rest = all, *line; (line = strsep(&rest, "\n"));)
        if (!read_label(object, line, &kept) && kept)
            out += sprintf(out, "\n%s", line);
    free(all);
    free(raw);
    return object->lines;
}

/* The file's name and the line in the position that follows `newline`, if that is one. */
static bool read_position(const char *newline, const char **name, int *length, unsigned *line)
{
    const char *colon = memrchr(newline + 1, ':', strcspn(newline + 1, "\n"));
    if (newline[1] != '/' || !colon || !isdigit((unsigned char)colon[1]))
        return false;
    *name = (const char *)memrchr(newline, '/', (size_t)(colon - newline)) + 1;
    *length = (int)(colon - *name);
    *line = (unsigned)strtoul(colon + 1, NULL, 10);
    return true;
}

char *object_find_code(struct object *object, const char *pattern)
{
    /* Line numbers make the listing several times slower, so they are only fetched for a match. */
    char *code = disassemble(object, object->path, "");
    bool found = matches(code, pattern, NULL);
    free(code);
    if (!found)
        return NULL;

    const char *lines = listing(object), *name;
    regmatch_t parts[4];
    int length;
    unsigned line;
    size_t before = matches(lines, pattern, parts) ? (size_t)parts[0].rm_so : 0;
    for (const char *at; (at = memrchr(lines, '\n', before)); before = (size_t)(at - lines))
        if (read_position(at, &name, &length, &line))
            return must_format("%.*s:%u", length, name, line);
    return must_copy(file_name(object->options->source));
}

char *object_describe_call(struct object *object, const char *function)
{
    /* A name from assembly may hold anything, and then it goes without a place. */
    char *relocation = must_format("R_[A-Z0-9_]+\t%s\\b", function);
    char *place = matches(function, "^\\w+$", NULL) ? object_find_code(object, relocation) : NULL;
    char *call = must_format("calls %s%s%s", function, place ? " at " : "", place ? place : "");
    free(place);
    free(relocation);
    return call;
}

bool object_has_lines(struct object *object, const char *file, unsigned first, unsigned last)
{
    const char *name;
    int length;
    unsigned line;
    for (const char *at = listing(object); (at = strstr(at, "\n/")); at++)
        if (read_position(at, &name, &length, &line) && line >= first && line <= last &&
            (size_t)length == strlen(file) && starts_with(name, file))
            return true;
    return false;
}
