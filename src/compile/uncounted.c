/*
 * Finds work that the instrumented build cannot see.
 */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"

/* A checker's ways to report, the compiler's own helpers, and what takes a cycle or two. */
static const char *const harmless_names[] = {
    "printf",
    "fprintf",
    "vprintf",
    "vfprintf",
    "dprintf",
    "snprintf",
    "sprintf",
    "vsnprintf",
    "__*printf_chk",
    "puts",
    "fputs",
    "putc",
    "fputc",
    "putchar",
    "fwrite",
    "write",
    "fflush",
    "perror",
    "strerror",
    "stdout",
    "stderr",
    "_Exit",
    "raise",
    "__errno_location",
    "getpagesize",
    "mem_init",
    "__mem*_chk",
    "__stack_chk_*",
    "__*[sd]i[234]",
    "ffs*",
    "_GLOBAL_OFFSET_TABLE_",
};

static bool is_harmless(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(harmless_names); i++)
        if (fnmatch(harmless_names[i], name, 0) == 0)
            return true;
    return is_hooked(name);
}

static char *find_library_call(struct object *object)
{
    for (size_t i = 0; i < object->table.symbol_count; i++) {
        const struct symbol *symbol = &object->table.symbols[i];
        if (is_import(symbol) && !is_harmless(symbol->name))
            return object_describe_call(object, symbol->name);
    }
    return NULL;
}

/* Whether the statement that starts at `offset` has more than an empty barrier's "". */
static bool has_instructions(const struct text *text, size_t offset)
{
    const char *at = text->all + offset;
    at += strcspn(at, "(");
    at += strspn(at, "(\" \t\n");
    return *at != ':' && *at != ')';
}

static bool is_token(const char *start, const char *end, const char *word)
{
    return (size_t)(end - start) == strlen(word) && starts_with(start, word);
}

static char *describe_use(const struct text *text, size_t offset, const char *what, size_t length)
{
    const struct text_line *line = text_line_at(text, offset);
    return must_format("uses %.*s at %s:%u", (int)length, what,
                       file_name(text->files[line->file].path), line->number);
}

/* Attributes and assembly leave no mark of their own in an object, so these read the text. */
static char *find_attribute(const struct text *text)
{
    regmatch_t parts[4];
    if (!matches(text->own, "\\b_*(no_sanitize|disable_sanitizer)\\w*", parts))
        return NULL;
    const char *word = text->own + parts[0].rm_so;
    return describe_use(text, (size_t)parts[0].rm_so, word, (size_t)(token_end(word) - word));
}

static char *find_assembly(const struct text *text)
{
    static const char name[] = "inline assembly";
    for (const char *at = text->own, *end; *at; at = end) {
        end = token_end(at);
        const char *word = at + strspn(at, "_");
        size_t offset = (size_t)(at - text->own);
        if ((is_token(word, end, "asm") || is_token(word, end, "asm__")) &&
            has_instructions(text, offset))
            return describe_use(text, offset, name, strlen(name));
    }
    return NULL;
}

void find_uncounted_work(struct object *object, const struct text *text, const char *disguise,
                         struct build_info *info)
{
    char *found = disguise ? must_format("uses %s", disguise) : find_attribute(text);
    found = found ? found : find_library_call(object);
    found = found ? found : find_assembly(text);
    snprintf(info->uncounted, sizeof info->uncounted, "%s", found ? found : "");
    free(found);
}
