/*
 * Reads a preprocessed file: which lines are the submission's own, and where each came from.
 *
 * A line marker, # 12 "path" FLAGS, says where the next line is from. Flag 1 starts an included
 * file, and 3 marks the system's text, for which the compiler gives no warnings. That can be a
 * system macro in one of the submission's own lines, so it says what a file is only beside a 1.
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

/* A path such as <../../home/me/mm.c> is found through a system folder, and so counts as theirs. */
static void check_inclusion(struct text *text, const char *path, const char *flags)
{
    char *real = realpath(path, NULL), *source = realpath(text->files[0].path, NULL);
    char *folder = real ? folder_of(real) : NULL, *own_folder = source ? folder_of(source) : NULL;
    if (real && source && strcmp(real, source) == 0)
        text->disguise = "an #include of itself";
    else if (real && source && starts_with(flags, " 1 3") && strcmp(folder, own_folder) == 0)
        text->disguise = "a header of its own that passes for the system's";
    free(own_folder);
    free(folder);
    free(source);
    free(real);
}

/* Sets `next` to describe the line after the marker. */
static void read_marker(struct text *text, const char *line, const char *home,
                        struct text_line *next)
{
    char *quote;
    unsigned number = (unsigned)strtoul(line + 1, &quote, 10);
    if (!starts_with(quote, " \""))
        return;
    const char *flags = token_end(++quote);
    char *path = unquote(quote, flags);
    if (starts_with(flags, " 1") && text->file_count > 0)
        check_inclusion(text, path, flags);
    next->number = number;
    next->is_system = memchr(flags, '3', strcspn(flags, "\n")) != NULL;
    next->file = find_file(text, path, flags, home);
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

bool have_same_code(const struct text *a, const struct text *b)
{
    char *first = squeeze(a->own), *second = squeeze(b->own);
    bool same = strcmp(first, second) == 0;
    free(first);
    free(second);
    return same;
}
