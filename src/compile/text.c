/*
 * Reads a preprocessed file: which lines are the submission's own, and where each came from.
 *
 * A line marker, # 12 "path" FLAGS, says where the next line is from. Flag 1 starts an included
 * file. Flags 3 and 4 together mark the system's headers, and 3 alone a file that asked by a
 * pragma to be treated as one. The compiler gives no warnings for either.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compile/compile.h"

bool matches(const char *text, const char *pattern, regmatch_t *parts)
{
    regex_t expression;
    if (regcomp(&expression, pattern, REG_EXTENDED | (parts ? 0 : REG_NOSUB)) != 0)
        fatal("bad pattern: %s", pattern);
    bool found = regexec(&expression, text, parts ? 4 : 0, parts, 0) == 0;
    regfree(&expression);
    return found;
}

char *squeeze(const char *text)
{
    char *result = must_calloc(strlen(text) + 1, 1), *out = result;
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            *out++ = *text;
        else if (out > result && out[-1] != ' ')
            *out++ = ' ';
    return result;
}

char *unquote(const char *text, const char *end)
{
    char *result = must_calloc((size_t)(end - text), 1), *out = result;
    for (text++; text < end - 1; text++) {
        bool is_octal = *text == '\\' && isdigit((unsigned char)*++text) && end - text > 3;
        *out++ =
            (char)(is_octal ? (text[0] - '0') * 64 + (text[1] - '0') * 8 + text[2] - '0' : *text);
        text += is_octal ? 2 : 0;
    }
    return result;
}

static bool is_lab_header(const char *path, const char *home)
{
    char *real = realpath(path, NULL), *real_home = realpath(home, NULL);
    const char *rest =
        real && real_home && starts_with(real, real_home) ? real + strlen(real_home) : "";
    bool is_ours = strcmp(rest, "/mm.h") == 0 || strcmp(rest, "/memlib.h") == 0 ||
                   starts_with(rest, "/editions/");
    free(real_home);
    free(real);
    return is_ours;
}

/* Takes `path`. What a file is gets decided the first time that it is named. */
static size_t find_file(struct text *text, char *path, const char *flags, const char *home)
{
    /* Bounds the search. Only a generated file names more, and its last name then stands for all.
     */
    enum { MAX_FILES = 1000 };
    for (size_t i = 0; i < text->file_count; i++)
        if (strcmp(text->files[i].path, path) == 0 || i == MAX_FILES) {
            free(path);
            return i;
        }
    bool is_included = starts_with(flags, " 1");
    bool is_foreign = is_included && (starts_with(flags, " 1 3") || is_lab_header(path, home));
    text->files = make_room(text->files, text->file_count, sizeof *text->files);
    text->files[text->file_count] =
        (struct text_file){path, *path != '<' && !is_foreign, is_included};
    return text->file_count++;
}

/* Sets `next` to describe the line after the marker. */
static void read_marker(struct text *text, char *line, const char *home, struct text_line *next)
{
    char *quote;
    unsigned number = (unsigned)strtoul(line + 1, &quote, 10);
    if (!starts_with(quote, " \""))
        return;
    char *flags = (char *)token_end(++quote), *end = flags + strcspn(flags, "\n");
    next->number = number;
    next->file = find_file(text, unquote(quote, flags), flags, home);
    if (text->files[next->file].is_own && end > flags && end[-1] == '3') {
        end[-1] = ' ';
        text->was_silenced = true;
    }
}

static bool is_pragma(const char *line, size_t length, const char *names)
{
    char *copy = must_format("%.*s", (int)length, line);
    char *pattern = must_format("^#\\s*pragma\\s+(GCC|clang)\\s+(%s)", names);
    bool found = matches(copy, pattern, NULL);
    free(pattern);
    free(copy);
    return found;
}

static void copy_own_line(struct text *text, size_t offset, size_t length)
{
    const char *line = text->all + offset, *end = line + length;
    memcpy(text->own + offset, line, length);
    for (const char *token = line, *next; token < end; token = next) {
        next = token_end(token);
        if ((*token == '"' || *token == '\'') && next <= end && next - token > 2)
            memset(text->own + (token - text->all) + 1, ' ', (size_t)(next - token) - 2);
    }
}

static void read_line(struct text *text, size_t length, const char *home, struct text_line *next)
{
    char *line = text->all + next->offset, *start = line + strspn(line, " \t");
    size_t rest = length - (size_t)(start - line);
    bool is_own = text->file_count > 0 && text->files[next->file].is_own;
    if (starts_with(line, "# ") && isdigit((unsigned char)line[2])) {
        read_marker(text, line, home, next);
        return;
    }
    text->lines = make_room(text->lines, text->line_count, sizeof *text->lines);
    text->lines[text->line_count++] = *next;
    next->number++;
    if (is_own && *start != '#') {
        copy_own_line(text, next->offset, length);
    } else if (is_own && is_pragma(start, rest, "diagnostic")) {
        memset(line, ' ', length);
        text->was_silenced = true;
    } else if (is_own && is_pragma(start, rest, "target|optimize")) {
        text->sets_options = true;
    }
}

struct text text_parse(char *all, const char *home)
{
    size_t size = strlen(all);
    struct text text = {.all = all, .own = must_calloc(size + 1, 1)};
    memset(text.own, ' ', size);

    for (struct text_line next = {0}; next.offset < size;) {
        size_t length = strcspn(all + next.offset, "\n");
        read_line(&text, length, home, &next);
        next.offset += length + 1;
    }
    return text;
}

void text_free(struct text *text)
{
    for (size_t i = 0; i < text->file_count; i++)
        free(text->files[i].path);
    free(text->files);
    free(text->lines);
    free(text->own);
    free(text->all);
    *text = (struct text){0};
}

const struct text_line *text_line_at(const struct text *text, size_t offset)
{
    size_t low = 0, high = text->line_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(text->lines[middle].offset <= offset ? &low : &high) = middle;
    }
    return &text->lines[low];
}

void text_add_inputs(const struct text *text, bool only_own, char **inputs)
{
    for (size_t i = 0; i < text->file_count; i++)
        if ((text->files[i].is_included || i == 0) && (text->files[i].is_own || !only_own))
            add_input(inputs, text->files[i].path);
}

/* Joins continued lines and blanks comments, as the compiler does before it reads directives. */
static void strip_source(char *source, size_t length)
{
    char *out = source;
    for (size_t at = 0; at < length; at++) {
        size_t gap = source[at] == '\\' ? strspn(source + at + 1, " \t\r") : 0;
        if (source[at] == '\\' && source[at + 1 + gap] == '\n')
            at += 1 + gap;
        else
            *out++ = (char)(source[at] ? source[at] : ' ');
    }
    *out = '\0';
    for (char *at = source, *end; *at; at = end) {
        bool is_block = starts_with(at, "/*"), is_line = starts_with(at, "//");
        end = is_block ? strstr(at + 2, "*/") : (is_line ? at + strcspn(at, "\n\r") : NULL);
        if (end)
            memset(at, ' ', (size_t)((end += is_block ? 2 : 0) - at));
        else
            end = is_block ? at + strlen(at) : (char *)token_end(at);
    }
}

#define SPACES "[ \t\v\f]*"

/* Whether a directive of the file, even in a part that is skipped, goes on as `pattern` does. */
static bool has_directive(const char *path, const char *pattern)
{
    size_t length;
    char *source = read_file(path, MAX_SOURCE_BYTES, &length);
    if (!source)
        fatal_errno("cannot read %s", path);
    strip_source(source, length);
    char *whole = must_format("(^|^\xef\xbb\xbf|[\n\r])" SPACES "(#|%%:)" SPACES "(%s)", pattern);
    bool found = matches(source, whole, NULL);
    free(whole);
    free(source);
    return found;
}

/* Strict, since the prose under an #if 0 may well start with "#1" or "# line". */
#define LINE_DIRECTIVE "line" SPACES "([0-9]|\\b\\w+" SPACES "([\"(\n\r]|$))"
#define LINE_MARKER "0\\b|[0-9]+" SPACES "(\"|\\b[A-Za-z_]\\w*" SPACES "[(1-4])"

/* A pragma that sets options defines macros which -E lacks, so an #if can tell the two apart. */
bool may_hide_warnings(const struct unit *unit)
{
    return unit->text.was_silenced ||
           (unit->text.sets_options && has_directive(unit->source, "(el)?if[^\n\r]*__"));
}

/* gcc takes raw strings from C++. One can hold a bare quote, or a line that looks like a marker. */
const char *find_disguise(const struct unit *unit)
{
    if (strstr(unit->text.own, "R\"") && matches(unit->text.own, "\\b(L|U|u8?)?R\"", NULL))
        return "a raw string";
    return has_directive(unit->source, LINE_DIRECTIVE "|" LINE_MARKER)
               ? "a #line directive or line marker"
               : NULL;
}

bool have_same_code(const struct text *a, const struct text *b)
{
    char *first = squeeze(a->own), *second = squeeze(b->own);
    bool same = strcmp(first, second) == 0;
    free(first);
    free(second);
    return same;
}
