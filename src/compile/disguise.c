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

/* Only the compiler knows which of them are in comments, or skipped, so it is asked. */
static char *find_marker(const struct build_options *options, const struct unit *unit)
{
    struct joined_source source = join_source(unit->source);
    char *copy, *messages = NULL, *found = NULL;
    size_t length;
    FILE *out = open_memstream(&copy, &length);
    bool may_have_one = out && copy_with_errors(&source, out);
    if (!out || fclose(out) != 0)
        fatal("out of memory");

    if (may_have_one && !can_preprocess_copy(options, unit, copy, length, &messages)) {
        regmatch_t parts[4];
        found = must_copy("a #line directive or line marker");
        if (matches(messages, ":([0-9]+):[0-9]+: error: ", parts))
            append(&found, " at line %lu", strtoul(messages + parts[1].rm_so, NULL, 10));
    }
    free(messages);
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
