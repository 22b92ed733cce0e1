#include "build/object.h"

#include <ctype.h>
#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/tool.h"

static char *dump(const struct object *object, const char *options)
{
    struct command command = {0};
    char *output;
    command_add_words(&command, object->recipe->objdump);
    command_add_words(&command, options);
    command_add(&command, "%s", object->path);
    if (!tool_run(&command, &output))
        fatal("cannot list %s: %.500s", object->path, output);
    return output;
}

/* "  3 .bss  00000010  0000  0000  00000040  2**3  ALLOC" */
static void read_section(struct object *object, char *line)
{
    int name_start = 0, name_end = 0, flags = 0;
    uint64_t size;
    if (sscanf(line, "%*u %n%*s%n %" SCNx64 " %*x %*x %*x 2**%*u %n", &name_start, &name_end, &size,
               &flags) != 1 ||
        flags == 0)
        return;
    line[name_end] = '\0';
    object->sections = make_room(object->sections, object->section_count, sizeof(struct section));
    object->sections[object->section_count++] = (struct section){
        .name = line + name_start,
        .size = size,
        .writable = strstr(line + flags, "ALLOC") && !strstr(line + flags, "READONLY"),
    };
}

/* "00000008 l     O .bss<tab>00000008 heap_start", with seven columns of flags. */
static void read_symbol(struct object *object, char *line)
{
    enum { FLAG_COLUMNS = 7, SCOPE = 0, WEAKNESS = 1, INDIRECTION = 4 };
    char *flags = strchr(line, ' '), *tab = strchr(line, '\t');
    if (!flags++ || !tab || tab - flags <= FLAG_COLUMNS + 1 || !strchr(tab, ' '))
        return;
    *tab = '\0';
    const char *section = flags + FLAG_COLUMNS + 1;
    object->symbols = make_room(object->symbols, object->symbol_count, sizeof(struct symbol));
    object->symbols[object->symbol_count++] = (struct symbol){
        .name = strrchr(tab + 1, ' ') + 1,
        .section = section,
        /* A common symbol has its size where others have an address. */
        .size = strtoull(strcmp(section, "*COM*") == 0 ? line : tab + 1, NULL, 16),
        .defined = strcmp(section, "*UND*") != 0,
        .global = flags[SCOPE] == 'g' || flags[WEAKNESS] == 'w',
        .indirect = flags[INDIRECTION] == 'i',
    };
}

struct object object_read(const struct recipe *recipe, enum variant variant)
{
    struct object object = {
        .recipe = recipe,
        .path = must_format("%s/%s.raw.o", recipe->folder, variant_name(variant)),
    };
    object.listing = dump(&object, "--wide --section-headers --syms");

    bool in_symbols = false;
    for (char *rest = object.listing, *line; (line = strsep(&rest, "\n"));) {
        if (in_symbols)
            read_symbol(&object, line);
        else if (!(in_symbols = strcmp(line, "SYMBOL TABLE:") == 0))
            read_section(&object, line);
    }
    return object;
}

void object_free(struct object *object)
{
    free(object->path);
    free(object->listing);
    free(object->sections);
    free(object->symbols);
    free(object->code);
}

const struct symbol *object_symbol(const struct object *object, const char *name)
{
    for (size_t i = 0; i < object->symbol_count; i++)
        if (strcmp(object->symbols[i].name, name) == 0)
            return &object->symbols[i];
    return NULL;
}

bool object_exports(const struct object *object, const char *name)
{
    const struct symbol *symbol = object_symbol(object, name);
    return symbol && symbol->defined && symbol->global;
}

bool object_is_writable(const struct object *object, const char *section)
{
    for (size_t i = 0; i < object->section_count; i++)
        if (strcmp(object->sections[i].name, section) == 0)
            return object->sections[i].writable;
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
    return position ? position : must_copy(file_name(object->recipe->source));
}
