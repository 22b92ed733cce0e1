/*
 * Decides what a path on the command line is: one student's work, or a download with one layout
 * throughout. Only the names at the download's top level have a say, so nothing in a student's own
 * folder can change whose files are whose. Where two readings fit, it refuses to guess.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "grader/submissions/internal.h"

/* The layouts that are no platform's. */
#define FOLDERS "folders" /* each folder or file in the download is named after its student */
#define SINGLE "single"   /* each path is one student's */

static char *layout_names(void)
{
    char *names = NULL;
    for (const struct platform *platform = platforms; platform->layout; platform++)
        if (platform == platforms || strcmp(platform->layout, platform[-1].layout) != 0)
            append(&names, "%s, ", platform->layout);
    append(&names, FOLDERS " or " SINGLE);
    return names;
}

static bool is_layout(const char *layout, const char *name)
{
    return layout && strcmp(layout, name) == 0;
}

void check_layout(const char *layout)
{
    for (const struct platform *platform = platforms; platform->layout; platform++)
        if (is_layout(layout, platform->layout))
            return;
    if (layout && !is_layout(layout, FOLDERS) && !is_layout(layout, SINGLE))
        fatal("--layout takes %s, not '%s'", layout_names(), layout);
}

/* ---- What an entry looks like ---- */

static bool is_folder(const struct entry *entry)
{
    return entry->kind == ENTRY_FOLDER || entry->kind == ENTRY_UNREADABLE;
}

static bool is_repository(const struct entry *folder)
{
    return child_named(folder, ".git") != NULL;
}

static bool has_code(const struct entry *entry)
{
    for (const struct entry *child = entry->children; child; child = child->next)
        if (!is_hidden(child) && has_code(child))
            return true;
    return !is_folder(entry) && rank_of_name(file_name(entry->name)) > RANK_NOT_C;
}

static size_t count_allocators(const struct entry *entry)
{
    size_t count = !is_folder(entry) && is_named(entry->name, "mm.c");
    for (const struct entry *child = entry->children; child; child = child->next)
        if (!is_hidden(child) && !is_our_driver(child))
            count += count_allocators(child);
    return count;
}

/* Whether it would be a student's in a download of folders. A bare mm.c names nobody. */
static bool could_be_student(const struct entry *entry)
{
    return !is_hidden(entry) && !is_our_driver(entry) &&
           (is_folder(entry) || is_named(entry->name, "?*.pdf") ||
            (has_code(entry) && !is_named(entry->name, "mm.c?(.txt)")));
}

/* A name that students give to the lab's folder, and that is nobody's own. */
static bool names_the_lab(const struct entry *entry)
{
    return is_named(entry->name, "@(src|lab*([0-9])|malloc?(?([-_ ])lab)|*handout)");
}

/* ---- Which platform's a folder is ---- */

struct fit {
    const struct platform *platform;
    const struct entry *example;  /* with the platform's kind of name */
    const struct entry *stranger; /* without it, yet holding code */
    size_t matches;
};

static bool is_platforms_own(const struct platform *platform, const struct entry *entry)
{
    return platform->own_files && is_named(entry->name, platform->own_files);
}

/*
 * Only code counts, where there is any, since notes_2026_11_30.txt has Canvas's form. So has
 * cs213_6_101_jdoe/, and any course may name its folders by e-mail address.
 */
static struct fit fit_of(const struct platform *platform, const struct entry *folder)
{
    struct fit fit = {.platform = platform};
    bool counts_all = !has_code(folder), matches_a_file = false;
    for (const struct entry *child = folder->children; child; child = child->next) {
        if (is_hidden(child) || is_platforms_own(platform, child) ||
            !(counts_all || has_code(child)))
            continue;
        if (platform_matches(platform, child)) {
            fit.example = fit.example ? fit.example : child;
            fit.matches++;
            matches_a_file |= !is_folder(child);
        } else if (!counts_all && !fit.stranger && could_be_student(child) &&
                   rank_of_name(child->name) != RANK_STARTER) {
            fit.stranger = child;
        }
    }
    bool needs_a_file = platform->makes_no_folders || (platform->numbers_files && fit.stranger);
    return needs_a_file && !matches_a_file ? (struct fit){0} : fit;
}

/* Its platform is NULL if none fits at all. */
static struct fit best_fit(const struct entry *folder, const char *layout)
{
    struct fit best = {0};
    for (const struct platform *platform = platforms; platform->layout; platform++) {
        if (layout && !is_layout(layout, platform->layout))
            continue;
        struct fit fit = fit_of(platform, folder);
        if (fit.matches > best.matches)
            best = fit;
    }
    return best;
}

static const struct platform *platform_of_name(const struct entry *entry, const char *layout)
{
    for (const struct platform *platform = platforms; platform->layout; platform++)
        if ((!layout || is_layout(layout, platform->layout) || is_layout(layout, SINGLE)) &&
            !(platform->makes_no_folders && is_folder(entry)) && platform_matches(platform, entry))
            return platform;
    return NULL;
}

static bool has_several_students(const struct platform *platform, const struct entry *folder)
{
    struct items items = {0};
    bool has_several = false;
    for (const struct entry *child = folder->children; child; child = child->next)
        if (has_code(child) && platform_matches(platform, child))
            add_platform_items(&items, platform, child);
    for (size_t i = 1; i < items.count; i++)
        has_several |= strcmp(items.list[i].key, items.list->key) != 0;
    items_free(&items);
    return has_several;
}

/* ---- One student's, or a class's? ---- */

/* The entry that makes `folder` look like one copy of the lab, or NULL. */
static const struct entry *own_allocator(const struct entry *folder)
{
    const struct entry *own = child_named(folder, "mm.c?(.txt)");
    if (own || count_allocators(folder) != 1)
        return own;
    for (const struct entry *child = folder->children; child; child = child->next)
        if (!is_hidden(child) && !is_our_driver(child) && count_allocators(child) > 0)
            return names_the_lab(child) || is_repository(folder) ? child : NULL;
    return NULL;
}

/* The second of the entries beside `own` that could be other students' allocators, or NULL. */
static const struct entry *second_classmate(const struct entry *own)
{
    size_t count = 0;
    for (const struct entry *child = own->parent->children; child; child = child->next) {
        if (is_named(child->name, "mdriver.c") || is_our_driver(child))
            return NULL;
    }
    for (const struct entry *child = own->parent->children; child; child = child->next) {
        bool has_allocator = is_folder(child) ? count_allocators(child) > 0
                                              : has_code(child) && !is_named(child->name, "mm*");
        if (child != own && !is_hidden(child) && has_allocator && ++count == 2)
            return child;
    }
    return NULL;
}

static size_t count_students(const struct entry *folder, const struct entry **last)
{
    size_t count = 0;
    for (const struct entry *child = folder->children; child; child = child->next) {
        if (could_be_student(child)) {
            *last = child;
            count++;
        }
    }
    return count;
}

/* The folder that `folder` does no more than wrap, as an archive's top folder does; or NULL. */
static const struct entry *wrapped_folder(const struct entry *folder)
{
    const struct entry *only;
    return count_students(folder, &only) == 1 && only->kind == ENTRY_FOLDER &&
                   !child_named(folder, "mm.c")
               ? only
               : NULL;
}

struct layout_reading {
    const struct entry *folder;      /* whose entries are the students'; NULL if all is one's */
    const struct platform *platform; /* NULL for FOLDERS */
    char *doubt;                     /* why this may be wrong, or NULL */
};

static struct layout_reading read_as_platform(const struct entry *folder, struct fit fit,
                                              const char *layout)
{
    struct layout_reading reading = {folder, .platform = fit.platform};
    if (fit.stranger && !layout)
        reading.doubt = must_format(
            "\"%s\" has a name of the layout %s, but \"%s\" does not. Move one kind to another "
            "folder and name both, or give --layout %s (which leaves the others out), "
            "--layout " FOLDERS " (each name is a student's) or --layout " SINGLE
            " (all is one student's)",
            fit.example->name, fit.platform->layout, fit.stranger->name, fit.platform->layout);
    return reading;
}

/* Below a wrapper, it takes two students to tell a class from one student's folder. */
static struct layout_reading read_folder(const struct entry *folder, const char *layout,
                                         bool is_wrapped)
{
    struct fit fit = best_fit(folder, layout);
    const struct entry *own = layout && !is_wrapped ? NULL : own_allocator(folder), *other;
    if (fit.platform &&
        ((!own && !is_wrapped) || !fit.platform->makes_no_folders ||
         is_layout(layout, fit.platform->layout) || has_several_students(fit.platform, folder)))
        return read_as_platform(folder, fit, layout);
    if (layout && !is_layout(layout, FOLDERS))
        fatal("nothing in %s has a name of the layout %s", entry_path(folder), layout);

    struct layout_reading reading = {.folder = folder};
    if (own && !fit.platform && (other = second_classmate(own))) {
        if (!layout)
            reading.doubt = must_format(
                "with \"%s\" it looks like one student's work, and with \"%s\" like a class's. "
                "Give --layout " SINGLE " or --layout " FOLDERS,
                own->name, other->name);
    } else if (own || (is_wrapped && (fit.platform || count_students(folder, &other) < 2))) {
        reading.folder = NULL;
    }
    return reading;
}

static struct layout_reading read_tree(const struct entry *top, const char *layout, bool is_archive)
{
    const struct entry *folder = top, *inner;
    while ((inner = wrapped_folder(folder)) && !is_repository(inner) &&
           !best_fit(folder, layout).platform)
        folder = inner;
    struct layout_reading reading = read_folder(folder, layout, folder != top && !inner);

    /* A class of one, unless the wrapper has the better claim to bear the student's name. */
    inner = wrapped_folder(top);
    if (!reading.folder && inner && !names_the_lab(inner) && !is_archive && !is_repository(top))
        reading.folder = top;
    return reading;
}

/* ---- Handing out the entries ---- */

/* The student's name is the folder's, or the file's without its ending. */
static void add_named_after(struct items *items, const struct entry *entry, const char *shown)
{
    char *path = must_copy(shown), *name = (char *)file_name(path);
    if (!is_folder(entry)) {
        char *dot = strrchr(name, '.');
        for (bool again = true; again && dot > name; dot = strrchr(name, '.')) {
            *dot = '\0';
            again = is_named(name, "*.@(c|tar)");
        }
    }
    add_plain_item(items, entry, name, path);
    free(path);
}

static void hand_out(struct layout_reading reading, struct items *items, struct strings *unplaced)
{
    const struct platform *platform = reading.platform;
    for (const struct entry *child = reading.folder->children; child; child = child->next) {
        if (is_clutter(child) || (platform && is_platforms_own(platform, child)))
            continue;
        char *path = entry_path(child);
        if (platform ? is_hidden(child) || !platform_matches(platform, child)
                     : !could_be_student(child)) {
            strings_add(unplaced, path);
            continue;
        }
        if (platform)
            add_platform_items(items, platform, child);
        else
            add_named_after(items, child, path);
        free(path);
    }
}

/* mm.c and "." say nothing of their owner, so their folder has to. */
static void add_by_folder(struct items *items, const struct entry *top, const char *layout)
{
    char *path = is_folder(top) ? must_copy(top->name) : folder_of(top->name);
    struct entry folder = {.name = realpath(path, NULL), .kind = ENTRY_FOLDER};
    if (!folder.name)
        fatal_errno("cannot read %s", path);
    set_text(&folder.name, must_copy(file_name(folder.name)));
    const struct platform *platform = platform_of_name(&folder, layout);
    if (platform && !platform->numbers_files) {
        add_platform_items(items, platform, &folder);
        items->list[items->count - 1].entry = top;
        set_text(&items->list[items->count - 1].upload, must_copy(file_name(top->name)));
    } else {
        add_plain_item(items, top, folder.name, path);
    }
    free(folder.name);
    free(path);
}

static void add_one_student(struct items *items, const struct entry *top, const char *layout)
{
    const struct platform *platform = platform_of_name(top, layout);
    size_t first = items->count;
    if (platform)
        add_platform_items(items, platform, top);
    else if (is_folder(top) || is_named(file_name(top->name), "mm.c?(.txt)"))
        add_by_folder(items, top, layout);
    else
        add_named_after(items, top, top->name);
    for (size_t i = first; i < items->count; i++)
        items->list[i].is_alone = true;
}

/*
 * The name of one student's upload may be in Canvas's form, but so is grades_2026_11_30.zip: only
 * a clear class inside tells them apart.
 */
static struct layout_reading read_archive(struct entry **top, const char *layout, bool has_owner)
{
    struct archive_limits allowance = DOWNLOAD_ALLOWANCE;
    struct entry *inside = tree_of_archive(*top, &allowance);
    if (!inside && !has_owner)
        fatal("cannot unpack %s: %s; if another program can, name the folder instead", (*top)->name,
              read_error(errno));
    if (!inside)
        return (struct layout_reading){0};
    struct layout_reading reading = read_tree(inside, layout, true);
    const struct entry *last;
    if (!reading.folder ||
        (has_owner && (reading.doubt || count_students(reading.folder, &last) < 2))) {
        free(reading.doubt);
        tree_free(inside);
        return (struct layout_reading){0};
    }
    tree_free(*top);
    *top = inside;
    return reading;
}

struct entry *read_input(const char *path, const char *layout, struct items *items,
                         struct strings *unplaced)
{
    struct entry *top = tree_of_path(path);
    const struct platform *platform = platform_of_name(top, layout);
    const char *name = file_name(top->name);
    struct layout_reading reading = {0};
    if (!is_layout(layout, SINGLE) && (!platform || platform->makes_no_folders)) {
        if (top->kind == ENTRY_GRADES ||
            (!platform && !is_folder(top) && !has_code(top) && !is_named(name, "*.pdf"))) {
            strings_add(unplaced, must_copy(path));
            return top;
        }
        if (is_folder(top))
            reading = read_tree(top, layout, false);
        else if (top->kind == ENTRY_FILE && is_readable_archive(name))
            reading = read_archive(&top, platform ? NULL : layout, platform != NULL);
    }
    if (reading.doubt)
        fatal("cannot tell whose the files in %s are: %s", path, reading.doubt);
    if (reading.folder)
        hand_out(reading, items, unplaced);
    else
        add_one_student(items, top, layout);
    return top;
}

const char *layout_of(const struct download_item *item)
{
    return item->platform ? item->platform->layout : item->is_alone ? SINGLE : FOLDERS;
}
