/*
 * Whole files and folders. A function that returns false or NULL leaves the cause in errno.
 */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <stdbool.h>
#include <stdio.h>

/* The contents with a '\0' after them; EFBIG if over `limit` bytes. `length` may be NULL. */
char *read_file(const char *path, size_t limit, size_t *length);

/* A file that takes its name only once it is whole, so that a crash leaves the old one intact. */
struct new_file {
    FILE *stream;
    char *path;
    char *draft; /* NULL when writing to a pipe or device, which cannot be replaced */
};

bool new_file_open(struct new_file *file, const char *path);
bool new_file_commit(struct new_file *file);
void new_file_discard(struct new_file *file);

/* All of the above in one step. */
bool write_file(const char *path, const void *bytes, size_t length);

/* As mkdir -p and rm -r. */
bool make_folders(const char *path);
bool remove_tree(const char *path);

/* The part of `path` after its last slash. */
const char *file_name(const char *path);

/* The running program's file, and the folder that holds `path`. The caller frees them. */
char *program_path(void);
char *folder_of(const char *path);

#endif
