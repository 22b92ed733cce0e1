/*
 * Finds what could pass a submission's code off as the system's, or hide its warnings, and that
 * leaves no sure mark in the preprocessed text.
 */
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"

/* A file with its continued lines joined, as they are before the compiler reads directives. */
struct joined_source {
    char *original, *joined;
    size_t length;   /* of the original */
    size_t *origins; /* for each joined character, where it was */
};

static struct joined_source join_source(const char *path)
{
    struct joined_source source = {0};
    const char *text = source.original = read_file(path, MAX_SOURCE_BYTES, &source.length);
    if (!text)
        fatal_errno("cannot read %s", path);
    source.joined = must_calloc(source.length + 1, 1);
    source.origins = must_calloc(source.length + 1, sizeof *source.origins);

    for (size_t at = 0, count = 0; at < source.length; at++) {
        size_t gap = text[at] == '\\' ? strspn(text + at + 1, " \t\v\f") : 0;
        const char *next = text + at + 1 + gap;
        if (text[at] == '\\' && (*next == '\n' || *next == '\r')) {
            at += gap + (starts_with(next, "\r\n") ? 2 : 1);
            continue;
        }
        source.origins[count] = at;
        source.joined[count++] = (char)(text[at] ? text[at] : ' ');
    }
    return source;
}

static void joined_source_free(struct joined_source *source)
{
    free(source->origins);
    free(source->joined);
    free(source->original);
}

/* These match in comments and skipped parts too. The second group is the directive's sign. */
#define DIRECTIVE "(^|^\xef\xbb\xbf|[\n\r]|\\*/)[ \t\v\f]*(#|%:)"
#define SPACES "([ \t\v\f]|/\\*([^*]|\\*+[^*/])*\\*+/)*"

/* A pragma that sets options defines macros which -E lacks, so an #if can tell the two apart. */
bool may_hide_warnings(const struct unit *unit)
{
    if (unit->text.was_silenced || !unit->text.sets_options)
        return unit->text.was_silenced;
    struct joined_source source = join_source(unit->source);
    bool found = matches(source.joined, DIRECTIVE SPACES "(el)?if([^\n\r]|" SPACES ")*__", NULL);
    joined_source_free(&source);
    return found;
}

/* Copies the source with each possible #line or marker made an #error. False if it has none. */
static bool copy_with_errors(const struct joined_source *source, FILE *out)
{
    regex_t marker;
    regmatch_t parts[3];
    size_t copied = 0;

    if (regcomp(&marker, DIRECTIVE SPACES "([0-9]|line)", REG_EXTENDED) != 0)
        fatal("out of memory");
    for (size_t at = 0;; at += (size_t)parts[2].rm_eo) {
        if (regexec(&marker, source->joined + at, COUNT_OF(parts), parts, at ? REG_NOTBOL : 0) != 0)
            break;
        size_t after_sign = source->origins[at + (size_t)parts[2].rm_eo - 1] + 1;
        fwrite(source->original + copied, 1, after_sign - copied, out);
        fputs("error ", out);
        copied = after_sign;
    }
    fwrite(source->original + copied, 1, source->length - copied, out);
    regfree(&marker);
    return copied > 0;
}

/* Up to the ends of their lines. Strings may differ, since a file's name is in some. */
static bool have_same_tokens(const char *a, const char *b)
{
    while (*a && *b && *a != '\n' && *b != '\n') {
        const char *a_end = token_end(a), *b_end = token_end(b);
        bool are_strings = *a == '"' && *b == '"';
        if (!are_strings && (a_end - a != b_end - b || memcmp(a, b, (size_t)(a_end - a)) != 0))
            return false;
        a = a_end, b = b_end;
    }
    return *a == *b;
}

/* The first line with code from `line` on, or NULL. */
static const struct text_line *skip_blank_lines(const struct text *text, size_t line)
{
    for (; line < text->line_count; line++) {
        const char *start = text->all + text->lines[line].offset;
        if (strspn(start, " \t") < strcspn(start, "\n"))
            return &text->lines[line];
    }
    return NULL;
}

static const char *name_of_file(const struct text *text, const struct text_line *line)
{
    return line->file == 0 ? "" : file_name(text->files[line->file].path);
}

/* Whether they have the same code, and say the same of where each line is from. */
static bool have_same_lines(const struct text *a, const struct text *b)
{
    const struct text_line *one = skip_blank_lines(a, 0), *other = skip_blank_lines(b, 0);
    while (one && other && one->number == other->number && one->is_system == other->is_system &&
           strcmp(name_of_file(a, one), name_of_file(b, other)) == 0 &&
           have_same_tokens(a->all + one->offset, b->all + other->offset)) {
        one = skip_blank_lines(a, (size_t)(one - a->lines) + 1);
        other = skip_blank_lines(b, (size_t)(other - b->lines) + 1);
    }
    return !one && !other;
}

/* An #if may tell the copy from the source, and skip the marker there. Then the texts differ. */
static char *find_in_copy(const struct build_options *options, const struct unit *unit,
                          const char *copy, size_t length)
{
    char *messages, *found = NULL;
    regmatch_t parts[4];
    struct text text = preprocess_copy(options, unit, copy, length, &messages);
    if (!have_same_lines(&text, &unit->text))
        found = must_copy("a #line directive or line marker");
    if (found && matches(messages, ":([0-9]+):[0-9]+: error: ", parts))
        append(&found, " at line %lu", strtoul(messages + parts[1].rm_so, NULL, 10));
    text_free(&text);
    free(messages);
    return found;
}

/* Only the compiler knows which of them are in comments, or skipped, so it is asked. */
static char *find_marker(const struct build_options *options, const struct unit *unit)
{
    struct joined_source source = join_source(unit->source);
    char *copy;
    size_t length;
    FILE *out = open_memstream(&copy, &length);
    bool may_have_one = out && copy_with_errors(&source, out);
    if (!out || fclose(out) != 0)
        fatal("out of memory");

    char *found = may_have_one ? find_in_copy(options, unit, copy, length) : NULL;
    free(copy);
    joined_source_free(&source);
    return found;
}

/* gcc takes raw strings from C++. One can hold a bare quote, or a line that looks like a marker. */
char *find_disguise(const struct build_options *options, const struct unit *unit)
{
    const struct text *text = &unit->text;
    char *marker = find_marker(options, unit);
    if (marker)
        return marker;
    if (strstr(text->own, "R\"") && matches(text->own, "\\b(L|U|u8?)?R\"", NULL))
        return must_copy("a raw string");
    return text->disguise ? must_copy(text->disguise) : NULL;
}
