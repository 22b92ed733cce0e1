#include "grader/roster.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "grader/digest.h"
#include "util/util.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Platforms and browsers number a second upload, as mm-1.c or "mm (1).c". */
enum rank rank_of(const struct claim *claim)
{
    const char *name = claim->owner.filename;
    if (claim->entry->type == ENTRY_UNREADABLE)
        return RANK_UNREADABLE_FOLDER;
    if (claim->entry->type == ENTRY_FOLDER || !*name)
        return RANK_NOTHING;
    if (is_named(name, "mm.c") || (claim->owner.version && is_named(name, "mm[-_ (][0-9(]*.c")))
        return RANK_MM;
    return is_named(name, "*.c") ? RANK_C : RANK_NOT_C;
}

static int by_preference(const struct claim *a, const struct claim *b)
{
    int order = COMPARE(rank_of(b), rank_of(a));
    order = order ? order : COMPARE(b->owner.version, a->owner.version);
    return order ? order : COMPARE(a->depth, b->depth);
}

static int by_owner(const void *first, const void *second)
{
    const struct claim *a = first, *b = second;
    int order = strcmp(a->owner.key, b->owner.key);
    order = order ? order : by_preference(a, b);
    return order ? order : strcmp(a->entry->shown, b->entry->shown);
}

static bool have_same_contents(const struct entry *a, const struct entry *b)
{
    if (a->type != ENTRY_FILE || b->type != ENTRY_FILE)
        return false;
    size_t lengths[2];
    char *first = read_file(a->path, SOURCE_LIMIT, &lengths[0]);
    char *second = read_file(b->path, SOURCE_LIMIT, &lengths[1]);
    bool same =
        first && second && lengths[0] == lengths[1] && memcmp(first, second, lengths[0]) == 0;
    free(first);
    free(second);
    return same;
}

static bool has_rival(const struct claim *files, size_t count)
{
    bool is_c = rank_of(files) == RANK_MM || rank_of(files) == RANK_C;
    for (size_t i = 1; is_c && i < count && by_preference(files, &files[i]) == 0; i++)
        if (!have_same_contents(files->entry, files[i].entry))
            return true;
    return false;
}

static struct student gather(struct claim *files, size_t most)
{
    size_t count = 1;
    while (count < most && strcmp(files[count].owner.key, files->owner.key) == 0)
        count++;
    return (struct student){
        .identity = &files->owner,
        .files = files,
        .file_count = count,
        .is_ambiguous = has_rival(files, count),
    };
}

static void set_name(struct identity *identity, char *name)
{
    free(identity->name);
    identity->name = name;
}

/* A Blackboard title is what all the names start with. What follows is part of the user's name. */
static void restore_underscores(struct roster *roster)
{
    const char *title = NULL;
    for (size_t i = 0; i < roster->count; i++) {
        const char *own = roster->students[i].identity->title;
        if (own && (!title || strlen(own) < strlen(title)))
            title = own;
    }
    for (size_t i = 0; title && i < roster->count; i++) {
        struct identity *identity = roster->students[i].identity;
        if (identity->title && starts_with(identity->title, title))
            set_name(identity,
                     must_format("%s%s", identity->title + strlen(title), identity->name));
    }
}

static int by_name(const void *first, const void *second)
{
    const struct identity *a = ((const struct student *)first)->identity;
    const struct identity *b = ((const struct student *)second)->identity;
    int order = strcasecmp(a->name, b->name);
    return order ? order : strcmp(a->id, b->id);
}

static int by_stem(const void *first, const void *second)
{
    return strcasecmp(((const struct student *)first)->stem,
                      ((const struct student *)second)->stem);
}

/* Sorts, and calls `tell_apart` for each student whom the order does not. */
static void settle_ties(struct roster *roster, int (*order)(const void *, const void *),
                        void (*tell_apart)(struct student *))
{
    struct student *students = roster->students;
    bool tied_with_last = false;
    qsort(students, roster->count, sizeof *students, order);
    for (size_t i = 0; i < roster->count; i++) {
        bool tied_with_next = i + 1 < roster->count && order(&students[i], &students[i + 1]) == 0;
        if (tied_with_last || tied_with_next)
            tell_apart(&students[i]);
        tied_with_last = tied_with_next;
    }
}

static void name_by_path(struct student *student)
{
    const char *key = student->identity->key;
    if (starts_with(key, PLAIN_KEY))
        set_name(student->identity, must_copy(key + strlen(PLAIN_KEY)));
    row_set(&student->row, COLUMN_NOTE, "another row has the same name");
}

static void add_fingerprint(struct student *student)
{
    struct digest digest = digest_start();
    digest_add_text(&digest, student->identity->key);
    append(&student->stem, "-%.8s", digest_text(digest).text);
}

/* Letters of any alphabet stay. What a shell or a file system would trip over does not. */
static char *safe_stem(const struct identity *identity)
{
    enum { LONGEST = 120 };
    char *whole = must_format("%s%s%s", identity->name, *identity->id ? "_" : "", identity->id);
    char *stem = must_calloc(LONGEST + 8, 1), *end = stem;
    for (const char *at = whole; *at && end - stem < LONGEST;) {
        size_t length = printable_length(at);
        bool harmless =
            length > 1 || isalnum((unsigned char)*at) || (end > stem && strchr("@.-", *at));
        end = harmless ? mempcpy(end, at, length) : stpcpy(end, "_");
        at += harmless ? length : 1;
    }
    free(whole);
    return stem;
}

static bool may_hold_code(const char *name)
{
    return fnmatch("*.@(c|c.*|zip|tar|tar.*|tgz)", name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/*
 * A later file may be a helper that came with mm.c, or the final version under another name. A
 * deeper mm.c may be a backup, or the work of someone else whose folder was taken for a part of
 * this.
 */
static void note_doubts(struct student *student)
{
    const struct claim *graded = student->files;
    for (size_t i = 1; i < student->file_count && !student->is_ambiguous; i++) {
        const struct claim *other = &student->files[i];
        if (other->owner.version > graded->owner.version && may_hold_code(other->owner.filename))
            row_set(&student->row, COLUMN_NOTE, "%s came later, and was not graded",
                    other->owner.filename);
        else if (rank_of(other) == RANK_MM && other->owner.version == graded->owner.version &&
                 !have_same_contents(graded->entry, other->entry))
            row_set(&student->row, COLUMN_NOTE, "%s is different, and was not graded",
                    other->entry->shown);
    }
}

static void fill_row(struct student *student)
{
    struct row *row = &student->row;
    note_doubts(student);
    row_set(row, COLUMN_STUDENT, "%s", student->identity->name);
    row_set(row, COLUMN_ID, "%s", student->identity->id);
    row_set(row, COLUMN_LATE, "%s", student->identity->late ? "yes" : "no");
    row_set(row, COLUMN_FILE, "%s", student->files->entry->shown);
    row_set(row, COLUMN_REPORT, "reports/%s.txt", student->stem);
}

struct roster roster_of(struct claims *claims)
{
    struct roster roster = {.students = must_calloc(claims->count, sizeof *roster.students)};
    if (claims->count > 0)
        qsort(claims->list, claims->count, sizeof *claims->list, by_owner);
    for (size_t done = 0; done < claims->count; done += roster.students[roster.count++].file_count)
        roster.students[roster.count] = gather(claims->list + done, claims->count - done);

    restore_underscores(&roster);
    settle_ties(&roster, by_name, name_by_path);
    for (size_t i = 0; i < roster.count; i++)
        roster.students[i].stem = safe_stem(roster.students[i].identity);
    settle_ties(&roster, by_stem, add_fingerprint);
    qsort(roster.students, roster.count, sizeof *roster.students, by_name);
    for (size_t i = 0; i < roster.count; i++)
        fill_row(&roster.students[i]);
    return roster;
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        free(roster->students[i].stem);
        row_free(&roster->students[i].row);
    }
    free(roster->students);
}
