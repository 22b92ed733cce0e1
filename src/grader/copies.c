#include "grader/copies.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

/* Long enough that two people seldom write the same run, short enough to survive small edits. */
enum { RUN_TOKENS = 12 };

/* A file with fewer runs than this would match by its function headings alone. */
enum { FEWEST_RUNS = 200 };

#define COPIED_SHARE 0.6

struct token {
    uint64_t hash;
    bool is_name;
};

static const char *skip_to(const char *text, const char *end)
{
    const char *found = strstr(text, end);
    return found ? found + strlen(end) : text + strlen(text);
}

static const char *skip_blanks(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n\f\v\\");
        if (starts_with(text, "/*"))
            text = skip_to(text + 2, "*/");
        else if (starts_with(text, "//") || starts_with(text, "#include"))
            text = skip_to(text, "\n");
        else
            return text;
    }
}

/* The words that shape a function. Those for types are names like any other: a typedef hides them.
 */
static bool is_keyword(const char *word, size_t length)
{
    static const char *const keywords[] = {
        "break", "case",   "continue", "do",     "else",   "for",    "goto",
        "if",    "return", "sizeof",   "static", "struct", "switch", "while",
    };
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strlen(keywords[i]) == length && memcmp(word, keywords[i], length) == 0)
            return true;
    return false;
}

/* All strings are alike, since messages are the first thing that a copier rewords. */
static struct token read_token(const char *text, const char *end)
{
    size_t length = *text == '"' ? 1 : (size_t)(end - text);
    struct token token = {
        .is_name =
            is_word_character(*text) && !isdigit((unsigned char)*text) && !is_keyword(text, length),
    };
    for (size_t i = 0; i < length; i++)
        token.hash = scramble(token.hash + (unsigned char)text[i]);
    return token;
}

/* A name counts only as the place where the run first has it, which renaming does not change. */
static uint64_t hash_run(const struct token run[RUN_TOKENS])
{
    uint64_t hash = 0;
    for (int i = 0; i < RUN_TOKENS; i++) {
        uint64_t first = 0;
        while (run[first].hash != run[i].hash)
            first++;
        hash = scramble(hash + (run[i].is_name ? first + 1 : run[i].hash));
    }
    return hash;
}

static int by_value(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static void keep_distinct(struct fingerprint *print)
{
    size_t kept = 0;
    qsort(print->hashes, print->count, sizeof *print->hashes, by_value);
    for (size_t i = 0; i < print->count; i++)
        if (kept == 0 || print->hashes[i] != print->hashes[kept - 1])
            print->hashes[kept++] = print->hashes[i];
    print->count = kept;
}

static struct fingerprint fingerprint_of(const char *text)
{
    struct fingerprint print = {.hashes = must_calloc(strlen(text), sizeof *print.hashes)};
    struct token run[RUN_TOKENS] = {0};
    for (const char *end; *(text = skip_blanks(text)); text = end) {
        end = token_end(text);
        memmove(run, run + 1, sizeof run - sizeof *run);
        run[RUN_TOKENS - 1] = read_token(text, end);
        print.hashes[print.count++] = hash_run(run);
    }
    keep_distinct(&print);
    return print;
}

static size_t count_shared(const struct fingerprint *a, const struct fingerprint *b)
{
    size_t shared = 0;
    for (size_t i = 0; i < a->count; i++)
        shared += bsearch(&a->hashes[i], b->hashes, b->count, sizeof *b->hashes, by_value) != NULL;
    return shared;
}

static void add_original(struct originals *originals, const char *home, char *name)
{
    char *path = must_format("%s/%s", home, name), *text = read_file(path, SIZE_MAX / 4, NULL);
    if (!text)
        fatal_errno("cannot read %s", path);
    originals->list = make_room(originals->list, originals->count, sizeof *originals->list);
    originals->list[originals->count++] = (struct original){name, fingerprint_of(text)};
    free(text);
    free(path);
}

static int is_c_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && ends_with(entry->d_name, ".c");
}

struct originals originals_read(const char *home)
{
    struct originals originals = {0};
    struct dirent **found;
    char *folder = must_format("%s/allocators", home);
    int count = scandir(folder, &found, is_c_file, alphasort);
    free(folder);
    if (count < 0)
        return originals;

    for (int i = 0; i < count; i++) {
        add_original(&originals, home, must_format("allocators/%s", found[i]->d_name));
        free(found[i]);
    }
    free(found);
    add_original(&originals, home, must_copy("mm.c"));
    return originals;
}

void originals_free(struct originals *originals)
{
    for (size_t i = 0; i < originals->count; i++) {
        free(originals->list[i].name);
        free(originals->list[i].fingerprint.hashes);
    }
    free(originals->list);
}

/* Measured against the smaller file, so that neither padding nor trimming hides a copy. */
void flag_copy(const struct originals *originals, const char *text, struct row *row)
{
    struct fingerprint own = fingerprint_of(text);
    double best = COPIED_SHARE;
    for (size_t i = 0; i < originals->count && own.count >= FEWEST_RUNS; i++) {
        const struct fingerprint *ours = &originals->list[i].fingerprint;
        size_t smaller = own.count < ours->count ? own.count : ours->count;
        double share = (double)count_shared(ours, &own) / (double)smaller;
        if (share > best) {
            best = share;
            row_set(row, COLUMN_COPY_OF, "%s", originals->list[i].name);
            row_set_number(row, COLUMN_COPY_SHARE, share, 2);
        }
    }
    free(own.hashes);
}
