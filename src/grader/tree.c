#include "grader/tree.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "grader/store.h"
#include "grader/zip.h"
#include "util/util.h"

bool is_named(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0;
}

static enum entry_type type_of(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return ENTRY_UNREADABLE;
    return S_ISDIR(status.st_mode)   ? ENTRY_FOLDER
           : S_ISREG(status.st_mode) ? ENTRY_FILE
                                     : ENTRY_OTHER;
}

static char *join(const char *folder, const char *name)
{
    return must_format("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

static void read_entry(struct entry *entry)
{
    struct dirent **found;
    if ((entry->type = type_of(entry->path)) != ENTRY_FOLDER)
        return;
    int count = scandir(entry->path, &found, is_visible, alphasort);
    if (count < 0) {
        entry->type = ENTRY_UNREADABLE;
        return;
    }
    entry->children = must_calloc((size_t)count, sizeof *entry->children);
    for (int i = 0; i < count; i++) {
        const char *name = found[i]->d_name;
        struct entry child = {
            .name = must_copy(name),
            .path = join(entry->path, name),
            .shown = join(entry->shown, name),
        };
        if (is_store(child.path)) {
            tree_free(&child);
        } else {
            read_entry(&child);
            entry->children[entry->count++] = child;
        }
        free(found[i]);
    }
    free(found);
}

static void unpack(struct entry *archive, const char *scratch)
{
    char *folder = zip_unpack(archive->path, archive->shown, scratch);
    *strrchr(archive->name, '.') = '\0';
    free(archive->path);
    archive->path = folder;
}

struct entry tree_read(const char *input, const char *scratch)
{
    struct entry root = {.path = realpath(input, NULL), .shown = must_copy(input)};
    if (!root.path)
        fatal_errno("cannot read %s", input);

    /* A file goes by the name it was given, even if that is a link's; "." and "x/" do not. */
    bool is_folder = type_of(root.path) == ENTRY_FOLDER;
    root.name = must_copy(file_name(is_folder ? root.path : input));
    if (!is_folder && is_named(root.name, "*.zip"))
        unpack(&root, scratch);
    read_entry(&root);
    if (root.type == ENTRY_UNREADABLE)
        fatal_errno("cannot read %s", input);
    return root;
}

void tree_free(struct entry *entry)
{
    for (size_t i = 0; i < entry->count; i++)
        tree_free(&entry->children[i]);
    free(entry->children);
    free(entry->name);
    free(entry->path);
    free(entry->shown);
}
