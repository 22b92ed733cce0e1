/*
 * Lists the sections, symbols and code of an object file.
 */
#include "compile/compile.h"

#include <ctype.h>
#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

static char *dump(const struct object *object, const char *flags)
{
    struct command command = {0};
    char *output;
    command_add_words(&command, object->options->objdump);
    command_add_words(&command, flags);
    command_add(&command, "%s", object->path);
    if (!tool_run(&command, &output))
        fatal("cannot list %s: %.500s", object->path, output);
    return output;
}

struct object object_read(const struct build_options *options, enum build_kind build)
{
    struct object object = {
        .options = options,
        .path = must_format("%s/%s.raw.o", options->folder, build_rows[build].name),
    };
    struct command objdump = {0};
    command_add_words(&objdump, options->objdump);
    if (!read_symbols(&objdump, object.path, &object.table))
        fatal("cannot list %s: %.500s", object.path, object.table.listing);
    return object;
}

void object_free(struct object *object)
{
    free(object->path);
    free_symbols(&object->table);
    free(object->code);
}

bool object_exports(const struct object *object, const char *name)
{
    const struct symbol *symbol = find_symbol(&object->table, name);
    return symbol && symbol->defined && symbol->global;
}

bool object_is_writable(const struct object *object, const char *section)
{
    for (size_t i = 0; i < object->table.section_count; i++)
        if (strcmp(object->table.sections[i].name, section) == 0)
            return object->table.sections[i].writable;
    return strcmp(section, "*COM*") == 0;
}

static const char *find_match(const char *text, const char *pattern)
{
    regex_t expression;
    regmatch_t match;
    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NEWLINE) != 0)
        fatal("bad pattern: %s", pattern);
    bool found = regexec(&expression, text, 1, &match, 0) == 0;
    regfree(&expression);
    return found ? text + match.rm_so : NULL;
}

/* Source positions stand on lines of their own, as "/path/mm.c:88 (discriminator 1)". */
static char *position_before(const char *code, const char *place)
{
    const char *start = memrchr(code, '\n', (size_t)(place - code));
    for (; start; start = memrchr(code, '\n', (size_t)(start - code))) {
        const char *colon = memrchr(start + 1, ':', strcspn(start + 1, "\n"));
        if (start[1] != '/' || !colon || !isdigit((unsigned char)colon[1]))
            continue;
        const char *name = (const char *)memrchr(start, '/', (size_t)(colon - start)) + 1;
        return must_format("%.*s:%lu", (int)(colon - name), name, strtoul(colon + 1, NULL, 10));
    }
    return NULL;
}

char *object_find_code(struct object *object, const char *pattern)
{
    /* Line numbers make the listing several times slower, so they are only fetched for a match. */
    if (!object->code)
        object->code = dump(object, "--disassemble --reloc --no-show-raw-insn");
    if (!find_match(object->code, pattern))
        return NULL;

    char *code = dump(object, "--disassemble --reloc --no-show-raw-insn --line-numbers");
    const char *match = find_match(code, pattern);
    char *position = match ? position_before(code, match) : NULL;
    free(code);
    return position ? position : must_copy(file_name(object->options->source));
}
