/*
 * Finds work that the instrumented build cannot see.
 */
#include "compile/compile.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

/* A checker's ways to report, the compiler's own helpers, and what takes a cycle or two. */
static const char *const harmless_names[] = {
    "printf",        "fprintf",    "vprintf",
    "vfprintf",      "dprintf",    "snprintf",
    "sprintf",       "vsnprintf",  "__*printf_chk",
    "puts",          "fputs",      "putc",
    "fputc",         "putchar",    "fwrite",
    "write",         "fflush",     "perror",
    "strerror",      "stdout",     "stderr",
    "_Exit",         "raise",      "__errno_location",
    "getpagesize",   "__mem*_chk", "__stack_chk_*",
    "__*[sd]i[234]", "ffs*",       "_GLOBAL_OFFSET_TABLE_",
};

static bool is_harmless(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(harmless_names); i++)
        if (fnmatch(harmless_names[i], name, 0) == 0)
            return true;
    return is_hooked(name);
}

static char *find_library_call(const struct object *object)
{
    for (size_t i = 0; i < object->table.symbol_count; i++)
        if (!object->table.symbols[i].defined && !is_harmless(object->table.symbols[i].name))
            return must_format("calls %s", object->table.symbols[i].name);
    return NULL;
}

/* `text` follows the keyword. The C library's asm("" "name") and an empty barrier do no work. */
static bool has_instructions(const char *text)
{
    bool qualified = text[strspn(text, " \n")] != '(';
    for (text += strcspn(text, "("); *text && *text != ':' && *text != ')'; text++)
        if (!strchr("(\" \n", *text) && (qualified || !is_word_character(*text)))
            return true;
    return false;
}

static bool is_token(const char *start, const char *end, const char *word)
{
    return (size_t)(end - start) == strlen(word) && starts_with(start, word);
}

/* Assembly and attributes leave no mark of their own in an object, so this reads the source. */
static char *find_opting_out(const char *text)
{
    for (const char *end; *text; text = end) {
        end = token_end(text);
        const char *word = text + strspn(text, "_");
        bool is_asm = is_token(word, end, "asm") || is_token(word, end, "asm__");
        if (is_asm && has_instructions(end))
            return must_copy("uses inline assembly");
        if (is_word_character(*text) &&
            (starts_with(word, "no_sanitize") || starts_with(word, "disable_sanitizer")))
            return must_format("uses %.*s", (int)(end - text), text);
    }
    return NULL;
}

static char *find_in_source(const struct build_options *options)
{
    char *text = read_preprocessed(options, BUILD_PLAIN), *found = find_opting_out(text);
    free(text);
    return found;
}

void find_uncounted_work(const struct object *object, struct build_info *info)
{
    char *found = find_library_call(object);
    if (!found)
        found = find_in_source(object->options);
    snprintf(info->uncounted, sizeof info->uncounted, "%s", found ? found : "");
    free(found);
}
