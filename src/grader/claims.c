#include "grader/claims.h"

#include <stdlib.h>
#include <string.h>

#include "util/util.h"

static size_t count_named(const struct entry *folder, const char *pattern)
{
    size_t count = 0;
    for (size_t i = 0; i < folder->count; i++)
        count += is_named(folder->children[i].name, pattern);
    return count;
}

/* The handout's driver/, which comes back in a student's repository. It has an mm.c deep inside. */
static bool is_our_driver(const struct entry *folder)
{
    return count_named(folder, "grade.sh") > 0 && count_named(folder, "mdriver.c") > 0 &&
           count_named(folder, "mm.c") == 0;
}

static void add_claim(struct claims *claims, const struct identity *owner,
                      const struct entry *entry, const char *filename, unsigned depth)
{
    struct identity labelled = *owner;
    labelled.filename = (char *)filename;
    claims->list = make_room(claims->list, claims->count, sizeof *claims->list);
    claims->list[claims->count++] = (struct claim){identity_copy(&labelled), entry, depth};
}

/* The folder itself is claimed too, so that a student whose folder is empty has a row. */
static void claim_all(struct claims *claims, const struct identity *owner,
                      const struct entry *entry, unsigned depth)
{
    if (depth == 0 || entry->type != ENTRY_FOLDER)
        add_claim(claims, owner, entry, depth == 0 ? owner->filename : entry->name, depth);
    for (size_t i = 0; i < entry->count; i++)
        if (!is_our_driver(&entry->children[i]))
            claim_all(claims, owner, &entry->children[i], depth + 1);
}

static void claim_folder(struct claims *claims, const struct entry *folder)
{
    struct identity owner = plain_identity(folder->name, folder->shown);
    claim_all(claims, &owner, folder, 0);
    identity_free(&owner);
}

/* "mm.c" says nothing of its owner, so its folder has to. */
static struct identity owner_by_folder(const struct entry *file)
{
    struct identity owner;
    char *shown = folder_of(file->shown), *real = realpath(shown, NULL);
    char *name = must_copy(file_name(real ? real : shown));
    if (!identify(name, true, &owner))
        owner = plain_identity(name, shown);
    free(name);
    free(real);
    free(shown);
    return owner;
}

static struct identity owner_by_stem(const struct entry *file)
{
    char *stem = must_copy(file->shown);
    *strrchr(stem, '.') = '\0';
    struct identity owner = plain_identity(file_name(stem), stem);
    free(stem);
    return owner;
}

static void claim_file(struct claims *claims, const struct entry *file)
{
    bool is_c = is_named(file->name, "?*.c");
    if (!is_c && !is_named(file->name, "?*.pdf")) {
        claims->unplaced =
            make_room(claims->unplaced, claims->unplaced_count, sizeof(struct entry *));
        claims->unplaced[claims->unplaced_count++] = file;
        return;
    }
    struct identity owner =
        is_named(file->name, "mm.c") ? owner_by_folder(file) : owner_by_stem(file);
    add_claim(claims, &owner, file, is_c ? "mm.c" : file->name, 1);
    identity_free(&owner);
}

static bool identify_entry(const struct entry *entry, struct identity *owner)
{
    return identify(entry->name, entry->type == ENTRY_FOLDER, owner);
}

static bool claim_by_platform(struct claims *claims, const struct entry *entry)
{
    struct identity owner;
    if (!identify_entry(entry, &owner))
        return false;
    claim_all(claims, &owner, entry, 0);
    identity_free(&owner);
    return true;
}

static size_t count_allocators(const struct entry *folder)
{
    size_t count = count_named(folder, "mm.c");
    for (size_t i = 0; i < folder->count; i++)
        if (!is_our_driver(&folder->children[i]))
            count += count_allocators(&folder->children[i]);
    return count;
}

static bool has_code(const struct entry *entry)
{
    for (size_t i = 0; i < entry->count; i++)
        if (has_code(&entry->children[i]))
            return true;
    return is_named(entry->name, "*.c");
}

static size_t count_members(const struct entry *folder, bool (*test)(const struct entry *))
{
    size_t count = 0;
    for (size_t i = 0; i < folder->count; i++)
        count += test(&folder->children[i]);
    return count;
}

static bool has_platform_name(const struct entry *entry)
{
    struct identity owner = {0};
    bool known = identify_entry(entry, &owner);
    identity_free(&owner);
    return known;
}

/* The name is not enough: a student's notes_2026_11_30.txt has Canvas's form. */
static bool is_platform_upload(const struct entry *entry)
{
    return has_platform_name(entry) && has_code(entry);
}

/* A folder of plain NAME.c files may have the staff's mm.c and Makefile in it, but no driver. */
static bool has_classmates(const struct entry *folder)
{
    return count_named(folder, "*.c") >
               1 + count_named(folder, "mm*.c") + count_named(folder, "memlib.c") &&
           count_named(folder, "mdriver.c") + count_members(folder, is_our_driver) == 0;
}

/* One student's copy of the handout, in which mdriver.c is not a second student. */
static bool is_lab_folder(const struct entry *folder)
{
    size_t companions = count_named(folder, "mm.h") + count_named(folder, "memlib.[ch]") +
                        count_named(folder, "Makefile");
    bool alone = count_named(folder, "*.c") == 1 && count_allocators(folder) == 1;
    return count_named(folder, "mm.c") > 0 && count_members(folder, is_platform_upload) == 0 &&
           (companions > 0 ? count_allocators(folder) == 1 && !has_classmates(folder) : alone);
}

/* The one entry that could hold submissions, if it is a folder. */
static const struct entry *only_folder(const struct entry *folder)
{
    const struct entry *only = NULL;
    size_t count = count_named(folder, "*.c");
    for (size_t i = 0; i < folder->count; i++) {
        if (folder->children[i].type == ENTRY_FOLDER) {
            only = &folder->children[i];
            count++;
        }
    }
    return count == 1 ? only : NULL;
}

/*
 * Whether a folder's uploads show it to be a section. Those of one owner may just be files of the
 * student whose folder it is: a backup beside lab/mm.c, or a hand-in under the default team name.
 */
static bool is_section(const struct entry *folder)
{
    struct identity first = {0};
    bool has_others = false, has_own_allocator = false;
    for (size_t i = 0; i < folder->count; i++) {
        const struct entry *child = &folder->children[i];
        struct identity owner;
        if (!has_code(child) || !identify_entry(child, &owner)) {
            has_own_allocator |= !is_our_driver(child) && count_allocators(child) > 0;
        } else if (!first.name) {
            first = owner;
        } else {
            has_others |= strcmp(owner.name, first.name) != 0;
            identity_free(&owner);
        }
    }
    bool is_one_upload = first.name && !first.is_made_up && !has_own_allocator;
    identity_free(&first);
    return has_others || is_one_upload;
}

/*
 * As an archive's top folder does, or a section's. One that is alone may do so even with a stray
 * mm.c in it, or with a name such as cs213_2026_01_lab.
 */
static bool holds_class(const struct entry *folder, bool is_alone)
{
    size_t uploads = count_members(folder, is_platform_upload);
    if (count_named(folder, "mm.c") > 0)
        return is_alone && uploads > 1;
    if (has_platform_name(folder))
        return is_alone && count_members(folder, has_code) > 1;
    if (is_section(folder) || (is_alone && uploads > 0) ||
        (count_members(folder, has_platform_name) > 0 && !has_code(folder)))
        return true;
    const struct entry *inner = only_folder(folder);
    return is_alone && (count_allocators(folder) + count_named(folder, "*.c") > 1 ||
                        (inner && holds_class(inner, true)));
}

static void claim_member(struct claims *claims, const struct entry *entry)
{
    if (claim_by_platform(claims, entry))
        return;
    if (entry->type == ENTRY_FOLDER || entry->type == ENTRY_UNREADABLE)
        claim_folder(claims, entry);
    else
        claim_file(claims, entry);
}

static void claim_members(struct claims *claims, const struct entry *folder)
{
    const struct entry *only = only_folder(folder);
    for (size_t i = 0; i < folder->count; i++) {
        const struct entry *child = &folder->children[i];
        if (holds_class(child, child == only))
            claim_members(claims, child);
        else
            claim_member(claims, child);
    }
}

void claim_class(struct claims *claims, const struct entry *input)
{
    bool is_students = has_platform_name(input) && count_members(input, has_platform_name) == 0 &&
                       count_allocators(input) <= 1 && count_named(input, "*.c") <= 1;
    if (input->type != ENTRY_FOLDER || is_lab_folder(input) || is_students)
        claim_member(claims, input);
    else
        claim_members(claims, input);
}

void claim_student(struct claims *claims, const struct entry *input)
{
    struct identity owner = plain_identity("submission", "");
    if (input->type == ENTRY_FOLDER)
        claim_all(claims, &owner, input, 0);
    else
        add_claim(claims, &owner, input, "mm.c", 0);
    identity_free(&owner);
}

void claims_free(struct claims *claims)
{
    for (size_t i = 0; i < claims->count; i++)
        identity_free(&claims->list[i].owner);
    free(claims->list);
    free(claims->unplaced);
}
