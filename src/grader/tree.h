/*
 * A download's files and folders, read into memory, in name order. Hidden ones are left out, and
 * links are not followed: a student's repository can hold one that leads anywhere.
 */
#ifndef GRADE_TREE_H
#define GRADE_TREE_H

#include <stdbool.h>
#include <stddef.h>

enum entry_type { ENTRY_FILE, ENTRY_FOLDER, ENTRY_UNREADABLE, ENTRY_OTHER };

struct entry {
    char *name;
    char *path;  /* absolute */
    char *shown; /* the path as the instructor knows it */
    enum entry_type type;
    struct entry *children;
    size_t count;
};

/*
 * Reads what the instructor named, less any folders of grades. A .zip is unpacked into `scratch`,
 * and read as a folder. Fatal if it cannot be.
 */
struct entry tree_read(const char *input, const char *scratch);
void tree_free(struct entry *entry);

/* As the shell would match it, but in either case. */
bool is_named(const char *name, const char *pattern);

#endif
